"use strict";

// Trains a character-level GPT on a text file. `npm start -- --help` lists the options.

const { Tensor, cuda, info, manualSeed, nn } = require("catniff-native");
const { bigramEntropy } = require("./bigram");
const { Corpus } = require("./corpus");
const { generate, heldOutLoss } = require("./inference");
const { Gpt } = require("./model");
const { USAGE, parseOptions } = require("./options");
const { progressReporter } = require("./progress");
const { printable, readPackageSources, readTextFile } = require("./text");
const { tokenize } = require("./tokenizer");
const { train } = require("./training");
const { UsageError } = require("./usage-error");

const ARCHITECTURE = { layers: 4, width: 128, heads: 4, context: 64 };
const BATCH_SIZE = 16;
const SAMPLE_LENGTH = 400;
// A run passes over a shorter text often enough to memorize it, unless dropout prevents that.
const SHORT_TEXT_LENGTH = 40_000;
const SHORT_TEXT_DROPOUT = 0.2;

/** @param {string} device */
function checkDevice(device) {
  try {
    Tensor.zeros([1], { device });
  } catch (error) {
    throw new UsageError(`cannot use device "${device}": ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {string} source
 * @param {Corpus} corpus
 * @param {Gpt} model
 */
function printSetup(source, corpus, model) {
  const { layers, width, heads, context, vocabSize, device } = model.config;
  const characters = corpus.tokens.length.toLocaleString("en-US");
  const parameters = nn.state
    .getParameters(model)
    .reduce((total, parameter) => total + parameter.numel, 0)
    .toLocaleString("en-US");
  const { simd, blas, threads } = info();
  console.log(`Text:   ${printable(source)}, ${characters} characters, ${vocabSize} distinct`);
  console.log(
    `Model:  ${layers} layers, width ${width}, ${heads} heads, ${context} tokens, ` +
      `${parameters} parameters`,
  );
  const hardware =
    device === "cpu" ? `SIMD ${simd}, GEMM ${blas}, threads ${threads}` : cuda.deviceName(device);
  console.log(`Device: ${device} (${hardware})\n`);
}

/**
 * @param {string[]} symbols
 * @param {Corpus} corpus
 * @param {Gpt} model
 */
function printResults(symbols, corpus, model) {
  const loss = heldOutLoss(model, corpus);
  const entropy = bigramEntropy(corpus.tokens, symbols.length);
  console.log(`\nHeld-out loss:  ${loss.toFixed(3)} nats/char`);
  console.log(`Bigram entropy: ${entropy.toFixed(3)} nats/char (the best from one character)`);

  const prompt = [Math.max(0, symbols.indexOf("\n"))];
  const sample = generate(model, prompt, SAMPLE_LENGTH).map((token) => symbols[token]);
  console.log(`\nSample:\n${printable(sample.join(""))}`);
}

/** @param {string[]} args */
function main(args) {
  const { help, file, device, seed, budget } = parseOptions(args);
  if (help) return console.log(USAGE);
  checkDevice(device);
  manualSeed(seed);

  const { symbols, tokens } = tokenize(
    file === undefined ? readPackageSources() : readTextFile(file),
  );
  const { context } = ARCHITECTURE;
  const corpus = new Corpus(tokens, { context, batchSize: BATCH_SIZE, device });
  const dropout = tokens.length < SHORT_TEXT_LENGTH ? SHORT_TEXT_DROPOUT : 0;
  const model = new Gpt({ ...ARCHITECTURE, vocabSize: symbols.length, dropout, device });

  printSetup(file ?? "this package's sources", corpus, model);
  train(model, corpus, budget, progressReporter(process.stdout));
  printResults(symbols, corpus, model);
}

try {
  main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(`Error: ${printable(error.message)}`);
  process.exitCode = 1;
}
