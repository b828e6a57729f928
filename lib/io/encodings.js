"use strict";
// How files spell elements, and how those that have no dtype here become the nearest one.

/** @import { dtype } from "../types" */

/**
 * Rewrites little-endian elements as the dtype's.
 * @callback Convert
 * @param {Buffer} bytes They start at a multiple of 8.
 * @param {(index: number, value: bigint) => Error} misfit
 * @returns {Uint8Array}
 */

/**
 * @typedef {object} Encoding
 * @property {string} safetensors
 * @property {string | null} npy Without the byte order.
 * @property {number} size An element's bytes in the file.
 * @property {dtype} dtype
 * @property {Convert} [convert]
 */

/** @type {Convert} */
function fromBool(bytes) {
  for (let i = 0; i < bytes.length; i++) if (bytes[i] > 1) bytes[i] = 1;
  return bytes;
}

/** @type {Convert} A bfloat16 is the upper half of a float32. */
function fromBfloat16(bytes) {
  const halves = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  const words = new Uint32Array(halves.length);
  for (let i = 0; i < halves.length; i++) words[i] = halves[i] << 16;
  return new Uint8Array(words.buffer);
}

/**
 * @param {boolean} signed
 * @returns {Convert}
 */
function from64Bits(signed) {
  return (bytes, misfit) => {
    const words = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
    for (let i = 0; 2 * i < words.length; i++) {
      const low = words[2 * i];
      if (words[2 * i + 1] !== (signed ? low >> 31 : 0))
        throw misfit(i, signed ? bytes.readBigInt64LE(8 * i) : bytes.readBigUInt64LE(8 * i));
      words[i] = low;
    }
    return bytes.subarray(0, bytes.length / 2);
  };
}

/** @type {Encoding[]} */
const ENCODINGS = [
  { safetensors: "F64", npy: "f8", size: 8, dtype: "float64" },
  { safetensors: "F32", npy: "f4", size: 4, dtype: "float32" },
  { safetensors: "F16", npy: "f2", size: 2, dtype: "float16" },
  { safetensors: "BF16", npy: null, size: 2, dtype: "bfloat16" },
  { safetensors: "I32", npy: "i4", size: 4, dtype: "int32" },
  { safetensors: "I16", npy: "i2", size: 2, dtype: "int16" },
  { safetensors: "I8", npy: "i1", size: 1, dtype: "int8" },
  { safetensors: "U32", npy: "u4", size: 4, dtype: "uint32" },
  { safetensors: "U16", npy: "u2", size: 2, dtype: "uint16" },
  { safetensors: "U8", npy: "u1", size: 1, dtype: "uint8" },
  { safetensors: "BOOL", npy: "b1", size: 1, dtype: "uint8", convert: fromBool },
  { safetensors: "I64", npy: "i8", size: 8, dtype: "int32", convert: from64Bits(true) },
  { safetensors: "U64", npy: "u8", size: 8, dtype: "uint32", convert: from64Bits(false) },
];

/**
 * The encoding that a dtype is saved in.
 * @param {dtype} dtype
 */
function encodingOf(dtype) {
  return /** @type {Encoding} */ (ENCODINGS.find((it) => it.dtype === dtype && !it.convert));
}

/**
 * The encoding that reads bfloat16 as float32, and any other as it is.
 * @param {Encoding} encoding
 * @returns {Encoding}
 */
function widened(encoding) {
  if (encoding.dtype !== "bfloat16") return encoding;
  return { ...encoding, dtype: "float32", convert: fromBfloat16 };
}

module.exports = { ENCODINGS, encodingOf, widened };
