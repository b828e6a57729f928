"use strict";
// Joining the job that launched this process, and arranging to leave it.

const { failure, show } = require("../engine/errors");
const { checked, native } = require("../engine/native");
const { getNumThreads, setNumThreads } = require("../runtime/system");
const { markRankTaken } = require("./launcher");
const { mpiStatus } = require("./status");

/** @import { Launch } from "./launcher" */

const OP = "init";
const MISMATCH_ADVICE =
  "Use that library's own mpirun, or build the plugin with the launcher's mpicc. Under Slurm, try srun --mpi=pmix.";
const DEFAULT_TIMEOUT_SECONDS = 60;
const LONGEST_TIMEOUT_SECONDS = 1e6;

function timeoutSeconds() {
  const text = process.env.CATNIFF_INIT_TIMEOUT;
  const seconds = text ? Number(text) : DEFAULT_TIMEOUT_SECONDS;
  if (seconds > 0) return Math.min(seconds, LONGEST_TIMEOUT_SECONDS);
  throw failure(
    "VALUE",
    OP,
    `CATNIFF_INIT_TIMEOUT is ${show(text)}; use a positive number of seconds.`,
  );
}

/** @param {Launch} launch */
function describe({ launcher, variable, rank, size }) {
  return `${launcher} started this process as rank ${rank}${size ? ` of ${size}` : ` (${variable} is set)`}`;
}

/**
 * @param {Launch} launch
 * @returns {string} The name of the MPI library.
 */
function loadPlugin(launch) {
  // UCX's memory hooks, which come with MPICH, now and then crash Node as it exits.
  if (process.env.PMI_RANK || process.env.PMI_ID) process.env.UCX_MEM_EVENTS ??= "no";
  const { ok, summary, remedy } = mpiStatus();
  if (ok) return summary;
  throw failure("DISTRIBUTED", OP, `${describe(launch)}, but ${summary}. ${remedy}`);
}

/**
 * @param {Launch} launch
 * @returns {{ rank: number, size: number, localRank: number }}
 */
function joinJob(launch) {
  const library = loadPlugin(launch);
  const numbers = new Float64Array(4);
  markRankTaken();
  checked(OP, native.joinJob(timeoutSeconds(), numbers));
  const [rank, size, localRank, shareOfCores] = numbers;
  // A library that cannot talk to the launcher makes each process a job of its own.
  if (rank !== launch.rank || size !== (launch.size ?? size) || size === 1) {
    const alone = launch.size ? "" : ` For a job of one process, unset ${launch.variable}.`;
    throw failure(
      "DISTRIBUTED",
      OP,
      `${describe(launch)}, but MPI sees it as rank ${rank} of ${size}: the launcher does not match the MPI library (${library}). ${MISMATCH_ADVICE}${alone}`,
    );
  }

  // First, since a listener that calls process.exit() keeps the later ones from running.
  process.prependListener("exit", (status) => native.expectExit(Number(status ?? 0)));
  const isCountChosen = process.env.CATNIFF_NUM_THREADS || getNumThreads() !== native.usableCores();
  if (!isCountChosen) setNumThreads(shareOfCores);
  return { rank, size, localRank };
}

module.exports = { joinJob };
