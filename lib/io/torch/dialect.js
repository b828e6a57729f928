"use strict";
// The only names that a PyTorch file may use, and the inert value that stands for each call.

const { isCount } = require("../../engine/checks");
const { showName, showShape } = require("../../engine/errors");
const { checkedShape } = require("../elements");
const { ENCODINGS } = require("../encodings");
const { Container } = require("./pickle");

/** @import { Encoding } from "../encodings" */
/** @import { InputFile } from "../file" */
/** @import { Dialect } from "./pickle" */

/** @typedef {(args: any[], file: InputFile, spend: (steps: number) => void) => unknown} Builder */

/** Torch's name for each dtype, and for its storage class where it has one of its own. */
const DTYPES = [
  ["F64", "float64", "Double"],
  ["F32", "float32", "Float"],
  ["F16", "float16", "Half"],
  ["BF16", "bfloat16", "BFloat16"],
  ["I64", "int64", "Long"],
  ["I32", "int32", "Int"],
  ["I16", "int16", "Short"],
  ["I8", "int8", "Char"],
  ["U8", "uint8", "Byte"],
  ["BOOL", "bool", "Bool"],
  ["U64", "uint64"],
  ["U32", "uint32"],
  ["U16", "uint16"],
  ["F8_E4M3", "float8_e4m3fn"],
  ["F8_E5M2", "float8_e5m2"],
  ["F8_E4M3FNUZ", "float8_e4m3fnuz"],
  ["F8_E5M2FNUZ", "float8_e5m2fnuz"],
  ["F8_E8M0", "float8_e8m0fnu"],
];
/** Bytes are copied this many to a step. */
const BYTES_PER_STEP = 32;

class Name {
  /**
   * @param {string} text
   * @param {{ build?: Builder, dtype?: Encoding, storage?: Encoding }} meaning
   */
  constructor(text, { build, dtype, storage }) {
    this.text = text;
    this.build = build;
    this.dtype = dtype;
    this.storage = storage;
  }
}

class Storage {
  /**
   * @param {string} key
   * @param {Encoding} encoding
   * @param {number} bytes
   */
  constructor(key, encoding, bytes) {
    this.key = key;
    this.encoding = encoding;
    this.bytes = bytes;
  }
}

/** A tensor, before its elements are read. The offset and the strides count elements. */
class View {
  /**
   * @param {Storage} storage
   * @param {Encoding} encoding
   * @param {number} offset
   * @param {number[]} shape
   * @param {number[]} strides
   */
  constructor(storage, encoding, offset, shape, strides) {
    this.storage = storage;
    this.encoding = encoding;
    this.offset = offset;
    this.shape = shape;
    this.strides = strides;
    /** What messages call it. */
    this.label = "a tensor";
    /** Tied weights have the same. */
    this.id = [encoding.safetensors, offset, shape, strides, storage.key].join(" ");
  }
}

/**
 * @param {unknown} value
 * @returns {any[] | undefined}
 */
function sequenceOf(value) {
  return value instanceof Container && value.kind !== "dict" ? value.items : undefined;
}

/**
 * @param {InputFile} file
 * @param {any[]} args
 * @param {Encoding | undefined} encoding
 * @param {unknown} flags
 */
function buildView(file, [storage, offset, sizes, steps], encoding, flags) {
  if (!(storage instanceof Storage) || !encoding || !isCount(offset)) return undefined;
  const shape = [...checkedShape(file, "a tensor", sequenceOf(sizes))];
  const strides = sequenceOf(steps);
  if (strides?.length !== shape.length || !strides.every(isCount)) return undefined;
  if (flags instanceof Container && flags.items.length > 0)
    throw file.refusal("a tensor is a lazily negated view. Save tensor.resolve_neg() instead.");
  const last = shape.reduce((sum, size, dim) => sum + (size - 1) * strides[dim], offset);
  if (!shape.includes(0) && (last + 1) * encoding.size > storage.bytes) {
    throw file.refusal(
      `a tensor of shape ${showShape(shape)}, with strides ${showShape(strides)} and offset ` +
        `${offset}, reaches outside its storage of ${storage.bytes} bytes.`,
    );
  }
  return new View(storage, encoding, offset, shape, [...strides]);
}

/** @type {Builder} */
const tensor = (args, file) => buildView(file, args, args[0]?.encoding, args[6]);

/** @type {Builder} */
const parameter = ([data]) => (data instanceof View ? data : undefined);

/** @type {Builder} A tensor that has attributes, which are dropped. */
function tensorWithAttributes([rebuild, , args], file, spend) {
  const items = sequenceOf(args);
  const build = rebuild instanceof Name ? rebuild.build : undefined;
  if (!items || build === tensorWithAttributes) return undefined;
  return parameter([build?.(items, file, spend)], file, spend);
}

/** @type {Builder} A Counter is given a dict, and Python 2 gave an OrderedDict a list of pairs. */
function dict([source = new Container("dict")], _file, spend) {
  if (!(source instanceof Container)) return undefined;
  spend(source.items.length);
  if (source.kind === "dict") return new Container("dict", [...source.items]);
  const pairs = source.items.map(sequenceOf);
  return pairs.every((it) => it?.length === 2) ? new Container("dict", pairs.flat()) : undefined;
}

/**
 * @param {"set" | "tuple"} kind
 * @returns {Builder}
 */
function sequence(kind) {
  return ([source], _file, spend) => {
    const items = sequenceOf(source);
    spend(items?.length ?? 0);
    return items && new Container(kind, [...items]);
  };
}

/** @type {Builder} Protocol 2 spells bytes as text. */
function encode([text, codec], _file, spend) {
  if (typeof text !== "string" || codec !== "latin1") return undefined;
  spend(text.length / BYTES_PER_STEP);
  return new Uint8Array(Buffer.from(text, codec));
}

/** @type {Builder} */
const bytes = ([source = new Uint8Array()]) => (source instanceof Uint8Array ? source : undefined);

/** @type {Builder} */
function device([type, index]) {
  if (typeof type !== "string") return undefined;
  return isCount(index) ? `${type}:${index}` : type;
}

/** @type {Map<string, Name>} */
const NAMES = new Map();

/**
 * @param {string} text
 * @param {ConstructorParameters<typeof Name>[1]} meaning
 */
function allow(text, meaning) {
  NAMES.set(text, new Name(text, meaning));
}

/** @type {Record<string, Builder>} Each gives undefined for arguments that make no sense. */
const BUILDERS = {
  "torch._utils._rebuild_tensor": tensor,
  "torch._utils._rebuild_tensor_v2": tensor,
  "torch._utils._rebuild_tensor_v3": (args, file) => buildView(file, args, args[6]?.dtype, args[7]),
  "torch._utils._rebuild_parameter": parameter,
  "torch._utils._rebuild_parameter_with_state": parameter,
  "torch._tensor._rebuild_from_type_v2": tensorWithAttributes,
  "torch.Size": sequence("tuple"),
  "torch.device": device,
  "collections.OrderedDict": dict,
  "collections.Counter": dict,
  "builtins.set": sequence("set"),
  "builtins.frozenset": sequence("set"),
  "builtins.bytes": bytes,
  "builtins.bytearray": bytes,
  "_codecs.encode": encode,
};
for (const [text, build] of Object.entries(BUILDERS)) allow(text, { build });
for (const text of ["torch.Tensor", "torch.nn.parameter.Parameter"]) allow(text, {});
for (const [code, dtype, storageClass] of DTYPES) {
  const encoding = ENCODINGS.find((it) => it.safetensors === code);
  allow(`torch.${dtype}`, { dtype: encoding });
  if (storageClass) allow(`torch.${storageClass}Storage`, { storage: encoding });
  if (code === "U8") allow("torch.storage.UntypedStorage", { storage: encoding });
}

/** @implements {Dialect} */
class TorchDialect {
  #file;
  /** @type {Map<string, Storage>} */
  storages = new Map();

  /** @param {InputFile} file */
  constructor(file) {
    this.#file = file;
  }

  /** @param {string} text */
  find(text) {
    const name = NAMES.get(text.replace(/^__builtin__\./, "builtins."));
    if (name) return name;
    throw this.#file.refusal(
      `it holds ${showName(text)}, and only dense real tensors and plain containers are loaded. ` +
        "In Python, save a state_dict(), with anything else as plain numbers, strings and lists.",
    );
  }

  /** @type {Dialect["call"]} */
  call(callee, args, spend) {
    if (!(callee instanceof Name)) throw this.#file.refusal("its pickle calls a value.");
    const result = callee.build?.(args, this.#file, spend);
    if (result !== undefined) return result;
    throw this.#file.refusal(`its pickle calls ${callee.text} as torch.save never does.`);
  }

  /** @param {unknown} id */
  resolve(id) {
    const [kind, type, key, , count, part = null] = sequenceOf(id) ?? [];
    const encoding = type instanceof Name && type.storage;
    if (kind !== "storage" || !encoding || !isCount(count) || !isKey(key))
      throw this.#file.refusal("its pickle refers to something that is not a storage.");
    if (part !== null)
      throw this.#file.refusal("it has a view of a storage, as PyTorch 0.3 saved. Save it again.");
    const storage = this.storages.get(key) ?? new Storage(key, encoding, count * encoding.size);
    // Storages with no elements may share a key.
    if (storage.bytes !== count * encoding.size || (count > 0 && storage.encoding !== encoding))
      throw this.#file.refusal(`it gives storage ${key} two sizes or two dtypes.`);
    this.storages.set(key, storage);
    return storage.encoding === encoding ? storage : new Storage(key, encoding, 0);
  }
}

/** @param {unknown} value */
function isKey(value) {
  return typeof value === "string" && /^\w{1,64}$/.test(value);
}

module.exports = { BYTES_PER_STEP, Name, Storage, TorchDialect, View };
