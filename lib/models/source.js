"use strict";
// Where a model's files come from: a folder, or a repository of the Hugging Face Hub.

const fs = require("node:fs");
const path = require("node:path");

const { failure, show, showName } = require("../engine/errors");
const { pathText } = require("../io/file");
const { staysInFolder } = require("../io/shards");
const { readBytes } = require("./files");

/** @import { SourceOptions } from "../types/models" */

const SOURCE_OPTIONS = ["revision", "onProgress"];
/** "name" or "owner/name". Two dashes separate those in the cache. */
const REPOSITORY = /^(?!.*(--|\.\.))(\w[\w.-]{0,95}\/)?\w[\w.-]{0,95}$/;

class Source {
  #place;

  /**
   * @param {string} op
   * @param {string} name
   * @param {{ locate(file: string): Promise<string | undefined>, excuse?: string }} place
   */
  constructor(op, name, place) {
    this.op = op;
    this.name = name;
    this.#place = place;
  }

  /**
   * A file's path on this machine, or undefined if there is no such file.
   * @param {unknown} file
   */
  async find(file) {
    if (typeof file === "string" && staysInFolder(file)) return this.#place.locate(file);
    throw failure("FILE", this.op, `${show(file)} is not a file inside "${this.name}".`);
  }

  /**
   * The path of the first of these files that there is.
   * @param {string[]} files
   */
  async require(...files) {
    for (const file of files) {
      const found = await this.find(file);
      if (found) return found;
    }
    const problem = `"${this.name}" has no ${files.map(showName).join(" or ")}`;
    throw failure("FILE", this.op, `${problem}${this.#place.excuse ?? ""}.`);
  }

  /**
   * The contents of those of these files that there are.
   * @param {string[]} files
   */
  async readAll(files) {
    /** @type {Record<string, Uint8Array>} */
    const contents = {};
    for (const file of files) {
      const found = await this.find(file);
      if (found) contents[file] = readBytes(this.op, found);
    }
    return contents;
  }
}

/**
 * @param {string} op
 * @param {unknown} given
 * @param {SourceOptions} options
 */
function openSource(op, given, options) {
  const name = pathText(op, given);
  if (fs.existsSync(name) && fs.statSync(name).isDirectory()) {
    const locate = async (/** @type {string} */ file) =>
      fs.existsSync(name + path.sep + file) ? name + path.sep + file : undefined;
    return new Source(op, name, { locate });
  }
  if (!REPOSITORY.test(name)) {
    const wanted = 'a folder nor the name of a repository, such as "distilbert/distilgpt2"';
    throw failure("FILE", op, `${showName(name)} is neither ${wanted}.`);
  }
  const { Repository } = require("./hub/repository");
  return new Source(op, name, new Repository(op, name, options));
}

module.exports = { SOURCE_OPTIONS, Source, openSource };
