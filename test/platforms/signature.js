"use strict";
// Verifies a Mach-O file's ad hoc signature. A Mac with Apple's processor kills a process that
// loads code whose pages do not have these hashes. The layout is that of XNU's cs_blobs.h.

const { createHash } = require("node:crypto");

const [EMBEDDED_SIGNATURE, CODE_DIRECTORY] = [0xfade0cc0, 0xfade0c02];
const [AD_HOC, SHA_256] = [0x2, 2];

/** `start` is where the signature is, as LC_CODE_SIGNATURE says. Throws unless it is valid. */
function verifySignature(file, start) {
  const insist = (condition, problem) => {
    if (!condition) throw new Error(`The signature ${problem}.`);
  };
  const blobs = file.subarray(start);
  insist(blobs.readUInt32BE(0) === EMBEDDED_SIGNATURE, "is missing");
  // The first entry of the index.
  const directory = blobs.subarray(blobs.readUInt32BE(16));
  insist(directory.readUInt32BE(0) === CODE_DIRECTORY, "has no code directory");

  const [flags, hashes, pages, limit] = [12, 16, 28, 32].map((at) => directory.readUInt32BE(at));
  const [hashSize, hashType, pageSize] = [directory[36], directory[37], 2 ** directory[39]];
  insist(flags & AD_HOC && hashType === SHA_256, "is not ad hoc, with SHA-256");
  insist(limit === start && pages === Math.ceil(start / pageSize), "does not cover the file");
  for (let page = 0; page < pages; page++) {
    const bytes = file.subarray(page * pageSize, Math.min((page + 1) * pageSize, limit));
    const recorded = directory.subarray(hashes + page * hashSize).subarray(0, hashSize);
    insist(createHash("sha256").update(bytes).digest().equals(recorded), `differs at page ${page}`);
  }
}

module.exports = { verifySignature };
