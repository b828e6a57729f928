"use strict";
// An optimizer's state belongs to its parameters by position, so it is only restored if each
// position still holds the same parameter.

const { isCount } = require("../../engine/checks");
const { showName } = require("../../engine/errors");
const { identity, sumText } = require("./format");

/** @import { Tensor } from "../../types" */
/** @import { ModelTensors, ParameterRecord } from "./format" */
/** @import { LoadPlan } from "./plan" */

/**
 * @param {any} record
 * @returns {record is ParameterRecord}
 */
function isParameterRecord(record) {
  const { place, shape, sum, name = "", entry = "" } = record ?? {};
  const texts = [place, sum, name, entry].every((text) => typeof text === "string");
  return texts && Array.isArray(shape) && shape.every(isCount);
}

/** @param {string | undefined} name */
function showOwner(name) {
  return name ? showName(name) : "outside the model";
}

/**
 * @param {LoadPlan} plan
 * @param {ParameterRecord} record
 * @param {Tensor} tensor
 * @param {ModelTensors | undefined} inModel
 */
function planParameter(plan, { place, shape, name, entry }, tensor, inModel) {
  const paths = inModel?.get(identity(plan.file.op, tensor))?.paths;
  // A layer may replace its buffers as it runs, so one that an optimizer lists may have no name.
  const moved = paths ? (name ? !paths.includes(name) : entry) : name && tensor.requiresGrad;
  if (inModel && moved) {
    const owners = `${showOwner(name)} in the file, but ${showOwner(paths?.[0])} here`;
    plan.report("different", `${showName(place)} is ${owners}`);
  } else if (entry) {
    const values = plan.claimFor(entry, tensor);
    if (values && inModel) plan.refill(tensor, values);
  } else if (!paths && String(shape) !== String(tensor.shape)) {
    plan.reportShapes(place, shape, tensor.shape);
  }
}

/**
 * With no model to name them, parameters whose values are back already are known by their sums.
 * @param {LoadPlan} plan
 * @param {ParameterRecord[]} records
 * @param {Tensor[]} parameters
 */
function reportReordering(plan, records, parameters) {
  const saved = records.map((record) => record.sum);
  const found = parameters.map(sumText);
  if (String(saved) !== String(found) && String(saved.sort()) === String(found.sort()))
    plan.report("different", "the optimizer has the saved parameters, but in another order");
}

/**
 * @param {LoadPlan} plan
 * @param {ParameterRecord[]} records
 * @param {[string, Tensor][]} listed The optimizer's parameters, under their places.
 * @param {ModelTensors | undefined} inModel
 * @returns {Tensor[] | undefined} The parameter for each record, if all have one.
 */
function matchParameters(plan, records, listed, inModel) {
  if (!Array.isArray(records) || !records.every(isParameterRecord))
    throw plan.damage("its optimizer section");

  const unmatched = new Map(listed);
  const parameters = [];
  for (const record of records) {
    const tensor = unmatched.get(record.place);
    if (tensor) {
      unmatched.delete(record.place);
      parameters.push(tensor);
      planParameter(plan, record, tensor, inModel);
    } else {
      plan.report("extra in the file", showName(record.place));
    }
  }
  for (const place of unmatched.keys()) plan.report("missing from the file", showName(place));
  if (parameters.length < records.length) return undefined;

  if (!inModel) reportReordering(plan, records, parameters);
  return parameters;
}

module.exports = { matchParameters };
