"use strict";

const { parseArgs } = require("node:util");
const { UsageError } = require("./usage-error");

const DEFAULT_SECONDS = 30;
const DEFAULT_SEED = 1;
const MAX_SEED = 2 ** 32 - 1;

const USAGE = `Usage: npm start -- [options]

Trains a character-level GPT, then prints its held-out loss and a sample.

  --text FILE    UTF-8 or UTF-16 text to learn (default: this package's sources)
  --seconds N    stop after N seconds (default: ${DEFAULT_SECONDS}, or no limit with --steps)
  --steps N      stop after N steps; without --seconds, a seed then repeats its run
  --seed N       seed for the weights, the batches and the sample (default: ${DEFAULT_SEED})
  --device NAME  device to train on (default: cpu)
  -h, --help     show this help`;

/** @param {string[]} args */
function parseFlags(args) {
  try {
    return parseArgs({
      args,
      options: {
        text: { type: "string" },
        seconds: { type: "string" },
        steps: { type: "string" },
        seed: { type: "string" },
        device: { type: "string" },
        help: { type: "boolean", short: "h" },
      },
    }).values;
  } catch (error) {
    throw new UsageError(`${/** @type {Error} */ (error).message} (--help lists the options)`);
  }
}

/**
 * @param {string} flag
 * @param {string | undefined} text
 * @param {string} expected what `isValid` accepts, in words
 * @param {(value: number) => boolean} isValid
 */
function parseNumber(flag, text, expected, isValid) {
  if (text === undefined) return undefined;
  const value = text.trim() === "" ? NaN : Number(text);
  if (!isValid(value)) throw new UsageError(`${flag} must be ${expected}, not "${text}"`);
  return value;
}

/** @param {string[]} args the command line after the script's name */
function parseOptions(args) {
  const flags = parseFlags(args);
  const seconds = parseNumber(
    "--seconds",
    flags.seconds,
    "a positive number",
    (value) => Number.isFinite(value) && value > 0,
  );
  const steps = parseNumber(
    "--steps",
    flags.steps,
    "a positive whole number",
    (value) => Number.isSafeInteger(value) && value > 0,
  );
  const seed = parseNumber(
    "--seed",
    flags.seed,
    `a whole number from 0 to ${MAX_SEED}`,
    (value) => Number.isInteger(value) && value >= 0 && value <= MAX_SEED,
  );
  return {
    help: flags.help ?? false,
    file: flags.text,
    device: flags.device ?? "cpu",
    seed: seed ?? DEFAULT_SEED,
    budget: {
      seconds: seconds ?? (steps === undefined ? DEFAULT_SECONDS : Infinity),
      steps: steps ?? Infinity,
    },
  };
}

module.exports = { USAGE, parseOptions };
