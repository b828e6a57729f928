"use strict";
// Replacing a file, or several that belong together, whole or not at all.

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { dirname, isAbsolute, join, sep } = require("node:path");

const { explained, pathText, tryTo } = require("./file");
const { isWindows, mayBeInUse, requireAllowedName, whenFree } = require("./windows");

/** @import { Write } from "./file" */

/**
 * A file that is written and synced, but does not have its name yet.
 * @typedef {object} Draft
 * @property {string} op
 * @property {string} name As the caller gave it.
 * @property {string} target Where that leads.
 * @property {string} temporary
 * @property {boolean} isNew Whether there is no file at the target.
 */

/** libuv's O_SYNC on Windows, which Node does not export. */
const WRITE_THROUGH = 0x8000000;
const { O_CREAT, O_EXCL, O_RDONLY, O_SYNC = WRITE_THROUGH, O_WRONLY } = fs.constants;
/** With O_SYNC, each write waits for the disk. */
const SYNCED_FLAGS = { r: O_RDONLY | O_SYNC, wx: O_WRONLY | O_CREAT | O_EXCL | O_SYNC };
const PERMISSION_BITS = 0o777;
/** Long enough for another program to read gigabytes. A failed save may cost a whole run. */
const RENAME_WAIT_SECONDS = 30;

/** @type {Draft[] | null} Inside `writeTogether`, what it has written so far. */
let drafts = null;

/** @param {string} path */
function realFolderOf(path) {
  // The system's own call fails on some of Windows' RAM disks and virtual drives.
  return (isWindows() ? fs.realpathSync : fs.realpathSync.native)(dirname(path));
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
  return followLinks(isAbsolute(target) ? target : realFolderOf(path) + sep + target);
}

/** @param {string} target */
function temporaryBeside(target) {
  return join(realFolderOf(target), `.catniff-${randomUUID()}.tmp`);
}

/** @param {string} temporary */
function discard(temporary) {
  tryTo(() => whenFree(() => fs.unlinkSync(temporary)));
}

/** Node's permission model denies the calls that take a descriptor, such as fsync and fchmod. */
function isRestricted() {
  return process.permission !== undefined;
}

/**
 * @param {string} path
 * @param {"r" | "wx"} flags By name, since Bun 1.3 on Windows misreads the numbers.
 * @param {number | undefined} mode
 * @param {(descriptor: number) => void} [use]
 */
function openAndSync(path, flags, mode, use) {
  const descriptor = fs.openSync(path, isRestricted() ? SYNCED_FLAGS[flags] : flags, mode);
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
 * A rename that waits, on Windows, until no other program has either file open.
 * @param {string} from
 * @param {string} to
 */
function renameOver(from, to) {
  try {
    whenFree(() => fs.renameSync(from, to), RENAME_WAIT_SECONDS);
  } catch (error) {
    if (mayBeInUse(error)) {
      const reasons = "another program kept the file open, or this user may not replace it";
      Object(error).message += `; for ${RENAME_WAIT_SECONDS} seconds, ${reasons}`;
    }
    throw error;
  }
}

/**
 * @param {string} op
 * @param {string} name
 * @param {any} cause
 */
function writeFailure(op, name, cause) {
  const isDenied = cause?.code === "ERR_ACCESS_DENIED";
  const need = isDenied ? ", which needs leave to read and write its whole folder" : "";
  return explained(op, `write "${name}"${need}`, cause);
}

/**
 * @param {string} op
 * @param {string} name
 * @param {(write: Write) => void} produce
 * @returns {Draft}
 */
function writeDraft(op, name, produce) {
  requireAllowedName(name);
  const previous = whenFree(() => fs.statSync(name, { throwIfNoEntry: false }));
  // A rename would replace a device or a read-only file just as readily.
  if (previous && !previous.isFile()) throw new Error("it is not a regular file");
  if (previous) fs.accessSync(name, fs.constants.W_OK);
  const mode = previous && previous.mode & PERMISSION_BITS;

  const target = followLinks(name);
  const temporary = temporaryBeside(target);
  try {
    openAndSync(temporary, "wx", mode, (descriptor) => {
      // The umask may have taken bits away. Some file systems have no modes.
      if (mode !== undefined) tryTo(() => fs.chmodSync(temporary, mode));
      produce((bytes, position) => writeAll(descriptor, bytes, position));
    });
  } catch (error) {
    discard(temporary);
    throw error;
  }
  return { op, name, target, temporary, isNew: !previous };
}

/**
 * Gives each draft its name. If one cannot have it, the files before it are put back.
 * @param {Draft[]} all
 */
function publish([draft, ...rest]) {
  if (!draft) return;
  const { op, name, target, temporary, isNew } = draft;
  const backup = rest.length > 0 && !isNew && temporary.replace(/tmp$/, "old.tmp");
  // A second name copies nothing, and the first is never missing. FAT has no such links.
  if (backup) tryTo(() => fs.linkSync(target, backup));
  try {
    renameOver(temporary, target);
  } catch (cause) {
    if (backup) discard(backup);
    throw writeFailure(op, name, cause);
  }
  try {
    publish(rest);
  } catch (error) {
    if (backup) tryTo(() => renameOver(backup, target));
    else discard(target);
    throw error;
  }
  if (backup) discard(backup);
  // Makes the rename outlast a power cut. Windows cannot sync a folder.
  if (!isWindows()) tryTo(() => openAndSync(dirname(temporary), "r", undefined));
}

/**
 * No file that `save` writes atomically is replaced until all are written.
 * @param {() => void} save
 */
function writeTogether(save) {
  if (drafts) return save();
  const all = (drafts = /** @type {Draft[]} */ ([]));
  try {
    save();
    publish(all);
  } catch (error) {
    for (const { temporary } of all) discard(temporary);
    throw error;
  } finally {
    drafts = null;
  }
}

/**
 * Whatever happens, the path holds either its previous contents or all that `produce` writes.
 * @param {string} op
 * @param {unknown} path
 * @param {(write: Write) => void} produce
 */
function writeAtomically(op, path, produce) {
  const name = pathText(op, path);
  writeTogether(() => {
    try {
      drafts?.push(writeDraft(op, name, produce));
    } catch (cause) {
      throw writeFailure(op, name, cause);
    }
  });
}

module.exports = { discard, renameOver, writeAtomically, writeTogether };
