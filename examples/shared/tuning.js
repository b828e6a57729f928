"use strict";
// The loop that the fine-tuning examples share: AdamW with progress, checkpoints and resuming.

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { Optim, clipGradNorm, compile, io } = require("catniff-native");
const { earlierRun, sayHowToResume } = require("./checkpoints");
const { interruptibly } = require("./interruption");
const { UsageError } = require("./program");
const { Progress } = require("./progress");

/** @import { Tensor } from "catniff-native" */

const WARM_UP_SHARE = 0.1;
const SAVE_EVERY_SECONDS = 60;

/**
 * Rises from near 0 to 1, and then falls back.
 * @param {number} step
 * @param {number} steps
 */
function rateAt(step, steps) {
  const warmUp = Math.ceil(WARM_UP_SHARE * steps);
  return Math.min((step + 1) / warmUp, (steps - step) / Math.max(steps - warmUp, 1));
}

/**
 * @template Batch
 * @param {object} job
 * @param {string} job.name
 * @param {unknown} job.inputs What a resumed run must have in common with the saved one.
 * @param {Tensor[]} job.parameters Only these are saved.
 * @param {Iterable<Batch> & NonNullable<import("catniff-native").CheckpointParts["loader"]>} job.loader
 * @param {(batch: Batch) => Tensor} job.lossOf
 * @param {{ checkpoint: string, steps: number, lr: number }} options
 * @returns {Promise<boolean>} whether it finished, rather than being interrupted
 */
async function tune({ name, inputs, parameters, loader, lossOf }, { checkpoint, steps, lr }) {
  const optimizer = new Optim.AdamW(parameters, { lr });
  const parts = { model: parameters, optimizer, loader };
  const digest = createHash("sha256").update(JSON.stringify(inputs)).digest("hex");
  const earlier = earlierRun(checkpoint, name);
  if (earlier && earlier.digest !== digest)
    throw new UsageError(`"${checkpoint}" was trained on another model, other data or other sizes`);
  let step = earlier ? io.loadCheckpoint(checkpoint, parts).step : 0;
  if (earlier) console.log(`Resuming ${checkpoint} at step ${step}`);

  const learn = compile((/** @type {Batch} */ batch) => {
    const loss = lossOf(batch);
    loss.backward();
    clipGradNorm(parameters, 1);
    optimizer.step();
    optimizer.zeroGrad();
    return loss;
  });
  const save = () => io.saveCheckpoint(checkpoint, { ...parts, meta: { job: name, digest, step } });
  const progress = new Progress(
    process.stdout,
    (_, loss) => `step ${step} of ${steps}  loss ${loss.toFixed(3)}`,
  );

  const [firstStep, startTime] = [step, performance.now()];
  let savedAt = 0;
  /** @param {() => Promise<boolean>} stopRequested */
  async function train(stopRequested) {
    while (step < steps) {
      for (const batch of loader) {
        optimizer.paramGroups[0].lr = lr * rateAt(step++, steps);
        const loss = learn(batch).item();
        if (!Number.isFinite(loss)) throw new UsageError(`the loss is ${loss}; try a lower --lr`);
        const seconds = (performance.now() - startTime) / 1000;
        progress.update({ loss, seconds, done: (step - firstStep) / (steps - firstStep) });
        const stops = step === steps || (await stopRequested());
        if (stops || seconds - savedAt > SAVE_EVERY_SECONDS) {
          save();
          savedAt = seconds;
        }
        if (stops) return;
      }
    }
  }
  const interrupted = await interruptibly(train).finally(() => progress.endLine());
  if (interrupted) sayHowToResume(checkpoint);
  return !interrupted;
}

/**
 * The same for every spelling of a folder: through links, and in either case where case is ignored.
 * @param {string} folder
 */
function identityOf(folder) {
  const stats = fs.existsSync(folder) && fs.statSync(folder, { bigint: true });
  return stats && stats.ino > 0 ? `${stats.dev} ${stats.ino}` : path.resolve(folder);
}

/**
 * The folder for the result, which by default is named after the checkpoint.
 * @param {string} checkpoint
 * @param {{ out?: string, model: string }} options
 */
function resultFolder(checkpoint, { out, model }) {
  const folder = out ?? `${checkpoint.replace(/\.safetensors$/, "")}-model`;
  if (identityOf(folder) === identityOf(model))
    throw new UsageError("--out must not be the folder of --model, which would be overwritten");
  if (out === undefined && fs.existsSync(folder) && !fs.existsSync(checkpoint))
    throw new UsageError(`"${folder}" is from another run. Move it, or name a folder with --out`);
  return folder;
}

module.exports = { resultFolder, tune };
