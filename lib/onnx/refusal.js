"use strict";

const { failure } = require("../engine/errors");

const OP = "exportOnnx";

/**
 * @param {string} op The method that cannot be exported, as the script called it.
 * @param {string} problem The rest of the sentence.
 */
function refusal(op, problem) {
  return failure("EXPORT", OP, `${op} ${problem}`);
}

module.exports = { OP, refusal };
