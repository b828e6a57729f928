"use strict";
// Every tensor op as a function. Unless it has a form of its own, it calls the method of its name.

const { counted } = require("../engine/checks");
const { ALIASES } = require("../tensor");
const { BINARY } = require("../tensor/methods/math/elementwise");
const { fusedForms } = require("./fused");
const argumentCounts = require("./list");
const { firstOperand } = require("./operands");
const { standaloneForms } = require("./standalone");

/** @import { Form } from "./operands" */

/** @type {Record<string, string>} */
const SYNONYMS = {
  ...ALIASES,
  concat: "cat",
  concatenate: "cat",
  fmod: "remainder",
  nan_to_num: "nanToNum",
  negate: "neg",
  power: "pow",
};

/** @type {Record<string, Form>} */
const OWN_FORMS = { ...fusedForms, ...standaloneForms };

/**
 * @param {string} method
 * @returns {Form}
 */
function methodForm(method) {
  const isBinary = BINARY.some((name) => name === method);
  return (op, first, ...rest) => {
    const tensor = firstOperand(op, first, rest, isBinary);
    return Reflect.get(tensor, method).apply(tensor, rest);
  };
}

const functions = Object.entries(argumentCounts).map(([name, [least, most]]) => {
  const meant = SYNONYMS[name] ?? name;
  const form = OWN_FORMS[meant] ?? methodForm(meant);
  return [name, counted(name, form.bind(null, name), least, most)];
});

// The spread shows Node where to read the names; every value is then replaced.
module.exports = { ...require("./list"), ...Object.fromEntries(functions) };
