"use strict";
// Writes abi.h, which names each plugin interface by a hash of the headers that define it. The addon
// refuses a plugin that was built from others, since that might take one op for another.
//
//   node scripts/build-abi.js FILE     or, to list what it reads, --inputs

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const CONTRACT = path.join(__dirname, "..", "src", "device");
const DEVICE_FILES = fs
  .readdirSync(CONTRACT)
  .filter((name) => /\.(h|def)$/.test(name))
  .sort();
const TRANSPORT_FILES = ["base.h", "error.h", "transport.h"];

/** @param {string[]} names */
function hashOf(names) {
  const hash = createHash("sha256");
  for (const name of names)
    hash.update(fs.readFileSync(path.join(CONTRACT, name), "utf8").replaceAll("\r", ""));
  return `0x${hash.digest("hex").slice(0, 7)}`;
}

/** @param {string} file */
function writeAbi(file) {
  const device = hashOf(DEVICE_FILES);
  const transport = hashOf(TRANSPORT_FILES);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(
    file,
    `#define CN_DEVICE_ABI ${device}\n#define CN_TRANSPORT_ABI ${transport}\n`,
  );
}

if (require.main === module) {
  if (process.argv[2] !== "--inputs") writeAbi(process.argv[2]);
  else for (const name of DEVICE_FILES) console.log(`src/device/${name}`);
}

module.exports = { writeAbi };
