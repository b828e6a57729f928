"use strict";
// One native call for a whole optimizer step.

const { failure, finiteNumber, requireArray, show } = require("../errors");
const { checked, native } = require("../native");
const { findHandle, handleOf, inputOf } = require("../tensor/handle");
const { StateMap } = require("./state-map");

/** @import { AdamOptions, SGDOptions, Tensor } from "../types" */
/** @import { Handle } from "../tensor/handle" */

// A row, as src/binding/training_exports.c reads it: the slots of the gradient, the parameter and
// two state tensors, then lr, weight decay, two betas, eps, the step number and nesterov.
const SLOTS_PER_ROW = 4;
const ROW_LENGTH = 11;

let table = new Float64Array(64 * ROW_LENGTH);

/** The updates of one step. */
class StepPlan {
  /** @param {"stepSgd" | "stepAdam" | "stepAdamW"} kernel */
  constructor(kernel) {
    this.kernel = kernel;
    /** @type {Set<Tensor>} */
    this.params = new Set();
    /** @type {(Handle | null)[]} */
    this.handles = [];
    /** @type {number[]} */
    this.numbers = [];
    /** @type {[Map<Tensor, Tensor>, Tensor, Tensor][]} Stored only if the step succeeds. */
    this.newState = [];
  }

  /**
   * @param {Map<Tensor, Tensor>} map
   * @param {Tensor} param
   */
  #stateFor(map, param) {
    const existing = StateMap.peek(map, param);
    if (existing) return inputOf("step", existing);
    const zeros = handleOf("step", param).flavor.Tensor.zerosLike(param);
    this.newState.push([map, param, zeros]);
    return inputOf("step", zeros);
  }

  /**
   * @param {Tensor} param
   * @param {Map<Tensor, Tensor> | null} momentum
   * @param {Map<Tensor, Tensor> | null} velocity
   */
  #addTensors(param, momentum, velocity) {
    this.params.add(param);
    this.handles.push(
      inputOf("step", param.grad),
      inputOf("step", param),
      momentum && this.#stateFor(momentum, param),
      velocity && this.#stateFor(velocity, param),
    );
  }

  /**
   * @param {Tensor} param
   * @param {Required<SGDOptions>} options
   * @param {Map<Tensor, Tensor>} buffers
   */
  addSgd(param, { lr, weightDecay, momentum, dampening, nesterov }, buffers) {
    const stepNumber = StateMap.peek(buffers, param) ? 2 : 1;
    this.#addTensors(param, momentum === 0 ? null : buffers, null);
    this.numbers.push(lr, weightDecay, momentum, dampening, 0, stepNumber, nesterov ? 1 : 0);
  }

  /**
   * @param {Tensor} param
   * @param {Required<AdamOptions>} options
   * @param {{ momentumBuffers: Map<Tensor, Tensor>, velocityBuffers: Map<Tensor, Tensor> }} state
   * @param {number} stepNumber
   */
  addAdam(param, { lr, weightDecay, betas, eps }, state, stepNumber) {
    this.#addTensors(param, state.momentumBuffers, state.velocityBuffers);
    this.numbers.push(
      lr,
      weightDecay,
      betas[0],
      betas[1],
      eps,
      finiteNumber("step", "the step count", stepNumber),
      0,
    );
  }

  run() {
    const { handles, numbers } = this;
    const rows = this.params.size;
    if (table.length < rows * ROW_LENGTH) table = new Float64Array(2 * rows * ROW_LENGTH);
    for (let cell = 0, handle = 0, number = 0; cell < rows * ROW_LENGTH; cell++) {
      table[cell] =
        cell % ROW_LENGTH < SLOTS_PER_ROW ? (handles[handle++]?.slot ?? 0) : numbers[number++];
    }
    checked("step", native[this.kernel](table, rows));
    for (let i = 0; i < handles.length; i++) {
      if (i % SLOTS_PER_ROW !== 0) handles[i]?.forgetStorage();
    }
    for (const [map, param, state] of this.newState) StateMap.store(map, param, state);
  }
}

/**
 * @param {string} op
 * @param {Tensor[]} params
 */
function requireTensors(op, params) {
  requireArray(op, "params", params);
  for (const param of params) {
    if (!findHandle(param))
      throw failure("TYPE", op, `params must hold Tensors, not ${show(param)}.`);
  }
}

/**
 * A group's own options, and the optimizer's for the rest.
 * @param {SGDOptions} group
 * @param {Required<SGDOptions>} defaults
 * @returns {Required<SGDOptions>}
 */
function sgdOptions(group, defaults) {
  return {
    lr: finiteNumber("step", "lr", group.lr ?? defaults.lr),
    momentum: finiteNumber("step", "momentum", group.momentum ?? defaults.momentum),
    dampening: finiteNumber("step", "dampening", group.dampening ?? defaults.dampening),
    weightDecay: finiteNumber("step", "weightDecay", group.weightDecay ?? defaults.weightDecay),
    nesterov: group.nesterov ?? defaults.nesterov,
  };
}

/**
 * @param {AdamOptions} group
 * @param {Required<AdamOptions>} defaults
 * @returns {Required<AdamOptions>}
 */
function adamOptions(group, defaults) {
  const betas = group.betas ?? defaults.betas;
  for (let i = 0; i < 2; i++) {
    const beta = finiteNumber("step", "each of the betas", betas?.[i]);
    if (beta < 0 || beta >= 1)
      throw failure("VALUE", "step", `betas must be at least 0 and below 1, not ${beta}.`);
  }
  return {
    lr: finiteNumber("step", "lr", group.lr ?? defaults.lr),
    betas,
    eps: finiteNumber("step", "eps", group.eps ?? defaults.eps),
    weightDecay: finiteNumber("step", "weightDecay", group.weightDecay ?? defaults.weightDecay),
  };
}

module.exports = { StepPlan, adamOptions, requireTensors, sgdOptions };
