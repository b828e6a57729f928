"use strict";
// A checkpoint's checksum is the SHA-256 of all its other bytes. It opens the metadata, so its place
// in the file is fixed.

const { createHash } = require("node:crypto");

/** @import { Write } from "../file" */

const BLANK_CHECKSUM = "0".repeat(64);
const START = 8 + '{"__metadata__":{"checksum":"'.length;
const END = START + BLANK_CHECKSUM.length;

class Checksum {
  #hash = createHash("sha256");
  #position = 0;

  /** @param {Uint8Array} bytes The file's next. */
  add(bytes) {
    const within = (/** @type {number} */ position) => Math.max(position - this.#position, 0);
    this.#hash.update(bytes.subarray(0, within(START))).update(bytes.subarray(within(END)));
    this.#position += bytes.length;
  }

  text() {
    return this.#hash.digest("hex");
  }
}

/**
 * @param {(write: Write) => void} produce Writes a file that has BLANK_CHECKSUM.
 * @returns {(write: Write) => void} Does the same, and then fills in the checksum.
 */
function withChecksum(produce) {
  return (write) => {
    const checksum = new Checksum();
    produce((bytes) => {
      checksum.add(bytes);
      write(bytes);
    });
    write(Buffer.from(checksum.text()), START);
  };
}

module.exports = { BLANK_CHECKSUM, Checksum, withChecksum };
