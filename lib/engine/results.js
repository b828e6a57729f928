"use strict";
// The result of an op that has several parts.

/**
 * A list of the parts, in order, that also has each under its name.
 * @param {Record<string, unknown>} parts
 * @returns {any}
 */
function namedList(parts) {
  const list = Object.values(parts);
  for (const [name, value] of Object.entries(parts)) Object.defineProperty(list, name, { value });
  return list;
}

module.exports = { namedList };
