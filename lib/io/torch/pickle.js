"use strict";
// Reads Python's binary pickles, of protocols 2 to 5, as inert data. A pickle is a program for a
// stack machine, which may name any function and call it. Here a name is only looked up in the
// caller's table, and the opcodes that make objects of a class do not exist.

/** @import { InputFile } from "../file" */

/** @typedef {"list" | "tuple" | "set" | "dict"} Kind */

/**
 * What a pickle's names and references mean.
 * @typedef {object} Dialect
 * @property {(name: string) => unknown} find For `module.name`. It throws if that is not allowed.
 * @property {(callee: unknown, args: unknown[], spend: (steps: number) => void) => unknown} call
 * @property {(id: unknown) => unknown} resolve For a persistent id.
 */

const MAX_BYTES = 2 ** 26;
const MAX_STEPS = 2_000_000;
const MAX_NAME_BYTES = 300;
const BLOCK_BYTES = 2 ** 16;
const NEWLINE = 10;

class Container {
  /**
   * @param {Kind} kind
   * @param {unknown[]} items A dict's keys and values alternate.
   */
  constructor(kind, items = []) {
    this.kind = kind;
    this.items = items;
  }
}

/**
 * A little-endian integer in two's complement. It is a bigint if a number would round it.
 * @param {Buffer} bytes
 */
function integerFrom(bytes) {
  const digits = Buffer.from(bytes).reverse().toString("hex");
  const value = BigInt.asIntN(8 * bytes.length, BigInt(`0x0${digits}`));
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** Reads pickles, one after another, from the start of a file. */
class Unpickler {
  position = 0;
  #file;
  #dialect;
  #steps = 0;
  /** @type {Buffer} The part of the file that was read last. */
  #block = Buffer.alloc(0);
  #blockStart = 0;
  /** @type {unknown[]} What is above the latest mark. */
  #stack = [];
  /** @type {unknown[][]} The stacks below each mark. */
  #marked = [];
  /** @type {Map<number, unknown>} */
  #memo = new Map();

  /**
   * @param {InputFile} file
   * @param {Dialect} dialect
   */
  constructor(file, dialect) {
    this.#file = file;
    this.#dialect = dialect;
  }

  load() {
    [this.#stack, this.#marked, this.#memo] = [[], [], new Map()];
    for (let opcode; (opcode = String.fromCharCode(this.#count(1))) !== ".";) {
      this.#spend(1);
      this.#run(opcode);
    }
    return this.#pop();
  }

  /** @param {string} opcode */
  #run(opcode) {
    const push = (/** @type {unknown} */ value) => void this.#stack.push(value);
    const text = (/** @type {number} */ width) => this.#take(this.#count(width)).toString();
    const bytes = (/** @type {number} */ width) => new Uint8Array(this.#take(this.#count(width)));
    // prettier-ignore
    switch (opcode) {
      case "\x80": return this.#take(1); // PROTO
      case "\x95": return this.#take(8); // FRAME
      case "(": this.#marked.push(this.#stack); return (this.#stack = []); // MARK

      case "N": return push(null); // NONE
      case "\x88": return push(true); // NEWTRUE
      case "\x89": return push(false); // NEWFALSE
      case "K": return push(this.#count(1)); // BININT1
      case "M": return push(this.#count(2)); // BININT2
      case "J": return push(this.#take(4).readInt32LE()); // BININT
      case "\x8a": return push(integerFrom(this.#take(this.#count(1)))); // LONG1
      case "G": return push(this.#take(8).readDoubleBE()); // BINFLOAT
      case "\x8c": case "U": return push(text(1)); // SHORT_BINUNICODE, SHORT_BINSTRING
      case "X": case "T": return push(text(4)); // BINUNICODE, BINSTRING
      case "C": return push(bytes(1)); // SHORT_BINBYTES
      case "B": return push(bytes(4)); // BINBYTES
      case "\x96": return push(bytes(8)); // BYTEARRAY8

      case "]": return push(new Container("list")); // EMPTY_LIST
      case "}": return push(new Container("dict")); // EMPTY_DICT
      case "\x8f": return push(new Container("set")); // EMPTY_SET
      case ")": return push(new Container("tuple")); // EMPTY_TUPLE
      case "\x85": return push(new Container("tuple", this.#popMany(1))); // TUPLE1
      case "\x86": return push(new Container("tuple", this.#popMany(2))); // TUPLE2
      case "\x87": return push(new Container("tuple", this.#popMany(3))); // TUPLE3
      case "t": return push(new Container("tuple", this.#popMark())); // TUPLE
      case "\x91": return push(new Container("set", this.#popMark())); // FROZENSET
      case "a": return this.#extend("list", this.#popMany(1)); // APPEND
      case "e": return this.#extend("list", this.#popMark()); // APPENDS
      case "s": return this.#extend("dict", this.#popMany(2)); // SETITEM
      case "u": return this.#extend("dict", this.#popMark()); // SETITEMS
      case "\x90": return this.#extend("set", this.#popMark()); // ADDITEMS

      case "q": return this.#memo.set(this.#count(1), this.#top()); // BINPUT
      case "r": return this.#memo.set(this.#count(4), this.#top()); // LONG_BINPUT
      case "\x94": return this.#memo.set(this.#memo.size, this.#top()); // MEMOIZE
      case "h": return push(this.#recall(this.#count(1))); // BINGET
      case "j": return push(this.#recall(this.#count(4))); // LONG_BINGET

      case "c": case "i": return push(this.#find(opcode, [this.#line(), this.#line()])); // GLOBAL, INST
      case "\x93": return push(this.#find(opcode, this.#popMany(2))); // STACK_GLOBAL
      case "Q": return push(this.#dialect.resolve(this.#pop())); // BINPERSID
      case "R": return push(this.#reduce()); // REDUCE
      // BUILD sets attributes. A state dict has one, with its modules' versions.
      case "b": this.#pop(); return this.#extend("dict", []);
      default: throw this.#unknown(opcode);
    }
  }

  /** @param {string} problem */
  #damage(problem) {
    return this.#file.refusal(`its pickle is damaged before byte ${this.position}: ${problem}.`);
  }

  /** @param {string} opcode */
  #unknown(opcode) {
    const code = opcode.charCodeAt(0).toString(16);
    return this.#file.refusal(
      `its pickle has opcode 0x${code} before byte ${this.position}, which is not one for ` +
        "tensors and plain containers in protocols 2 to 5.",
    );
  }

  /** @param {number} steps */
  #spend(steps) {
    if ((this.#steps += steps) > MAX_STEPS)
      throw this.#file.refusal(`its pickle takes more than the limit of ${MAX_STEPS} steps.`);
  }

  /** @param {number} length */
  #take(length) {
    const [start, end] = [this.position, this.position + length];
    if (end > this.#blockStart + this.#block.length) {
      this.#file.requireAtLeast(end);
      if (end > MAX_BYTES)
        throw this.#file.refusal(`its pickle is longer than the limit of ${MAX_BYTES} bytes.`);
      const ahead = Math.min(BLOCK_BYTES, this.#file.size - start, MAX_BYTES - start);
      this.#block = this.#file.bytesAt(start, Math.max(length, ahead));
      this.#blockStart = start;
    }
    this.position = end;
    return this.#block.subarray(start - this.#blockStart, end - this.#blockStart);
  }

  /** @param {number} width In bytes. */
  #count(width) {
    const bytes = this.#take(width);
    return width === 8 ? Number(bytes.readBigUInt64LE()) : bytes.readUIntLE(0, width);
  }

  #line() {
    const bytes = [];
    for (let byte; (byte = this.#count(1)) !== NEWLINE;)
      if (bytes.push(byte) > MAX_NAME_BYTES) throw this.#damage("a name does not end");
    this.#spend(bytes.length);
    return Buffer.from(bytes).toString();
  }

  /** @param {number} count */
  #popMany(count) {
    if (this.#stack.length < count) throw this.#damage("the stack is empty");
    return this.#stack.splice(-count);
  }

  #pop() {
    return this.#popMany(1)[0];
  }

  #top() {
    if (this.#stack.length === 0) throw this.#damage("the stack is empty");
    return this.#stack.at(-1);
  }

  #popMark() {
    const [items, below] = [this.#stack, this.#marked.pop()];
    if (!below) throw this.#damage("there is no mark");
    this.#stack = below;
    return items;
  }

  /** @param {number} index */
  #recall(index) {
    if (!this.#memo.has(index)) throw this.#damage(`nothing was stored as ${index}`);
    return this.#memo.get(index);
  }

  /**
   * @param {Kind} kind
   * @param {unknown[]} items
   */
  #extend(kind, items) {
    const target = this.#top();
    if (!(target instanceof Container) || target.kind !== kind)
      throw this.#damage(`it adds to something that is not a ${kind}`);
    if (kind === "dict" && items.length % 2 !== 0) throw this.#damage("a key has no value");
    for (const item of items) target.items.push(item);
  }

  /**
   * @param {string} opcode
   * @param {unknown[]} parts
   */
  #find(opcode, parts) {
    if (!parts.every((part) => typeof part === "string" && part.length <= MAX_NAME_BYTES))
      throw this.#damage("a name is not a short string");
    const found = this.#dialect.find(parts.join("."));
    // INST comes this far so that its refusal can name the class.
    if (opcode === "i") throw this.#unknown(opcode);
    return found;
  }

  #reduce() {
    const [callee, args] = this.#popMany(2);
    if (!(args instanceof Container) || args.kind !== "tuple")
      throw this.#damage("a call's arguments are not a tuple");
    return this.#dialect.call(callee, args.items, (steps) => this.#spend(steps));
  }
}

module.exports = { Container, Unpickler };
