"use strict";
// catniff-native/distributed. Every function joins the job first, so that a script which forgets
// init() cannot run as several separate jobs.

const { callOn } = require("../engine/call");
const { oneOf, wholeNumber } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { native } = require("../engine/native");
const { isOptions } = require("../engine/options");
const { renameGpus } = require("../runtime/cuda");
const { world } = require("../runtime/world");
const { REDUCE_OPS, waitAtBarrier } = require("./collectives");
const { makeDataParallel } = require("./data-parallel");
const { synchronizeWatched } = require("./gradients");
const history = require("./history");
const { joinJob } = require("./job");
const { findLaunch } = require("./launcher");
const overlap = require("./overlap");

/** @import * as Public from "../types/distributed" */

/** @type {Public.Place | undefined} */
let place;

/**
 * PyTorch's forms of these functions take options, which would do nothing here.
 * @param {string} op
 * @param {unknown[]} rest The arguments after the last that the function has.
 */
function refuseOptions(op, rest) {
  const given = rest.filter((extra) => isOptions(extra) && !findHandle(extra));
  const [name] = given.flatMap((options) => Object.keys(Object(options)));
  if (name !== undefined) throw failure("TYPE", op, `${show(name)} is not an option; it has none.`);
}

function installHooks() {
  hooks.beforeBackward = () => {
    history.beforeBackward();
    overlap.beforeBackward();
  };
  hooks.afterGradient = overlap.afterGradient;
  hooks.afterBackward = (accumulates) => {
    history.afterBackward(accumulates);
    overlap.afterBackward();
  };
  hooks.beforeClip = synchronizeWatched;
  process.prependListener("exit", overlap.decline);
}

/** @param {unknown[]} rest */
function init(...rest) {
  refuseOptions("init", rest);
  if (place) return place;
  const launch = findLaunch();
  if (launch) {
    Object.assign(world, joinJob(launch));
    renameGpus();
    installHooks();
  }
  return (place = Object.freeze({
    rank: world.rank,
    worldSize: world.size,
    localRank: world.localRank,
  }));
}

/** A script's gradFn may call a collective in the middle of a backward pass. */
function beforeCollective() {
  overlap.flush();
  return init();
}

/** @type {typeof Public.allReduce} */
function allReduce(tensor, op = "sum", ...rest) {
  refuseOptions("allReduce", rest);
  beforeCollective();
  oneOf("allReduce", "op", op, REDUCE_OPS);
  return callOn("allReduce", native.allReduce, tensor, `allReduce(${op})`, REDUCE_OPS.indexOf(op));
}

/** @type {typeof Public.broadcast} */
function broadcast(tensor, root = 0, ...rest) {
  refuseOptions("broadcast", rest);
  const { worldSize } = beforeCollective();
  if (wholeNumber("broadcast", "root", root, 0) >= worldSize)
    throw failure(
      "VALUE",
      "broadcast",
      `root must be a rank from 0 to ${worldSize - 1}, not ${root}.`,
    );
  return callOn("broadcast", native.broadcast, tensor, `broadcast(root ${root})`, root);
}

/** @type {typeof Public.allGather} */
function allGather(tensor, ...rest) {
  refuseOptions("allGather", rest);
  beforeCollective();
  return callOn("allGather", native.allGather, tensor, "allGather()");
}

/** @param {unknown[]} rest */
function barrier(...rest) {
  refuseOptions("barrier", rest);
  beforeCollective();
  waitAtBarrier("barrier", "barrier()");
}

/** @type {typeof Public.dataParallel} */
function dataParallel(model, optimizer, ...rest) {
  refuseOptions("dataParallel", rest);
  beforeCollective();
  makeDataParallel(model, optimizer);
  return /** @type {typeof optimizer & Public.Synchronizing} */ (optimizer);
}

hooks.beforeSharding = init;

// Node finds the names for `import { ... }` by reading this literal, so it must stay a plain list.
/** @type {typeof import("../types/distributed")} */
module.exports = { allGather, allReduce, barrier, broadcast, dataParallel, init };
