"use strict";
// However a process ends, with the pool's threads started, it has the right status and no last words.

const { runNode } = require("../support/child");
const { isWindows } = require("../support/systems");

const PRELUDE = `
  const { Tensor, tidy } = require("catniff-native");
  const { start } = require("./test/runtime/worker");
  const x = Tensor.rand([300, 300], { requiresGrad: true });
  const y = x.mm(x);
  const inBackward = (gradFn) => tidy(() => Object.assign(y, { gradFn }).sum().backward());
  const terminate = () => process.kill(process.pid, "SIGTERM");
  const terminateSoon = () =>
    require("node:child_process").spawn("sh", ["-c", "sleep 0.1; kill $PPID"], { stdio: "ignore" });
`;

const run = (script) => runNode(["-e", PRELUDE + script], { CATNIFF_NUM_THREADS: "3" });

const EXITS = [
  ["its end", "", 0],
  ["its end, with an exit code", "process.exitCode = 5", 5],
  ["its end, with ops in an exit handler", 'process.on("exit", () => x.mm(x).backward())', 0],
  ["process.exit()", "process.exit(3)", 3],
  ["process.exit() in a gradFn", "inBackward(() => process.exit(4))", 4],
];
// Windows has no SIGTERM.
const TERMINATIONS = [
  ["SIGTERM in an op", "terminateSoon(); for (;;) x.mm(x)", "SIGTERM"],
  ["SIGTERM in a worker's op", 'start("multiplyForever").then(terminate)', "SIGTERM"],
  [
    "SIGTERM with a handler",
    'process.on("SIGTERM", () => process.exit(6)); setInterval(() => x.mm(x)); terminateSoon()',
    6,
  ],
];

test.each(isWindows ? EXITS : [...EXITS, ...TERMINATIONS])("%s", (_, script, expected) => {
  const { status, signal, stderr } = run(script);
  expect([signal ?? status, stderr]).toEqual([expected, ""]);
});

test.each([
  ["an op", "x.add([1, 2])"],
  ["a gradFn", "inBackward(() => x.add([1, 2]))"],
  ["a promise, while a worker is busy", 'start("multiplyForever").then(() => x.add([1, 2]))'],
])("an uncaught error in %s", (_, script) => {
  const { status, stderr } = run(script);
  expect([status, stderr]).toEqual([1, expect.stringContaining("ERR_CATNIFF_SHAPE")]);
});
