"use strict";
// Choosing where a job saves, and finding out whether it has run before.

const fs = require("node:fs");
const path = require("node:path");
const { io } = require("catniff-native");
const { barrier } = require("catniff-native/distributed");
const { UsageError } = require("./program");
const { isLeader, overRanks, say } = require("./ranks");

/**
 * NAME.safetensors, or else NAME-2.safetensors and so on, so that nothing is overwritten.
 * @param {string} name
 */
function unusedCheckpoint(name) {
  for (let number = 1; ; number++) {
    const file = `${name}${number > 1 ? `-${number}` : ""}.safetensors`;
    if (!fs.existsSync(file)) return file;
  }
}

/**
 * Fails before the training rather than after it.
 * @param {string} file
 */
function checkWritable(file) {
  if (!isLeader()) return;
  try {
    // Only trying tells: on Windows, access() knows nothing of permissions or of forbidden names.
    fs.rmdirSync(fs.mkdtempSync(`${path.resolve(file)}-`));
  } catch {
    const problem = `"${path.dirname(file)}" is not a folder that can be written, or allows no such name`;
    throw new UsageError(`cannot write "${file}": ${problem}`);
  }
}

/**
 * A checkpoint's `meta`, whose `job` says which example saved it.
 * @param {string} file
 * @param {string} job
 */
function readMeta(file, job) {
  const meta = io.loadCheckpoint(file);
  if (meta?.job !== job)
    throw new UsageError(`"${file}" is not a checkpoint of the ${job} example`);
  return meta;
}

/**
 * The `meta` to resume from, if the user named a checkpoint that exists. If one rank sees the file,
 * all must.
 * @param {string | undefined} file
 * @param {string} job
 */
function earlierRun(file, job) {
  if (file === undefined || !overRanks("max", Number(fs.existsSync(file)))) return undefined;
  return readMeta(file, job);
}

/** @param {string} file the checkpoint that an interrupted job has just saved */
function sayHowToResume(file) {
  say(`Interrupted. Saved ${file}`);
  say("To resume, run the same command with that file as --checkpoint.");
  // The first rank to exit with a signal's status ends the others.
  barrier();
}

module.exports = { checkWritable, earlierRun, readMeta, sayHowToResume, unusedCheckpoint };
