"use strict";
// The commands that code sends to a device. While they are logged, the engine also checks each one
// against its row in commands.def, and fails the op if it writes what that row does not allow.

const fs = require("node:fs");
const path = require("node:path");
const { native } = require("../../lib/engine/native");

const table = fs.readFileSync(path.join(__dirname, "../../src/device/commands.def"), "utf8");
/** The commands that every device takes. */
const SHARED_KINDS = Array.from(table.matchAll(/^COMMAND\((\w+), \w+, (?!CPU_)/gm), (it) => it[1]);

const LINE = /^(\S+) (\S+) (\S+)(.*) ->(.*?)( autocast)? \|(.*)$/;
const shapesIn = (text) => (text.match(/\[.*?\]/g) ?? []).map((shape) => JSON.parse(shape));

/** A MAP's name has its row, as in `MAP:relu`, and a `'` after that for a derivative. */
function commandsOf(run) {
  native.startLog();
  let log;
  try {
    run();
  } finally {
    log = native.stopLog();
  }
  return log
    .split("\n")
    .slice(0, -1)
    .map((line) => {
      const [, name, device, dtype, inputs, outputs, autocast, paths] = LINE.exec(line);
      return {
        name,
        device,
        dtype,
        inputs: shapesIn(inputs),
        outputs: shapesIn(outputs),
        autocast: autocast !== undefined,
        paths: paths.split(" ").slice(1),
      };
    });
}

const namesOf = (run) => commandsOf(run).map(({ name }) => name);

/** Which of their algorithms the CPU's kernels chose; see src/cpu/paths.h. */
const pathsOf = (run) => commandsOf(run).flatMap(({ paths }) => paths);

/** A measure of work that, unlike time, is the same on every machine. */
function elementsWrittenBy(run) {
  const shapes = commandsOf(run).flatMap(({ outputs }) => outputs);
  return shapes.reduce((total, shape) => total + shape.reduce((a, b) => a * b, 1), 0);
}

module.exports = { SHARED_KINDS, commandsOf, elementsWrittenBy, namesOf, pathsOf };
