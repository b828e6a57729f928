"use strict";
// Reading a file in pieces, and replacing one atomically.

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { dirname, isAbsolute, join, sep } = require("node:path");
const { fileURLToPath } = require("node:url");

const { CODE_PREFIX, failure, show, showName } = require("../engine/errors");

/** @typedef {(bytes: Uint8Array, position: number) => void} Read Fills all of `bytes`. */
/** @typedef {(bytes: Uint8Array, position?: number) => void} Write Appends, unless told where. */

const { O_CREAT, O_EXCL, O_RDONLY, O_SYNC, O_WRONLY } = fs.constants;
const PERMISSION_BITS = 0o777;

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
      descriptor = fs.openSync(name, O_RDONLY | fs.constants.O_NONBLOCK);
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

/**
 * Where a path leads, even through a link to a file that does not exist yet.
 * @param {string} path It must have no loop of links.
 * @returns {string}
 */
function followLinks(path) {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  const target = fs.readlinkSync(path);
  // join() would cancel a ".." against a folder that may itself be a link.
  return followLinks(isAbsolute(target) ? target : dirname(path) + sep + target);
}

/** Node's permission model denies the calls that take a descriptor, such as fsync and fchmod. */
function isRestricted() {
  return process.permission !== undefined;
}

/**
 * @param {string} path
 * @param {number} flags
 * @param {number | undefined} mode
 * @param {(descriptor: number) => void} [use]
 */
function openAndSync(path, flags, mode, use) {
  // With O_SYNC, each write waits for the disk instead.
  const descriptor = fs.openSync(path, isRestricted() ? flags | O_SYNC : flags, mode);
  try {
    use?.(descriptor);
    if (!isRestricted()) fs.fsyncSync(descriptor);
  } catch (error) {
    tryTo(() => fs.closeSync(descriptor));
    throw error;
  }
  fs.closeSync(descriptor);
}

/**
 * @param {number} descriptor
 * @param {Uint8Array} bytes
 * @param {number | undefined} position
 */
function writeAll(descriptor, bytes, position) {
  for (let done = 0; done < bytes.length;) {
    const at = position === undefined ? null : position + done;
    const count = fs.writeSync(descriptor, bytes, done, bytes.length - done, at);
    if (count === 0) throw new Error("the system accepts no more bytes");
    done += count;
  }
}

/**
 * @param {string} path
 * @param {(write: Write) => void} produce
 */
function replaceFile(path, produce) {
  const previous = fs.statSync(path, { throwIfNoEntry: false });
  // A rename would replace a device or a read-only file just as readily.
  if (previous && !previous.isFile()) throw new Error("it is not a regular file");
  if (previous) fs.accessSync(path, fs.constants.W_OK);
  const mode = previous && previous.mode & PERMISSION_BITS;

  const target = followLinks(path);
  const folder = fs.realpathSync.native(dirname(target));
  const temporary = join(folder, `.catniff-${randomUUID()}.tmp`);
  try {
    openAndSync(temporary, O_WRONLY | O_CREAT | O_EXCL, mode, (descriptor) => {
      // The umask may have taken bits away. Some file systems have no modes.
      if (mode !== undefined) tryTo(() => fs.chmodSync(temporary, mode));
      produce((bytes, position) => writeAll(descriptor, bytes, position));
    });
    fs.renameSync(temporary, target);
  } catch (error) {
    tryTo(() => fs.unlinkSync(temporary));
    throw error;
  }
  // Makes the rename outlast a power cut, where folders can be synced.
  tryTo(() => openAndSync(folder, O_RDONLY, undefined));
}

/**
 * Whatever happens, the path holds either its previous contents or all that `produce` writes.
 * @param {string} op
 * @param {unknown} path
 * @param {(write: Write) => void} produce
 */
function writeAtomically(op, path, produce) {
  const name = pathText(op, path);
  try {
    replaceFile(name, produce);
  } catch (cause) {
    const isDenied = /** @type {any} */ (cause)?.code === "ERR_ACCESS_DENIED";
    const need = isDenied ? ", which needs leave to read and write its whole folder" : "";
    throw explained(op, `write "${name}"${need}`, cause);
  }
}

module.exports = { InputFile, explained, pathText, readFrom, writeAtomically };
