"use strict";

// Tunes a published language model on a text, with LoRA. `--help` lists the options.

const { Tensor, data, manualSeed, noGrad } = require("catniff-native");
const { fromPretrained, loadTokenizer, lora } = require("catniff-native/models");
const { readTextFile } = require("../gpt/text");
const { checkWritable, unusedCheckpoint } = require("../shared/checkpoints");
const program = require("../shared/program");
const { resultFolder, tune } = require("../shared/tuning");

/** @import { PretrainedModel } from "catniff-native/models" */

const { UsageError, checkDevice, onUserInput, parseFlags, parsers, printable, runProgram } =
  program;

const JOB = "fine-tune";
const BATCH_SIZE = 4;
const MOST_HELD_OUT = 32;
const DEFAULTS = {
  model: "distilbert/distilgpt2",
  steps: 150,
  context: 64,
  rank: 8,
  lr: 1e-3,
  seed: 1,
  device: "cpu",
};

const USAGE = `Usage: node examples/fine-tune/main.js --text FILE [options]

Tunes a language model on a text with LoRA, prints a sample, and saves the merged model.

  --text FILE        the text to learn from
  --encoding NAME    its encoding (default: UTF-8)
  --model NAME       a GPT-2 or a Llama: a repository or a folder (default: ${DEFAULTS.model})
  --steps N          training steps in all (default: ${DEFAULTS.steps})
  --context N        tokens in each window of the text (default: ${DEFAULTS.context})
  --rank N           the adapters' rank (default: ${DEFAULTS.rank})
  --lr RATE          the highest learning rate (default: ${DEFAULTS.lr})
  --prompt TEXT      how the sample starts (default: a held-out passage)
  --seed N           seed for the adapters, the batches and the sample (default: ${DEFAULTS.seed})
  --device NAME      device to train on (default: ${DEFAULTS.device})
  --checkpoint FILE  save to FILE, and resume from it if it exists (default: a new file here)
  --out DIR          the tuned model's folder (default: the checkpoint's name, ending in -model)
  -h, --help         show this help`;

/**
 * Cuts the tokens into windows, and holds out a tenth of them.
 * @param {number[]} tokens
 * @param {number} context
 */
function splitWindows(tokens, context) {
  const count = Math.floor(tokens.length / context);
  if (count < 2) {
    const sizes = `it needs ${2 * context} tokens and has ${tokens.length}`;
    throw new UsageError(`the text is too short for this --context: ${sizes}`);
  }
  const shape = [count, context];
  const windows = new Tensor(tokens.slice(0, count * context), { shape, dtype: "int32" });
  const held = Math.min(Math.ceil(count / 10), MOST_HELD_OUT);
  return data.randomSplit(windows, [count - held, held], { seed: 0 });
}

/**
 * @param {PretrainedModel} model
 * @param {Tensor} windows
 */
function meanLoss(model, windows) {
  let total = 0;
  for (const ids of windows.split(BATCH_SIZE))
    total += ids.shape[0] * noGrad(() => model.forward(ids, { labels: ids }).loss.item());
  return (total / windows.shape[0]).toFixed(3);
}

runProgram(async (args) => {
  const { text, count, positive, seed, wholeNumber } = parsers;
  const files = { text, encoding: text, model: text, checkpoint: text, out: text };
  const sizes = { steps: count, context: wholeNumber(4, 2 ** 20), rank: count, lr: positive };
  const given = parseFlags(args, { ...files, ...sizes, prompt: text, seed, device: text });
  const options = { ...DEFAULTS, ...given };
  if (options.help) return console.log(USAGE);
  if (options.text === undefined) throw new UsageError("--text FILE is needed (see --help)");
  const { context, rank, device, checkpoint = unusedCheckpoint(JOB) } = options;
  const out = resultFolder(checkpoint, options);
  checkDevice(device);
  [checkpoint, out].forEach(checkWritable);
  const contents = readTextFile(options.text, options.encoding);

  const tokenizer = await loadTokenizer(options.model);
  const tokens = tokenizer.encode(contents);
  const [training, heldOut] = splitWindows(tokens, context);
  const model = await onUserInput(() => fromPretrained(options.model, { device }));
  if (!("stream" in model)) throw new UsageError(`"${options.model}" is not a language model`);
  const positions = model.config.n_positions ?? Infinity;
  if (context > positions) throw new UsageError(`--context must be at most ${positions}`);
  console.log(`Text: ${tokens.length} tokens, of which ${heldOut.numel} are held out`);
  console.log(`Held-out loss before: ${meanLoss(model, heldOut)}`);

  manualSeed(options.seed);
  const adapters = lora(model.train(), { rank, alpha: 2 * rank, targets: "all-linear" });
  const job = {
    name: JOB,
    inputs: [options.model, tokens, context, rank],
    parameters: adapters.parameters(),
    loader: new data.DataLoader(training, { batchSize: BATCH_SIZE, shuffle: true, device }),
    lossOf: (/** @type {Tensor} */ ids) => model.forward(ids, { labels: ids }).loss,
  };
  if (!(await tune(job, { ...options, checkpoint }))) return;

  adapters.merge();
  model.eval().savePretrained(out);
  console.log(`Held-out loss after:  ${meanLoss(model, heldOut)}`);
  console.log(`Checkpoint: ${checkpoint}\nModel:      ${out}\n`);

  const maxNewTokens = Math.min(60, Math.floor(positions / 2));
  const prompt = options.prompt
    ? tokenizer.encode(options.prompt).slice(maxNewTokens - positions)
    : heldOut.select(0, 0).slice([[0, 8]]);
  const sample = model.generate(prompt, { maxNewTokens, topP: 0.9 });
  console.log(printable(tokenizer.decode(sample, { skipSpecialTokens: true })));
});
