"use strict";
// Compares exported files with ONNX Runtime. ONNX_PYTHON names a Python that has requirements.txt.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const path = require("node:path");

const { Tensor, noGrad } = require("../../lib");
const { exportOnnx } = require("../../lib/onnx");
const { sharedFolder } = require("../support/folders");
const { assertClose } = require("../support/values");

const PYTHON = process.env.ONNX_PYTHON ?? "python3";

const elementsOf = (tensor) => tensor.cast("float64").toTypedArray();

function pack(tensor) {
  return { shape: tensor.shape, data: Buffer.from(elementsOf(tensor).buffer).toString("base64") };
}

function tensorsIn(result) {
  return result instanceof Tensor ? [result] : Object.values(result ?? {}).flatMap(tensorsIn);
}

/** Gathers files, so that one Python process runs them all. Make it in a `describe` or at the top. */
class Comparisons {
  #inFolder = sharedFolder();
  #cases = [];
  #results;

  newPath() {
    return this.#inFolder(`${this.#cases.length}.onnx`);
  }

  /**
   * Exports `fn`. Each of `feeds` is a list of inputs to try it on.
   * @returns {() => void} Throws if the file is invalid, or gives other results than `fn`.
   */
  add(fn, examples, feeds, tolerance) {
    const file = this.newPath();
    exportOnnx(file, fn, examples);
    const position = this.#cases.push({ path: file, feeds: feeds.map((it) => it.map(pack)) }) - 1;
    const wanted = feeds.map((feed) =>
      tensorsIn(noGrad(() => fn(...feed.map((it) => it.clone())))),
    );
    return () => {
      const { outputs, error } = this.#run()[position];
      if (error) throw new Error(error);
      for (const [run, tensors] of wanted.entries()) {
        const layouts = (list) => list.map(({ dtype, shape }) => `${dtype} [${shape}]`).join();
        assert.equal(layouts(outputs[run]), layouts(tensors));
        for (const [i, tensor] of tensors.entries()) {
          const { buffer } = Uint8Array.from(Buffer.from(outputs[run][i].data, "base64"));
          const what = `Output ${i} of feed ${run}`;
          assertClose(what, new Float64Array(buffer), elementsOf(tensor), tensor.dtype, tolerance);
        }
      }
    };
  }

  #run() {
    const options = { input: JSON.stringify(this.#cases), maxBuffer: 2 ** 30 };
    this.#results ??= JSON.parse(execFileSync(PYTHON, [path.join(__dirname, "run.py")], options));
    return this.#results;
  }

  /** A test for each row of a table. `compare(name, row)` calls `add`, and returns what that does. */
  testEach(table, compare) {
    const checks = new Map();
    beforeAll(async () => {
      for (const [name, row] of Object.entries(table)) {
        const made = (async () => compare(name, row))();
        await made.catch(() => {});
        checks.set(name, made);
      }
    });
    test.each(Object.keys(table))("%s", async (name) => {
      for (const check of [await checks.get(name)].flat()) check();
    });
  }
}

module.exports = { Comparisons };
