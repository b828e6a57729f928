"use strict";
// Every tensor op as a function. Unless it has a form of its own, it calls the method of its name.

const { counted } = require("../engine/checks");
const { BINARY, FUNCTIONS, OPS } = require("../engine/ops");
const { fusedForms } = require("./fused");
const { firstOperand } = require("./operands");
const { standaloneForms } = require("./standalone");

/** @import { Form } from "./operands" */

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

const functions = Object.entries(FUNCTIONS).map(([name, op]) => {
  const form = OWN_FORMS[op] ?? methodForm(op);
  return [name, counted(name, form.bind(null, name), ...OPS[op].args)];
});

// The spread shows Node where to read the names; every value is then replaced.
module.exports = { ...require("./names.generated"), ...Object.fromEntries(functions) };
