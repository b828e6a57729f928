"use strict";
// Every record's samples, exported and run. TEST_SEED and TEST_EFFORT work as in test/ops.

const { forAll } = require("../ops/draw");
const { FLOATS } = require("../support/dtypes");
const { Comparisons } = require("./runtime");
const {
  isSizedByValues,
  onFirstRows,
  reasonFor,
  records,
  sampleOf,
  withRows,
} = require("./samples");

/** NumPy has no bfloat16. */
const DTYPES = ["float32", "float32", "float32", "float64", "float16", "int32", "uint8", "int16"];

/** The others are computed in float64. */
const NARROW = ["float32", "float16"];
/** ONNX's attributes, such as a norm's epsilon, are float32. */
const toleranceFor = (dtype) => (dtype === "float64" ? 1e-6 : undefined);

/** ONNX Runtime has no float64 kernel for some ops. It says so when it loads the file. */
function excusing(dtype, label, check) {
  return () => {
    try {
      check();
    } catch (error) {
      if (!NARROW.includes(dtype) && error.message.includes("NOT_IMPLEMENTED")) return;
      throw new Error(`${label}: ${error.message}`, { cause: error });
    }
  };
}

function testRecords(title, { runs, fewest, mayRefuse }, checkOf) {
  describe(title, () => {
    const comparisons = new Comparisons();
    const compare = (_, record) => {
      const checks = [];
      forAll(record.name + title, runs, (draw) => {
        const sample = sampleOf(record, draw, DTYPES);
        if (isSizedByValues(record, sample.args) || sample.args.includes("bfloat16")) return;
        const add = (...args) => comparisons.add(...args, toleranceFor(sample.dtype));
        try {
          const check = checkOf(add, record, sample);
          if (check) checks.push(excusing(sample.dtype, sample.label, check));
        } catch (error) {
          if (error.code !== "ERR_CATNIFF_EXPORT" || !mayRefuse.test(error.message)) throw error;
        }
      });
      expect(checks.length).toBeGreaterThanOrEqual(fewest);
      return checks;
    };
    const exported = records.filter((record) => !reasonFor(record));
    comparisons.testEach(Object.fromEntries(exported.map((it) => [it.name, it])), compare);
  });
}

/** Those of the lists of inputs that `fn` takes. */
function accepted(fn, feeds) {
  return feeds.filter((feed) => {
    try {
      return fn(...feed);
    } catch {
      return false;
    }
  });
}

testRecords(
  "at fixed shapes",
  { runs: 8, fewest: 1, mayRefuse: /no elements/ },
  (add, record, { fn, tensors, dtype }) => {
    const specials = record.special && FLOATS.includes(dtype) ? [tensors(true)] : [];
    const feeds = accepted(fn, [tensors(), tensors(), ...specials]).map((it) => withRows(it, 5));
    return (
      feeds.length > 0 && add(onFirstRows(fn), withRows(accepted(fn, [tensors()])[0], 2), feeds)
    );
  },
);

// Here the first dimension may be one that the op cuts, sums or needs to be fixed.
testRecords(
  "is refused or right if its own first dimensions vary",
  { runs: 4, fewest: 0, mayRefuse: /./ },
  (add, _, { fn, tensors }) => {
    const examples = tensors();
    const batch = examples.find((it) => it.shape.length > 0)?.shape[0];
    if (examples.some((it) => it.shape[0] === 0) || accepted(fn, [examples]).length === 0)
      return null;
    const resized = (rows) => {
      const picks = Array.from({ length: rows }, (_, row) => (row * 7) % batch);
      return tensors().map((it) => (batch && it.shape[0] === batch ? it.index(picks) : it));
    };
    return add(fn, examples, accepted(fn, [1, 4, 6, 20].map(resized)));
  },
);
