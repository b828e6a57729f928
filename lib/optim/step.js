"use strict";
// One native call for a whole optimizer step.

const { warnOfLostGradients } = require("../autograd/accumulation");
const { hasTangent, levelBits, visibleLevels } = require("../autograd/tracking");
const { finiteNumber } = require("../engine/checks");
const { isNarrowFloat } = require("../engine/dtype");
const { failure } = require("../engine/errors");
const { handleOf, inputOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { hooksOf } = require("./hooks");
const { StateMap, stateDtype } = require("./state-map");

/** @import { Tensor } from "../types" */
/** @import { Handle } from "../engine/handle" */
/** @import { Rates } from "./options" */
/** @typedef {Map<Tensor, Tensor>} State */
/** @typedef {"stepSgd" | "stepAdam" | "stepAdamW" | "stepRmsprop" | "stepAdagrad"} Kernel */

// A row, as src/binding/exports/optim.c reads it: the slots of the gradient, the parameter, three
// state tensors and a master copy, then the numbers.
const SLOTS_PER_ROW = 6;
const MASTER = 5;
const [LR, WEIGHT_DECAY, BETA1, BETA2, EPS, STEP, NESTEROV] = [6, 7, 8, 9, 10, 11, 12];
const ROW_LENGTH = 13;
const LACKS_MASTER = 1;

/**
 * The updates of one step: begin(), then add() for each parameter, then run(). An optimizer uses one
 * plan for all its steps, since on a tiny model new lists would cost more than the arithmetic.
 */
class StepPlan {
  #kernel;
  #rows = 0;
  #table = new Float64Array(4 * ROW_LENGTH);
  /** @type {Tensor[]} One for each row. */
  #params = [];
  /** @type {(Handle | null)[]} SLOTS_PER_ROW for each row. */
  #handles = [];
  /** @type {[State, Tensor, Tensor][]} Stored only if the step succeeds. */
  #newState = [];
  #round = 0;
  /** @type {{ masterWeights?: State }} */
  #optimizer = {};
  /** @type {WeakMap<Handle, { round: number }>} */
  #lastClaims = new WeakMap();

  /** @param {Kernel} kernel */
  constructor(kernel) {
    this.#kernel = kernel;
  }

  /**
   * @param {object} optimizer
   * @param {State[]} states Every Map whose tensors the step may overwrite, but the master copies'.
   */
  begin(optimizer, ...states) {
    this.#optimizer = optimizer;
    for (const state of states) StateMap.reclaim(state);
    this.#rows = 0;
    this.#round++;
    if (this.#newState.length > 0) this.#newState = [];
    return this;
  }

  /**
   * Whether a parameter is to be added. A tied weight is listed more than once, but is stepped once.
   * @param {Tensor} param
   */
  claims(param) {
    const handle = handleOf("step", param);
    if (handle.watch !== null) warnOfLostGradients(handle);
    if (!handle.requiresGrad || !param.grad) return false;
    const last = this.#lastClaims.get(handle);
    if (last?.round === this.#round) return false;
    if (last) last.round = this.#round;
    else this.#lastClaims.set(handle, { round: this.#round });
    return true;
  }

  /**
   * @param {State} map
   * @param {Tensor} param
   * @param {Pick<Rates, "initialState">} rates
   */
  #stateFor(map, param, rates) {
    let state = StateMap.peek(map, param);
    if (!state) {
      const { Tensor } = handleOf("step", param).flavor;
      state = Tensor.fullLike(param, rates.initialState ?? 0, { dtype: stateDtype(param) });
      this.#newState.push([map, param, state]);
    }
    return inputOf("step", state);
  }

  /**
   * @param {Tensor} param
   * @param {Rates} rates
   * @param {number} stepNumber From 1.
   * @param {State | null} momentum
   * @param {State | null} [velocity]
   * @param {State | null} [mean]
   */
  add(param, rates, stepNumber, momentum, velocity = null, mean = null) {
    const row = this.#rows++;
    this.#params[row] = param;

    const handles = this.#handles;
    const first = row * SLOTS_PER_ROW;
    handles[first] = inputOf("step", param.grad);
    handles[first + 1] = inputOf("step", param);
    handles[first + 2] = momentum && this.#stateFor(momentum, param, rates);
    handles[first + 3] = velocity && this.#stateFor(velocity, param, rates);
    handles[first + 4] = mean && this.#stateFor(mean, param, rates);
    handles[first + MASTER] = null;

    const start = row * ROW_LENGTH;
    if (start === this.#table.length) this.#table = doubled(this.#table);
    const table = this.#table;
    for (let i = 0; i < SLOTS_PER_ROW; i++) table[start + i] = handles[first + i]?.slot ?? 0;
    table[start + LR] = rates.lr;
    table[start + WEIGHT_DECAY] = rates.weightDecay;
    table[start + BETA1] = rates.beta1;
    table[start + BETA2] = rates.beta2;
    table[start + EPS] = rates.eps;
    table[start + STEP] = finiteNumber("step", "the step count", stepNumber);
    table[start + NESTEROV] = rates.nesterov ? 1 : 0;
  }

  /**
   * SGD counts no steps: a parameter's first is the one that makes its momentum.
   * @param {Tensor} param
   * @param {Rates} rates
   * @param {State} buffers
   */
  addSgd(param, rates, buffers) {
    if (rates.beta1 === 0) this.add(param, rates, 1, null);
    else this.add(param, rates, StateMap.peek(buffers, param) ? 2 : 1, buffers);
  }

  /** A new one is zeros, which the engine takes for a parameter that was overwritten. */
  #addMasters() {
    const masters = (this.#optimizer.masterWeights ??= new StateMap());
    StateMap.reclaim(masters);
    for (let row = 0; row < this.#rows; row++) {
      const param = this.#params[row];
      if (!isNarrowFloat(param.dtype)) continue;
      const master = this.#stateFor(masters, param, {});
      this.#handles[row * SLOTS_PER_ROW + MASTER] = master;
      this.#table[row * ROW_LENGTH + MASTER] = master.slot;
    }
  }

  /** @param {Map<Tensor, number>} [stepCounts] Receives each parameter's step number. */
  run(stepCounts) {
    if (levelBits() !== 0) refuseTangents(this.#handles.slice(0, this.#rows * SLOTS_PER_ROW));
    // The engine says so, since asking each parameter for its dtype would slow every tiny model.
    if (checked("step", native[this.#kernel](this.#table, this.#rows)) === LACKS_MASTER) {
      this.#addMasters();
      checked("step", native[this.#kernel](this.#table, this.#rows));
    }
    const handles = this.#handles;
    for (let row = 0; row < this.#rows; row++) {
      const first = row * SLOTS_PER_ROW;
      // Emptied, so that the plan keeps no gradient or state alive that the script drops.
      for (let i = 0; i < SLOTS_PER_ROW; i++) handles[first + i] = null;
      stepCounts?.set(this.#params[row], this.#table[row * ROW_LENGTH + STEP]);
    }
    for (const [map, param, state] of this.#newState) StateMap.store(map, param, state);
  }
}

/**
 * The step kernels have no forward rule, so the parameters' tangents would come out wrong.
 * @param {(Handle | null)[]} handles
 */
function refuseTangents(handles) {
  for (const level of visibleLevels()) {
    if (handles.some((handle) => handle && hasTangent(handle, level)))
      throw failure("GRAPH", "step", "jvp() cannot follow an optimizer. Write the update as ops.");
  }
}

/** @param {Float64Array} table */
function doubled(table) {
  const larger = new Float64Array(2 * table.length);
  larger.set(table);
  return larger;
}

/** @type {WeakMap<object, StepPlan>} Not private fields, which a copy of an optimizer lacks. */
const plans = new WeakMap();

/**
 * @param {object} optimizer
 * @param {Kernel} kernel
 */
function planOf(optimizer, kernel) {
  let plan = plans.get(optimizer);
  if (!plan) plans.set(optimizer, (plan = new StepPlan(kernel)));
  return plan;
}

/** The method in which a built-in optimizer fills its plan and runs it. */
const UPDATE = Symbol("update");

/**
 * The step() of every built-in optimizer.
 * @param {any} optimizer
 */
function runStep(optimizer) {
  const hooks = hooksOf(optimizer);
  hooks?.beforeStep?.();
  optimizer[UPDATE]();
  hooks?.afterStep?.();
}

module.exports = { UPDATE, planOf, runStep };
