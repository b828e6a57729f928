"use strict";
// The JSON in a safetensors header, and in an index of shards.

const { show } = require("../engine/errors");

// Parsed JSON can take thirty times its own size. A tensor takes about ten values.
const MAX_JSON_BYTES = 2 ** 24;
const MAX_VALUES = 1_000_000;
const MAX_DEPTH = 8;

/**
 * Refuses what JSON.parse would let through: a repeated key, and structure that eats memory.
 * @param {string} text
 */
function checkStructure(text) {
  /** @type {(Set<string> | null)[]} The keys so far of each open object or list. */
  const open = [];
  let lastString = "";
  let values = 0;
  for (let i = 0; i < text.length; i++) {
    const character = text[i];
    if ("{[,".includes(character) && ++values > MAX_VALUES)
      throw new SyntaxError(`it has more than ${MAX_VALUES} values`);
    if (character === '"') {
      const start = i++;
      while (i < text.length && text[i] !== '"') i += text[i] === "\\" ? 2 : 1;
      lastString = text.slice(start, i + 1);
    } else if (character === "{" || character === "[") {
      if (open.push(null) > MAX_DEPTH)
        throw new SyntaxError(`it is nested more than ${MAX_DEPTH} deep`);
    } else if (character === "}" || character === "]") {
      open.pop();
    } else if (character === ":" && open.length > 0) {
      const key = JSON.parse(lastString);
      const keys = (open[open.length - 1] ??= new Set());
      if (keys.has(key)) throw new SyntaxError(`the key ${show(key)} appears twice`);
      keys.add(key);
      lastString = "";
    }
  }
}

/**
 * @param {import("./file").InputFile} file
 * @param {string} label What the JSON is to the file.
 * @param {Uint8Array} bytes
 */
function parseJson(file, label, bytes) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    checkStructure(text);
    return JSON.parse(text);
  } catch (cause) {
    throw file.refusal(`its JSON ${label} is invalid: ${/** @type {Error} */ (cause).message}.`);
  }
}

module.exports = { MAX_JSON_BYTES, checkStructure, parseJson };
