"use strict";
// Recognizes a launcher by the environment that it gives each process.

const { isMainThread } = require("node:worker_threads");

/**
 * @typedef {object} Launch
 * @property {string} launcher
 * @property {string} variable The one that holds the rank.
 * @property {number} rank
 * @property {number | undefined} size Not every launcher puts it in the environment.
 */

const SLURM_RANK = "SLURM_PROCID";

// Innermost first: an mpirun inside a Slurm job passes Slurm's variables on.
const LAUNCHERS = [
  { launcher: "Open MPI's mpirun", rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE" },
  { launcher: "MVAPICH's launcher", rank: "MV2_COMM_WORLD_RANK", size: "MV2_COMM_WORLD_SIZE" },
  { launcher: "a PMI launcher such as MPICH's mpiexec", rank: "PMI_RANK", size: "PMI_SIZE" },
  { launcher: "a PMI launcher such as MPICH's mpiexec", rank: "PMI_ID", size: "PMI_SIZE" },
  { launcher: "Cray's PALS", rank: "PALS_RANKID" },
  { launcher: "Slurm's srun", rank: SLURM_RANK, size: "SLURM_STEP_NUM_TASKS" },
  { launcher: "a PMIx launcher", rank: "PMIX_RANK" },
];

/** Children inherit the launcher's variables. This one tells them who holds the rank already. */
const TAKEN = "CATNIFF_RANK_PID";

/** @param {string} name */
function numberIn(name) {
  const text = process.env[name] ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

/** @returns {Launch[]} */
function launchesInEnvironment() {
  return LAUNCHERS.filter(({ rank }) => process.env[rank]).map(({ launcher, rank, size }) => ({
    launcher,
    variable: rank,
    rank: numberIn(rank) ?? NaN,
    size: size ? numberIn(size) : undefined,
  }));
}

/**
 * The shells of sbatch and salloc are task 0, but of no step.
 * @param {Launch} launch
 */
function isSlurmShell({ variable, rank, size }) {
  return variable === SLURM_RANK && rank === 0 && size === undefined;
}

/** @returns {Launch | undefined} Nothing only if this thread is surely not one of several ranks. */
function findLaunch() {
  const holder = numberIn(TAKEN) ?? process.pid;
  if (!isMainThread || holder !== process.pid) return undefined;
  const [first, ...others] = launchesInEnvironment().filter((launch) => !isSlurmShell(launch));
  if (first?.size !== 1 || first.rank !== 0) return first;
  // A PMIx launcher can also run inside a Slurm step of one task.
  return first.variable === SLURM_RANK ? others.find(({ rank }) => rank !== 0) : undefined;
}

function markRankTaken() {
  process.env[TAKEN] = String(process.pid);
}

module.exports = { findLaunch, markRankTaken };
