"use strict";
// Reading a file in pieces, and explaining what the system refuses.

const fs = require("node:fs");
const { fileURLToPath } = require("node:url");

const { CODE_PREFIX, failure, show, showName } = require("../engine/errors");
const { whenFree } = require("./windows");

/** @typedef {(bytes: Uint8Array, position: number) => void} Read Fills all of `bytes`. */
/** @typedef {(bytes: Uint8Array, position?: number) => void} Write Appends, unless told where. */

const { O_NONBLOCK = 0, O_RDONLY } = fs.constants;

/**
 * @param {string} op
 * @param {any} path
 * @returns {string}
 */
function pathText(op, path) {
  if (typeof path === "string" && path !== "") return path;
  try {
    return fileURLToPath(path);
  } catch (cause) {
    const problem = `the path must be a file's name or a file: URL, not ${show(path)}.`;
    throw failure("TYPE", op, problem, { cause });
  }
}

/**
 * Gives an error from the system the op and the path. Our own errors have them already.
 * @param {string} op
 * @param {string} attempt
 * @param {any} cause
 */
function explained(op, attempt, cause) {
  if (String(cause?.code).startsWith(CODE_PREFIX)) return cause;
  return failure("FILE", op, `cannot ${attempt}: ${cause?.message}.`, { cause });
}

/**
 * For a step whose failure loses nothing, and must not hide another error.
 * @param {() => void} step
 */
function tryTo(step) {
  try {
    step();
  } catch {
    // The outcome stands either way.
  }
}

/** A file, or a member of an archive. */
class InputFile {
  #read;
  #subject;
  /** @type {((bytes: Uint8Array) => void) | null} Sees all that is read. */
  observer = null;

  /**
   * @param {string} op
   * @param {string} path
   * @param {number} size
   * @param {Read} read
   * @param {string} [member]
   */
  constructor(op, path, size, read, member) {
    this.op = op;
    this.path = path;
    this.size = size;
    this.#read = read;
    this.#subject = member === undefined ? `"${path}"` : `${showName(member)} in "${path}"`;
  }

  /**
   * What this file holds in another form.
   * @param {number} size
   * @param {Read} read
   * @param {string} [member]
   */
  contents(size, read, member) {
    return new InputFile(this.op, this.path, size, read, member);
  }

  /**
   * @param {string} problem
   * @param {import("../engine/errors").ErrorKind} kind
   */
  refusal(problem, kind = "FILE") {
    return failure(kind, this.op, `cannot load ${this.#subject}: ${problem}`);
  }

  /** @param {number} end */
  requireAtLeast(end) {
    if (end > this.size)
      throw this.refusal(`it is truncated: it has ${this.size} bytes, but needs ${end}.`);
  }

  /** @param {number} end Where the header says that the data ends. */
  requireSize(end) {
    this.requireAtLeast(end);
    if (end < this.size)
      throw this.refusal(`it has ${this.size} bytes, but its header accounts for only ${end}.`);
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} position
   */
  fill(bytes, position) {
    try {
      this.#read(bytes, position);
    } catch (cause) {
      throw explained(this.op, `read ${this.#subject}`, cause);
    }
    this.observer?.(bytes);
  }

  /**
   * @param {number} position
   * @param {number} length
   */
  bytesAt(position, length) {
    this.requireAtLeast(position + length);
    const bytes = Buffer.allocUnsafeSlow(length);
    this.fill(bytes, position);
    return bytes;
  }

  /**
   * The first bytes, or all of a shorter file, with a character for each.
   * @param {number} length
   */
  opening(length) {
    return this.bytesAt(0, Math.min(length, this.size)).toString("latin1");
  }
}

/**
 * @template T
 * @param {string} op
 * @param {unknown} path
 * @param {(file: InputFile) => T} use
 */
function readFrom(op, path, use) {
  const name = pathText(op, path);
  let descriptor = -1;
  const file = new InputFile(op, name, 0, (bytes, position) => {
    for (let done = 0; done < bytes.length;) {
      const count = fs.readSync(descriptor, bytes, done, bytes.length - done, position + done);
      if (count === 0) throw file.refusal("it was truncated while it was being read.");
      done += count;
    }
  });
  try {
    try {
      // Opening a named pipe would otherwise wait for a writer.
      descriptor = whenFree(() => fs.openSync(name, O_RDONLY | O_NONBLOCK));
      const stats = fs.fstatSync(descriptor);
      if (!stats.isFile()) throw file.refusal("it is not a regular file.");
      file.size = stats.size;
    } catch (cause) {
      throw explained(op, `read "${name}"`, cause);
    }
    return use(file);
  } finally {
    if (descriptor >= 0) tryTo(() => fs.closeSync(descriptor));
  }
}

module.exports = { InputFile, explained, pathText, readFrom, tryTo };
