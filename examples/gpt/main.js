"use strict";

// Trains a character-level GPT on a text file. `npm start -- --help` lists the options.

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { manualSeed, nn, noGrad } = require("catniff-native");
const { init } = require("catniff-native/distributed");
const {
  checkWritable,
  earlierRun,
  sayHowToResume,
  unusedCheckpoint,
} = require("../shared/checkpoints");
const { interruptibly } = require("../shared/interruption");
const { UsageError, checkDevice, runProgram } = require("../shared/program");
const { Progress } = require("../shared/progress");
const { describeHardware, isLeader, say } = require("../shared/ranks");
const { bigramEntropy } = require("./bigram");
const { Corpus } = require("./corpus");
const { generate, heldOutLoss } = require("./inference");
const { Gpt } = require("./model");
const { DEFAULT_BUDGET, USAGE, parseOptions } = require("./options");
const { PACKAGE_ROOT, readPackageSources, readTextFile } = require("./text");
const { tokenize } = require("./tokenizer");
const { Trainer } = require("./training");

const JOB = "gpt";
const ARCHITECTURE = { layers: 4, width: 128, heads: 4, context: 64 };
/** For each rank. */
const BATCH_SIZE = 16;
const STEPS_BETWEEN_SAVES = 500;
const SAMPLE_LENGTH = 400;
// A run passes over a shorter text often enough to memorize it, unless dropout prevents that.
const SHORT_TEXT_LENGTH = 40_000;
const SHORT_TEXT_DROPOUT = 0.2;

/** @param {number} count */
const grouped = (count) => Math.round(count).toLocaleString("en-US");

/**
 * @param {string} source
 * @param {Trainer} trainer
 */
function printSetup(source, { corpus, model, bf16 }) {
  const { layers, width, heads, context, vocabSize, device = "cpu" } = model.config;
  const parameters = nn.state.getParameters(model).reduce((total, it) => total + it.numel, 0);
  say(`Text:   ${source}, ${grouped(corpus.tokens.length)} characters, ${vocabSize} distinct`);
  say(
    `Model:  ${layers} layers, width ${width}, ${heads} heads, ${context} tokens, ` +
      `${grouped(parameters)} parameters`,
  );
  say(`Device: ${describeHardware(device, bf16)}\n`);
}

/**
 * @param {string[]} symbols
 * @param {Trainer} trainer
 */
function printResults(symbols, { corpus, model }) {
  const loss = heldOutLoss(model, corpus);
  const entropy = bigramEntropy(corpus.tokens, symbols.length);
  say(`\nHeld-out loss:  ${loss.toFixed(3)} nats/char`);
  say(`Bigram entropy: ${entropy.toFixed(3)} nats/char (the best from one character)`);

  const prompt = [Math.max(0, symbols.indexOf("\n"))];
  const sample = generate(model, prompt, SAMPLE_LENGTH).map((token) => symbols[token]);
  say(`\nSample:\n${sample.join("")}`);
}

/**
 * @param {Trainer["spent"] & import("../shared/progress").Status} status
 * @param {number} loss
 */
function describeStep({ steps, tokens, seconds }, loss) {
  const speed = grouped(tokens / seconds).padStart(7);
  return `step ${String(steps).padStart(5)}  loss ${loss.toFixed(3)}  ${speed} tokens/s`;
}

/** A new file in the working folder. The package's own is left alone, since an update replaces it. */
function fileForInterruptedRun() {
  const isInPackage = path
    .relative(process.cwd(), PACKAGE_ROOT)
    .split(path.sep)
    .every((it) => it === ".." || it === "");
  const folder =
    isInPackage && isLeader() ? fs.mkdtempSync(path.join(os.tmpdir(), "catniff-")) : ".";
  return unusedCheckpoint(path.resolve(folder, JOB));
}

/**
 * @param {Trainer} trainer
 * @param {string | undefined} checkpoint without one, only an interruption saves
 * @param {object} about
 * @returns {Promise<boolean>} whether it was interrupted
 */
function train(trainer, checkpoint, about) {
  const progress = new Progress(isLeader() ? process.stdout : null, describeStep);
  return interruptibly(async (stopRequested) => {
    let stopping = false;
    while (trainer.done < 1 && !stopping) {
      const loss = trainer.step();
      progress.update({ ...trainer.spent, loss, done: trainer.done });
      stopping = await stopRequested();
      const isDue = trainer.done === 1 || trainer.spent.steps % STEPS_BETWEEN_SAVES === 0;
      if (checkpoint && isDue && !stopping) trainer.save(checkpoint, about);
    }
    progress.endLine();
    if (!stopping) return;
    const file = checkpoint ?? fileForInterruptedRun();
    trainer.save(file, about);
    sayHowToResume(file);
  });
}

runProgram(async (args) => {
  const { help, text: file, encoding, device, bf16, seed, budget, checkpoint } = parseOptions(args);
  if (help) return console.log(USAGE);
  init();
  checkDevice(device);
  if (checkpoint) checkWritable(checkpoint);

  const text = file === undefined ? readPackageSources() : readTextFile(file, encoding);
  const about = { job: JOB, textHash: createHash("sha256").update(text).digest("hex") };
  const earlier = earlierRun(checkpoint, JOB);
  if (earlier && earlier.textHash !== about.textHash)
    throw new UsageError(`"${checkpoint}" was trained on another text: give that one as --text`);

  manualSeed(seed);
  const { symbols, tokens } = tokenize(text);
  const { context } = ARCHITECTURE;
  const corpus = new Corpus(tokens, { context, batchSize: BATCH_SIZE, device });
  const dropout = tokens.length < SHORT_TEXT_LENGTH ? SHORT_TEXT_DROPOUT : 0;
  const model = new Gpt({ ...ARCHITECTURE, vocabSize: symbols.length, dropout, device });
  const trainer = new Trainer(model, corpus, budget ?? earlier?.budget ?? DEFAULT_BUDGET, bf16);
  if (checkpoint && earlier) trainer.resume(checkpoint);

  printSetup(file ?? "this package's sources", trainer);
  if (earlier) say(`Resuming ${checkpoint} after step ${trainer.spent.steps}`);
  const interrupted = await train(trainer, checkpoint, about);
  if (!interrupted && isLeader()) noGrad(() => printResults(symbols, trainer));
});
