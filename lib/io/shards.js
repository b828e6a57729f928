"use strict";
// Large models come as several files, with a JSON index that says which file holds each name.

const { dirname, sep } = require("node:path");

const { isRecord } = require("../engine/checks");
const { show, showName } = require("../engine/errors");
const { readFrom } = require("./file");
const { MAX_JSON_BYTES, parseJson } = require("./json");
const { selected } = require("./request");

/** @import { InputFile } from "./file" */
/** @import { Request } from "./request" */

const BYTE_ORDER_MARK = "\xef\xbb\xbf";

/** @param {InputFile} file */
function isIndex(file) {
  return /\.json$/i.test(file.path);
}

/**
 * Only the name is judged. The links that it passes through are the folder's own, and in the
 * Hugging Face cache every file is a link to another folder.
 * @param {string} name
 */
function staysInFolder(name) {
  // On Windows, a backslash separates, a colon names a drive, and ".. " may lose its space.
  return !/[\\:\0]/.test(name) && name.split("/").every((it) => it === "." || /[^. ]/.test(it));
}

/**
 * @param {InputFile} file
 * @returns {{ shardOf: Map<string, string>, metadata: Record<string, unknown> }}
 */
function readIndex(file) {
  if (file.size > MAX_JSON_BYTES)
    throw file.refusal(`it has ${file.size} bytes, but the limit for JSON is ${MAX_JSON_BYTES}.`);
  const start = file.opening(3) === BYTE_ORDER_MARK ? 3 : 0;
  const index = parseJson(file, "index", file.bytesAt(start, file.size - start));
  if (!isRecord(index?.weight_map))
    throw file.refusal("it has no weight_map, so it is not an index of shards.");
  const shardOf = new Map(Object.entries(index.weight_map));
  for (const [name, shard] of shardOf) {
    if (typeof shard === "string" && staysInFolder(shard)) continue;
    throw file.refusal(
      `it puts ${showName(name)} in ${show(shard)}, which is not a file inside the index's folder.`,
    );
  }
  return { shardOf, metadata: isRecord(index.metadata) ? index.metadata : {} };
}

/**
 * Gathers the requested entries from the shards that hold them, in the index's order.
 * @template T
 * @param {InputFile} index
 * @param {Request} request
 * @param {(shard: InputFile, request: Request) => Record<string, T>} read
 */
function readShards(index, request, read) {
  const { shardOf, metadata } = readIndex(index);
  const wanted = selected(index, shardOf, request);
  /** @type {Map<string, string[]>} */
  const namesIn = new Map();
  for (const [name, shard] of wanted) {
    // join() would cancel a ".." against a folder that may itself be a link.
    const path = dirname(index.path) + sep + shard;
    (namesIn.get(path) ?? namesIn.set(path, []).get(path))?.push(name);
  }
  // A missing shard is reported before gigabytes of the others are read.
  for (const path of namesIn.keys()) readFrom(index.op, path, () => {});

  const found = new Map(
    [...namesIn].flatMap(([path, names]) =>
      Object.entries(readFrom(index.op, path, (shard) => read(shard, { ...request, names }))),
    ),
  );
  const entries = wanted.map(([name]) => [name, found.get(name)]);
  return { entries: /** @type {Record<string, T>} */ (Object.fromEntries(entries)), metadata };
}

module.exports = { isIndex, readShards, staysInFolder };
