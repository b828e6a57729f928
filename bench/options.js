"use strict";

const { parseArgs } = require("node:util");

const USAGE = `Usage: npm run bench -- [options]

Times training steps and kernels here and in PyTorch, in alternating turns.

  --python PATH  a Python that has PyTorch (default: python3); repeat it for several builds,
                 and each workload meets the fastest, in eager mode or under torch.compile
  --no-compile   leave out torch.compile and our compile, which makes a run much shorter
  --eager-rival  leave out torch.compile only
  --autocast     run the training steps under autocast, against PyTorch's faster precision
  --catniff DIR  also time the original catniff, from its package folder
  --device NAME  "cpu" (default), "cuda" or "cuda:N", for our side and PyTorch
  --threads N    threads for each side (default: this library's default)
  --only REGEX   run the workloads whose name or table title matches
  --seconds N    timing budget for each workload (default: 1.5 to 12, by workload)
  --repeat N     measure each workload N times, and keep the run with the median speedup
  --json FILE    also save the results
  -h, --help     show this help`;

/**
 * @param {string} flag
 * @param {string | undefined} text
 * @param {string} noun
 * @param {(value: number) => boolean} isValid
 */
function parsePositive(flag, text, noun, isValid) {
  if (text === undefined) return undefined;
  const value = Number(text);
  if (value > 0 && isValid(value)) return value;
  throw new Error(`${flag} must be a positive ${noun}, not "${text}"`);
}

/** @param {string[]} args the command line after the script's name */
function parseOptions(args) {
  const { values } = parseArgs({
    args,
    options: {
      python: { type: "string", multiple: true },
      "no-compile": { type: "boolean" },
      "eager-rival": { type: "boolean" },
      autocast: { type: "boolean" },
      catniff: { type: "string" },
      device: { type: "string" },
      threads: { type: "string" },
      only: { type: "string" },
      seconds: { type: "string" },
      repeat: { type: "string" },
      json: { type: "string" },
      help: { type: "boolean", short: "h" },
    },
  });
  const device = values.device ?? "cpu";
  if (!/^(cpu|cuda(:\d+)?)$/.test(device))
    throw new Error(`--device must be cpu, cuda or cuda:N, not "${device}"`);
  if (device !== "cpu" && values.catniff) throw new Error("--catniff cannot be used with a GPU");
  if (values.autocast && values.catniff) throw new Error("catniff has no --autocast");
  return {
    device,
    help: values.help ?? false,
    pythons: [...new Set(values.python ?? ["python3"])],
    compile: !values["no-compile"],
    compileRival: !values["no-compile"] && !values["eager-rival"],
    autocast: values.autocast ?? false,
    catniff: values.catniff,
    threads: parsePositive("--threads", values.threads, "whole number", Number.isInteger),
    only: new RegExp(values.only ?? "", "i"),
    seconds: parsePositive("--seconds", values.seconds, "number", Number.isFinite),
    repeat: parsePositive("--repeat", values.repeat, "whole number", Number.isInteger) ?? 1,
    json: values.json,
  };
}

module.exports = { USAGE, parseOptions };
