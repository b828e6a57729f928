"use strict";
// Sends gradients while the backward pass is still running, where GPUs have links of their own.
//
// It is a guess that this step will be like the last two. The engine uses a bucket that went early
// only if its gradients are still those to average on every rank, and otherwise sends it again. So a
// wrong guess costs time, and changes no result.
//
// A rank cannot know that the others are in a backward pass too. Between two averages they therefore
// hold one meeting, in which each either offers to send early or declines.

const { findHandle, handleOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { allReduceMax } = require("./collectives");
const { isWatched } = require("./history");

/** @import { Tensor } from "../types" */
/**
 * @typedef {object} Plan What the last average did.
 * @property {Tensor[]} params
 * @property {string} layout
 * @property {number} passes How many backward passes led up to it.
 * @property {Tensor[][]} buckets In the order that they were complete; none if it is not to be tried.
 */

const OP = "backward";
const PATIENCE_SECONDS = 5;

/** @type {Plan | null} */
let plan = null;
let owesMeeting = false;
/** Offers that failed in a row, and the steps to let pass before the next. */
let failures = 0;
let rest = 0;

let openPasses = 0;
/** The passes since the last average that have reached a parameter, and whether this one has. */
let passes = 0;
let isCounted = false;
/** @type {Map<Tensor, number>} The order in which the last of them finished each gradient. */
const arrivals = new Map();
/** @type {Tensor[][]} The buckets that this rank has promised, and has yet to send. */
let unsent = [];

/** @param {Tensor | undefined} tensor */
function slotOrNone(tensor) {
  const handle = findHandle(tensor);
  return handle && !handle.disposed ? handle.slot : 0;
}

/**
 * All that decides the buckets' lengths, on which the ranks last agreed.
 * @param {Tensor[]} params
 */
function layoutOf(params) {
  return params.map((it) => slotOrNone(it) && `${it.numel} ${it.dtype} ${it.device}`).join();
}

/** @param {boolean} isWilling */
function meet(isWilling) {
  owesMeeting = false;
  return checked(OP, native.meet(isWilling, PATIENCE_SECONDS)) === 1;
}

function offer() {
  if (!owesMeeting || plan?.passes !== passes) return;
  const isWilling = plan.buckets.length > 0 && rest === 0 && layoutOf(plan.params) === plan.layout;
  if (meet(isWilling)) {
    unsent = [...plan.buckets];
    failures = 0;
  } else if (isWilling) {
    rest = 2 ** failures++;
  }
}

function sendNext() {
  const [bucket, ...later] = unsent;
  unsent = []; // After a failure the job is over.
  const slots = bucket.map((param) => handleOf(OP, param).slot);
  const gradients = bucket.map((param) => (arrivals.has(param) ? slotOrNone(param.grad) : 0));
  checked(OP, native.sendEarly(slots, gradients));
  unsent = later;
}

/** Sends what was promised, ready or not, so that collectives have one order on all ranks. */
function flush() {
  while (unsent.length > 0) sendNext();
}

function beforeBackward() {
  if (openPasses++ === 0) isCounted = false;
}

/**
 * @param {Tensor} tensor
 * @param {(tensor: Tensor) => void} addEarlier
 */
function afterGradient(tensor, addEarlier) {
  if (!isWatched(tensor) || !native.hasLinks()) return;
  if (!isCounted) {
    isCounted = true;
    passes++;
    arrivals.clear();
    offer();
  }
  arrivals.set(tensor, arrivals.size);
  if (unsent.length > 0) addEarlier(tensor);
  while (unsent[0]?.every((param) => arrivals.has(param))) sendNext();
}

function afterBackward() {
  if (--openPasses === 0) flush();
}

/** Before an average or an exit, for a rank that has made no offer. */
function decline() {
  if (owesMeeting) meet(false);
}

/**
 * @param {string} op
 * @param {Tensor[]} params
 * @param {number[]} order When each one's gradient was ready on the last rank to have it.
 */
function bucketsOf(op, params, order) {
  const sizes = new Int32Array(params.length);
  const slots = params.map((param) => handleOf(op, param).slot);
  const count = checked(op, native.planBuckets(slots, sizes));
  let end = 0;
  return Array.from(sizes.subarray(0, count), (size) => {
    const start = end;
    end += size;
    const readyAt = order.slice(start, end).reduce((a, b) => Math.max(a, b));
    return { members: params.slice(start, end), readyAt };
  })
    .sort((a, b) => a.readyAt - b.readyAt)
    .map(({ members }) => members);
}

/**
 * Every rank calls this after it has averaged the gradients of `params`.
 * @param {string} op
 * @param {Tensor[]} params
 */
function planNextStep(op, params) {
  if (!native.hasLinks()) return;
  const mine = params.map((param) => arrivals.get(param) ?? -1);
  const order = allReduceMax(op, "ordering gradients", mine);
  const last = plan;
  const isRepeat =
    last?.passes === passes &&
    last.params.length === params.length &&
    params.every((param, i) => param === last.params[i]);
  const buckets = isRepeat ? bucketsOf(op, params, order) : [];
  plan = { params, layout: layoutOf(params), passes, buckets };
  owesMeeting = true;
  if (rest > 0) rest--;
  passes = 0;
  arrivals.clear();
}

module.exports = { afterBackward, afterGradient, beforeBackward, decline, flush, planNextStep };
