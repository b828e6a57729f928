"use strict";
// Calls the whole public API with nonsense. It needs a process of its own. TEST_SEED picks other
// calls, and TEST_EFFORT multiplies their number.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { types } = require("node:util");

const { Tensor } = require("../../../lib");
const { allTargets } = require("./targets");
const { anything, chance, current, several } = require("./values");

const CALLS_EACH = 60 * Number(process.env.TEST_EFFORT ?? 1);

/** An op may accept its arguments and only trip over them in its gradient. */
function runBackward(result) {
  if (result instanceof Tensor && result.numel < 1e4) result.backward();
}

function callEach(targets) {
  const offences = new Set();
  let refusals = 0;
  for (const [name, call] of targets) {
    // After a crash or a hang, the last of these lines names the target.
    fs.writeSync(process.stderr.fd, `${name}\n`);
    for (let i = 0; i < CALLS_EACH; i++) {
      Tensor.training = chance(0.5);
      Tensor.createGraph = chance(0.3);
      current.forged = false;
      try {
        runBackward(call(...several(anything, chance(0.5) ? 2 : 6)));
      } catch (error) {
        const isClear = current.forged || error?.code?.startsWith("ERR_CATNIFF_");
        if (types.isNativeError(error) && isClear) refusals++;
        else offences.add(`${name}: ${error}`);
      }
    }
  }
  return { calls: targets.length * CALLS_EACH, refusals, offences: [...offences] };
}

/** @param {string} [pattern] Picks targets by name. */
function callAll(pattern = "") {
  Error.stackTraceLimit = 0;
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-nonsense-"));
  process.chdir(folder);
  try {
    return callEach(allTargets().filter(([name]) => new RegExp(pattern).test(name)));
  } finally {
    // Windows cannot remove the working folder.
    process.chdir(os.tmpdir());
    fs.rmSync(folder, { recursive: true });
  }
}

module.exports = { callAll };
