"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { decode, labelToName } = require("whatwg-encoding");
const { UsageError } = require("../shared/program");

const PACKAGE_ROOT = path.join(__dirname, "..", "..");
const SOURCE_FOLDERS = ["lib", "src", "examples"];
const SOURCE_FILE = /\.(js|ts|c|h|def)$/;

/** @type {Record<string, string>} */
const READ_FAILURES = {
  ENOENT: "no such file",
  EISDIR: "it is a directory",
  EACCES: "permission denied",
  ERR_FS_FILE_TOO_LARGE: "it is too large",
  ERR_STRING_TOO_LONG: "it is too large",
};

/**
 * A file's text, with every line ending as a line feed.
 * @param {string} file
 * @param {string} encoding
 */
function textOf(file, encoding = "utf-8") {
  return decode(fs.readFileSync(file), String(labelToName(encoding))).replace(/\r\n?/g, "\n");
}

/**
 * @param {string} file
 * @param {string} [encoding]
 */
function readTextFile(file, encoding) {
  const examples = "such as utf-16le or windows-1252";
  if (encoding !== undefined && labelToName(encoding) === null)
    throw new UsageError(`cannot read "${file}": --encoding must be a name ${examples}`);
  let text;
  try {
    text = textOf(file, encoding);
  } catch (error) {
    const { code = "", message } = /** @type {NodeJS.ErrnoException} */ (error);
    throw new UsageError(`cannot read "${file}": ${READ_FAILURES[code] ?? message}`);
  }
  if (encoding === undefined && text.includes("\ufffd"))
    throw new UsageError(`"${file}" is not clean UTF-8 text; name its --encoding, ${examples}`);
  if (text === "") throw new UsageError(`"${file}" is empty`);
  return text;
}

/** The package's own code, in an order that does not depend on the file system. */
function readPackageSources() {
  return SOURCE_FOLDERS.flatMap((name) => {
    const folder = path.join(PACKAGE_ROOT, name);
    return fs
      .readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((file) => SOURCE_FILE.test(file))
      .map((file) => file.replaceAll(path.sep, "/"))
      .sort()
      .map((file) => textOf(path.join(folder, file)));
  }).join("\n");
}

module.exports = { PACKAGE_ROOT, readPackageSources, readTextFile };
