"use strict";
// Zip archives, as npz files and PyTorch's are. yauzl finds the members and fflate writes them;
// neither holds the archive in memory.

const zlib = require("node:zlib");

const { showName } = require("../engine/errors");
const { GREATEST_INFLATION, excessOf } = require("./expansion");

/** @import { Entry as Member, ZipFile } from "yauzl" */
/** @import { InputFile, Read, Write } from "./file" */

const [STORED, DEFLATED] = [0, 8];
const EMPTY_ARCHIVE_BYTES = 22;
const MAX_MEMBERS = 100_000;
const MAX_DEFLATED_BYTES = 2 ** 31 - 2 ** 20;
/** Enough of a deflated member to hold its header. */
const PEEK_BYTES = 4096;
/** What macOS adds to a folder that it zips. */
const LITTER = /^__MACOSX\/|(^|\/)\.DS_Store$/;

/** @param {InputFile} file */
function isZip(file) {
  return ["PK\x03\x04", "PK\x05\x06"].includes(file.opening(4));
}

/**
 * yauzl answers through callbacks, but does so at once when its reader does.
 * @template T
 * @param {InputFile} file
 * @param {(answer: (error: Error | null, result?: T) => void) => void} ask
 * @returns {T}
 */
function atOnce(file, ask) {
  // It puts off only a read of no bytes, which it makes for a member with no name.
  let problem = "a member has no name";
  /** @type {T | undefined} */
  let result;
  ask((error, answer) => {
    if (error) problem = error.message.replace(/\.$/, "");
    else result = answer;
  });
  if (result === undefined) throw file.refusal(`it is a damaged zip archive: ${problem}.`);
  return result;
}

/**
 * @param {InputFile} file
 * @returns {ZipFile}
 */
function openDirectory(file) {
  if (!isZip(file)) throw file.refusal("it is not a zip archive.");
  file.requireAtLeast(EMPTY_ARCHIVE_BYTES);
  const yauzl = require("yauzl");
  class Reader extends yauzl.RandomAccessReader {
    /** @type {import("yauzl").RandomAccessReader["read"]} */
    read(buffer, offset, length, position, done) {
      file.requireAtLeast(position + length);
      file.fill(buffer.subarray(offset, offset + length), position);
      done(null);
    }
  }
  // Names are only ever keys here, so they need none of the checks that paths do.
  const options = { lazyEntries: true, autoClose: false, decodeStrings: false };
  return atOnce(file, (answer) =>
    yauzl.fromRandomAccessReader(new Reader(), file.size, options, answer),
  );
}

/**
 * Inflates a member in memory, but not before its reader has accepted its header.
 * @param {InputFile} packed
 * @param {number} size
 * @returns {Read}
 */
function inflating(packed, size) {
  if (size > packed.size * GREATEST_INFLATION)
    throw packed.refusal(`its ${packed.size} bytes cannot inflate to the ${size} that it claims.`);
  if (Math.max(size, packed.size) > MAX_DEFLATED_BYTES)
    throw packed.refusal(`it has ${size} bytes, but a compressed member must be under 2 GiB.`);

  /** @type {(length: number, options: zlib.ZlibOptions) => Buffer} */
  const inflate = (length, options) => {
    const bytes = packed.bytesAt(0, length);
    try {
      return zlib.inflateRawSync(bytes, { ...options, maxOutputLength: Math.max(size, 1) });
    } catch (cause) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause);
      if (code === "ERR_BUFFER_TOO_LARGE")
        throw packed.refusal(`it holds more than the ${size} bytes that it claims.`);
      throw packed.refusal(`it does not inflate: ${message}.`);
    }
  };
  let bytes = inflate(Math.min(packed.size, PEEK_BYTES), {
    finishFlush: zlib.constants.Z_SYNC_FLUSH,
  });
  return (target, position) => {
    if (position + target.length > bytes.length) {
      // One chunk for everything saves a copy.
      bytes = inflate(packed.size, { chunkSize: Math.max(size + 1, zlib.constants.Z_MIN_CHUNK) });
      if (bytes.length < size)
        throw packed.refusal(`it holds ${bytes.length} bytes, not the ${size} that it claims.`);
    }
    bytes.copy(target, 0, position);
  };
}

/**
 * Lends `use` a member, and then checks its CRC. Only what `use` skipped is read for that.
 * @template T
 * @param {InputFile} member
 * @param {string} name
 * @param {number} expected
 * @param {(member: InputFile) => T} use
 */
function withChecksum(member, name, expected, use) {
  // torch.save can be told to leave it 0, and Node has the function since 20.15.
  if (expected === 0 || !zlib.crc32) return use(member);
  let [crc, summed] = [0, 0];
  /** @type {Read} */
  const read = (bytes, position) => {
    member.fill(bytes, position);
    if (position > summed || position + bytes.length <= summed) return;
    crc = zlib.crc32(bytes.subarray(summed - position), crc);
    summed = position + bytes.length;
  };
  const result = use(member.contents(member.size, read, name));
  const spare = Buffer.allocUnsafe(Math.min(member.size - summed, 2 ** 20));
  while (summed < member.size) read(spare.subarray(0, member.size - summed), summed);
  if (crc !== expected) throw member.refusal("it is damaged: its checksum does not match.");
  return result;
}

class Archive {
  #file;
  #directory;
  /** @type {Map<string, Member>} Its files, without its folders. */
  members = new Map();

  /** @param {InputFile} file */
  constructor(file) {
    this.#file = file;
    const directory = (this.#directory = openDirectory(file));
    const { entryCount } = directory;
    if (entryCount > MAX_MEMBERS)
      throw file.refusal(`it claims ${entryCount} members, but the limit is ${MAX_MEMBERS}.`);
    for (let i = 0; i < entryCount; i++) {
      /** @type {Member} */
      const member = atOnce(file, (answer) => {
        directory.removeAllListeners().on("error", answer);
        directory.on("entry", (entry) => answer(null, entry)).readEntry();
      });
      const name = member.fileNameRaw.toString();
      if (this.members.has(name)) throw file.refusal(`it has two members named ${showName(name)}.`);
      if (!name.endsWith("/") && !LITTER.test(name)) this.members.set(name, member);
    }
  }

  /**
   * @template T
   * @param {string} name
   * @param {(member: InputFile) => T} use
   */
  read(name, use) {
    const file = this.#file;
    const member = this.members.get(name);
    if (!member) throw file.refusal(`it has no member ${showName(name)}.`);
    const { compressionMethod: method, compressedSize, uncompressedSize } = member;
    /** @type {{ fileDataStart: number }} */
    const { fileDataStart } = atOnce(file, (answer) =>
      this.#directory.readLocalFileHeader(member, { minimal: true }, answer),
    );
    /** @type {Read} */
    const read = (bytes, position) => file.fill(bytes, fileDataStart + position);
    const packed = file.contents(compressedSize, read, name);
    if (member.isEncrypted()) throw packed.refusal("it is encrypted.");
    if (method !== STORED && method !== DEFLATED)
      throw packed.refusal(`it is compressed by method ${method}, and only deflate is read.`);
    const plain =
      method === STORED
        ? packed
        : file.contents(uncompressedSize, inflating(packed, uncompressedSize), name);
    return withChecksum(plain, name, member.crc32, use);
  }
}

/**
 * Writes an archive that `Archive` can read, or throws.
 * @param {Write} write
 * @param {[name: string, produce: (write: (bytes: Uint8Array) => void) => void][]} members
 * @param {boolean} compress
 */
function writeArchive(write, members, compress) {
  if (members.length > MAX_MEMBERS)
    throw new Error(`it would have ${members.length} members, but the limit is ${MAX_MEMBERS}`);
  const { Zip, ZipDeflate, ZipPassThrough } = require("fflate");
  const advice = "Save it without compress";
  let [written, contents] = [0, 0];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    write(bytes);
    written += bytes.length;
  });
  for (const [name, produce] of members) {
    const member = compress ? new ZipDeflate(name) : new ZipPassThrough(name);
    // The earliest date that a zip can hold, so that equal tensors give equal files.
    member.mtime = new Date(1980, 0, 1, 12);
    zip.add(member);
    const start = contents;
    produce((bytes) => {
      contents += bytes.length;
      if (compress && contents - start > MAX_DEFLATED_BYTES)
        throw new Error(`${showName(name)} is too large for a compressed member. ${advice}`);
      member.push(bytes);
    });
    member.push(new Uint8Array(), true);
  }
  zip.end();
  const problem = excessOf(contents, written);
  if (problem) throw new Error(`it would not load: ${problem}. ${advice}`);
}

module.exports = { Archive, isZip, writeArchive };
