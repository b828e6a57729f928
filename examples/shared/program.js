"use strict";
// What every example that takes a command line needs: options, and errors in one line.

const { parseArgs } = require("node:util");
const { Tensor } = require("catniff-native");

/** Control characters other than tab and line feed, and the marks that reorder a line. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;
const REPLACEMENT = "\ufffd";
/** The library's errors that are about the surroundings rather than about the program. */
const EXPECTED_CODES = ["ERR_CATNIFF_FILE", "ERR_CATNIFF_DISTRIBUTED"];
const MAX_SEED = 2 ** 32 - 1;

/** A mistake in the arguments or the input, reported in one line with no stack trace. */
class UsageError extends Error {}

/**
 * Makes text safe for a terminal, which would obey any escape sequence in it.
 * @param {string} text
 */
function printable(text) {
  return text.replace(UNPRINTABLE, REPLACEMENT);
}

/**
 * @template T
 * @typedef {(text: string, flag: string) => T} Parser
 */

/**
 * @param {string} expected what `isValid` accepts, in words
 * @param {(value: number) => boolean} isValid
 * @returns {Parser<number>}
 */
function numberParser(expected, isValid) {
  return (text, flag) => {
    const value = text.trim() === "" ? NaN : Number(text);
    if (!isValid(value)) throw new UsageError(`${flag} must be ${expected}, not "${text}"`);
    return value;
  };
}

/**
 * @param {number} least
 * @param {number} most
 */
function wholeNumber(least, most) {
  return numberParser(
    `a whole number from ${least} to ${most}`,
    (value) => Number.isInteger(value) && value >= least && value <= most,
  );
}

const parsers = {
  /** @type {Parser<string>} */
  text(text, flag) {
    if (text === "") throw new UsageError(`${flag} must not be empty`);
    return text;
  },
  positive: numberParser("a positive number", (value) => Number.isFinite(value) && value > 0),
  count: numberParser(
    "a positive whole number",
    (value) => Number.isSafeInteger(value) && value > 0,
  ),
  seed: wholeNumber(0, MAX_SEED),
  wholeNumber,
};

/**
 * Reads `--help`, and a flag with a value for each parser. Those that are not given are left out.
 * The parser `Boolean` stands for a switch, which takes no value.
 * @template {Record<string, Parser<unknown>>} Flags
 * @param {string[]} args the command line after the script's name
 * @param {Flags} flags
 * @returns {{ help?: true } & { [Name in keyof Flags]?: ReturnType<Flags[Name]> }}
 */
function parseFlags(args, flags) {
  /** @type {NonNullable<import("node:util").ParseArgsConfig["options"]>} */
  const options = { help: { type: "boolean", short: "h" } };
  for (const [name, parse] of Object.entries(flags))
    options[name] = { type: parse === Boolean ? "boolean" : "string" };
  /** @type {any} */
  let values;
  try {
    ({ values } = parseArgs({ args, options }));
  } catch (error) {
    throw new UsageError(`${/** @type {Error} */ (error).message} (--help lists the options)`);
  }
  for (const [name, parse] of Object.entries(flags)) {
    if (name in values) values[name] = parse(values[name], `--${name}`);
  }
  return values;
}

/** @param {string} device */
function checkDevice(device) {
  try {
    Tensor.zeros([1], { device });
  } catch (error) {
    throw new UsageError(`cannot use device "${device}": ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * Runs a call whose arguments come from the command line, so that a bad value is the user's mistake.
 * @template T
 * @param {() => T | Promise<T>} call
 */
async function onUserInput(call) {
  try {
    return await call();
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    throw code === "ERR_CATNIFF_VALUE" ? new UsageError(message) : error;
  }
}

/** @param {(args: string[]) => Promise<void>} main */
function runProgram(main) {
  // Ctrl-C also ends the reader in `job | tee log`, which must not keep the job from saving.
  process.stdout.on("error", (error) => {
    if (error.code !== "EPIPE") throw error;
  });
  main(process.argv.slice(2)).catch((error) => {
    const isExpected =
      error instanceof UsageError || error.syscall || EXPECTED_CODES.includes(error.code);
    if (!isExpected) throw error;
    console.error(`Error: ${printable(error.message)}`);
    process.exitCode = 1;
  });
}

module.exports = {
  UsageError,
  checkDevice,
  onUserInput,
  parseFlags,
  parsers,
  printable,
  runProgram,
};
