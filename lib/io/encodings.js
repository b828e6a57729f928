"use strict";
// How files spell elements, and how those that have no dtype here become the nearest one.

/** @import { dtype } from "../types" */

/**
 * Rewrites little-endian elements as the dtype's.
 * @callback Convert
 * @param {Buffer} bytes They start at a multiple of 8.
 * @param {(index: number, value: bigint) => Error} misfit
 * @returns {Uint8Array} Valid until the next conversion.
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

/** Reused, since a new array for each chunk would pile up until the next collection. */
let spare = new ArrayBuffer(0);

/** @param {number} length */
function spareWords(length) {
  if (spare.byteLength < 4 * length) spare = new ArrayBuffer(4 * length);
  return new Uint32Array(spare, 0, length);
}

/** @type {Convert} A bfloat16 is the upper half of a float32. */
function fromBfloat16(bytes) {
  const halves = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  const words = spareWords(halves.length);
  for (let i = 0; i < halves.length; i++) words[i] = halves[i] << 16;
  return new Uint8Array(words.buffer, 0, words.byteLength);
}

/**
 * The value of a byte that has a sign, an exponent and a fraction, and is not a special one.
 * @param {number} byte
 * @param {number} fractionBits
 * @param {number} bias
 */
function float8Value(byte, fractionBits, bias) {
  const exponent = (byte & 0x7f) >> fractionBits;
  const fraction = (byte % 2 ** fractionBits) / 2 ** fractionBits;
  const size =
    exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias);
  return byte & 0x80 ? -size : size;
}

/** @type {Record<string, (byte: number) => number>} Each gives up other bytes to NaN and infinity. */
const FLOAT8_VALUES = {
  F8_E4M3: (byte) => ((byte & 0x7f) === 0x7f ? NaN : float8Value(byte, 3, 7)),
  F8_E5M2: (byte) =>
    (byte & 0x7f) > 0x7c ? NaN : float8Value(byte, 2, 15) * ((byte & 0x7f) === 0x7c ? Infinity : 1),
  F8_E4M3FNUZ: (byte) => (byte === 0x80 ? NaN : float8Value(byte, 3, 8)),
  F8_E5M2FNUZ: (byte) => (byte === 0x80 ? NaN : float8Value(byte, 2, 16)),
  F8_E8M0: (byte) => (byte === 0xff ? NaN : 2 ** (byte - 127)),
};

/**
 * @param {[name: string, valueOf: (byte: number) => number]} format
 * @returns {Encoding}
 */
function float8Encoding([name, valueOf]) {
  const table = new Uint32Array(new Float32Array(256).map((_, byte) => valueOf(byte)).buffer);
  /** @type {Convert} */
  const convert = (bytes) => {
    const words = spareWords(bytes.length);
    for (let i = 0; i < bytes.length; i++) words[i] = table[bytes[i]];
    return new Uint8Array(words.buffer, 0, words.byteLength);
  };
  return { safetensors: name, npy: null, size: 1, dtype: "float32", convert };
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
  ...Object.entries(FLOAT8_VALUES).map(float8Encoding),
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
