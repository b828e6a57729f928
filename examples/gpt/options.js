"use strict";

const { parseFlags, parsers } = require("../shared/program");

const DEFAULT_BUDGET = { seconds: 30, steps: Infinity };
const DEFAULT_SEED = 1;

const USAGE = `Usage: npm start -- [options]
   or: npx catniff-native demo [options]

Trains a character-level GPT, then prints its held-out loss and a sample.
Ctrl-C saves a checkpoint, under a new name unless --checkpoint gives one.

  --text FILE        text to learn (default: this package's sources)
  --encoding NAME    that file's encoding, such as utf-16le (default: utf-8)
  --seconds N        stop after N seconds (default: ${DEFAULT_BUDGET.seconds}, or no limit with --steps)
  --steps N          stop after N steps; without --seconds, a seed then repeats its run
  --seed N           seed for the weights, the batches and the sample (default: ${DEFAULT_SEED})
  --device NAME      device to train on (default: cpu)
  --bf16             train under autocast, in bfloat16 where that is faster
  --checkpoint FILE  save to FILE, and resume from it if it exists; the limits count the
                     earlier run too, and default to that run's
  -h, --help         show this help`;

/** @param {string[]} args the command line after the script's name */
function parseOptions(args) {
  const { text, positive, count, seed } = parsers;
  const { seconds, steps, ...flags } = parseFlags(args, {
    text,
    encoding: text,
    seconds: positive,
    steps: count,
    seed,
    device: text,
    bf16: Boolean,
    checkpoint: text,
  });
  const budget =
    seconds || steps ? { seconds: seconds ?? Infinity, steps: steps ?? Infinity } : undefined;
  return { device: "cpu", bf16: false, seed: DEFAULT_SEED, ...flags, budget };
}

module.exports = { DEFAULT_BUDGET, USAGE, parseOptions };
