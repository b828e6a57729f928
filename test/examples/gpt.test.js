"use strict";

const fs = require("node:fs");
const { Optim, Tensor, manualSeed, nn } = require("catniff-native");
const { seedWeights, seededIntegers } = require("../../bench/catniff/seeded");
const { bigramEntropy } = require("../../examples/gpt/bigram");
const { Corpus } = require("../../examples/gpt/corpus");
const { crossEntropy } = require("../../examples/gpt/cross-entropy");
const { Gpt } = require("../../examples/gpt/model");
const { readTextFile } = require("../../examples/gpt/text");
const { tokenize } = require("../../examples/gpt/tokenizer");
const { printable } = require("../../examples/shared/program");
const { Progress } = require("../../examples/shared/progress");
const curve = require("../fixtures/gpt-curve.json");
const { sharedFolder } = require("../support/folders");

describe("the model", () => {
  // scripts/record-gpt-curve.py records the curve.
  test("follows PyTorch's loss curve from the same weights", () => {
    const model = new Gpt(curve.model);
    seedWeights(model);
    const optimizer = new Optim.AdamW(nn.state.getParameters(model), curve.optimizer);
    const shape = [curve.batchSize, curve.model.context];

    expect(curve.losses).toHaveLength(20);
    curve.losses.forEach((expected, step) => {
      const [tokens, targets] = ["tokens", "targets"].map((name) =>
        seededIntegers(`${name}.${step % curve.batches}`, shape, curve.model.vocabSize),
      );
      const loss = model.loss(tokens, targets);
      loss.backward();
      optimizer.step();
      optimizer.zeroGrad();
      expect({ step, loss: loss.val() }).toEqual({ step, loss: expect.closeTo(expected, 4) });
    });
  });

  test("cannot see later tokens", () => {
    const model = new Gpt(curve.model);
    const logitsFor = (tokens) => model.forward(new Tensor([tokens], { dtype: "int32" })).val()[0];
    const before = logitsFor([1, 2, 3]);
    const after = logitsFor([1, 2, 4]);
    expect(after.slice(0, 2)).toEqual(before.slice(0, 2));
    expect(after[2]).not.toEqual(before[2]);
  });

  test("cross-entropy averages the targets' negative log-probabilities", () => {
    const logits = new Tensor([1, 3, 4, 1], { shape: [2, 2] }).log();
    const loss = crossEntropy(logits, new Tensor([1, 0], { dtype: "int32" }));
    expect(loss.val()).toBeCloseTo(-(Math.log(3 / 4) + Math.log(4 / 5)) / 2, 6);
  });
});

describe("reading text", () => {
  const TEXT = "caf\u00e9 \u{1f408}\nsecond line\n";
  const inFolder = sharedFolder();

  function read(bytes, encoding) {
    const file = inFolder("input.txt");
    fs.writeFileSync(file, bytes);
    return readTextFile(file, encoding);
  }

  test.each([
    ["UTF-8", Buffer.from(TEXT), undefined],
    ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${TEXT}`), undefined],
    ["UTF-16LE", Buffer.from(`\ufeff${TEXT}`, "utf16le"), undefined],
    ["UTF-16BE", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16(), undefined],
    ["CRLF line endings", Buffer.from(TEXT.replaceAll("\n", "\r\n")), undefined],
  ])("decodes %s", (_, bytes, encoding) => {
    expect(read(bytes, encoding)).toBe(TEXT);
  });

  test("decodes the quotes of windows-1252", () => {
    expect(read(Buffer.of(0x93, 0xe9, 0x94), "windows-1252")).toBe("\u201c\u00e9\u201d");
  });

  test.each([
    ["Latin-1", Buffer.from("caf\u00e9 au lait", "latin1"), undefined],
    ["a character that is cut short", Buffer.from("caf\u00e9").subarray(0, -1), undefined],
    ["an unknown encoding", Buffer.from(TEXT), "morse"],
  ])("refuses %s, and names the option", (_, bytes, encoding) => {
    expect(() => read(bytes, encoding)).toThrow(/input\.txt.*--encoding/);
  });

  test("replaces only what a terminal would act on", () => {
    expect(printable("\x1b\x07\x7f\x9b\r\u202e")).toBe("\ufffd".repeat(6));
    expect(printable(`\t${TEXT}`)).toBe(`\t${TEXT}`);
  });
});

describe("tokens", () => {
  test("an astral code point is one token", () => {
    const { symbols, tokens } = tokenize("a\u{1f408}\u{1f408}");
    expect(symbols).toEqual(["\u{1f408}", "a"]);
    expect([...tokens]).toEqual([1, 0, 0]);
  });

  test("the rarest symbols of a huge alphabet share a token", () => {
    const alphabet = Array.from({ length: 5000 }, (_, i) => String.fromCodePoint(0x4e00 + i));
    const { symbols, tokens } = tokenize(`${alphabet.join("")}zz`);
    expect(symbols).toHaveLength(4096);
    expect([0, 4999, 5000].map((i) => symbols[tokens[i]])).toEqual([alphabet[0], "\ufffd", "z"]);
  });

  test.each([
    ["abcabcabc", 0],
    ["aabbaabba", Math.LN2],
    ["abaca", Math.LN2 / 2],
  ])("the bigram entropy of %s is %d", (text, expected) => {
    const { symbols, tokens } = tokenize(text);
    expect(bigramEntropy(tokens, symbols.length)).toBeCloseTo(expected, 12);
  });
});

describe("the corpus", () => {
  // Each token is its own position, so a batch shows where it came from.
  const positions = Uint16Array.from({ length: 255 }, (_, i) => i);
  const corpus = new Corpus(positions, { context: 4, batchSize: 2, device: "cpu" });
  const positionsIn = (batch) => [batch.inputs.val(), batch.targets.val()].flat(2);

  test("holds out windows from all along the text", () => {
    const rows = [...corpus.heldOutBatches()].flatMap(({ inputs }) => inputs.val());
    expect(rows.map((row) => row[0])).toEqual([0, 51, 102, 153, 204]);
  });

  test("targets are the inputs' successors", () => {
    const { inputs, targets } = corpus.trainingBatch();
    expect(inputs.shape).toEqual([2, 4]);
    expect(targets.val()).toEqual(inputs.add(1).val());
  });

  test("ranks share out the batch that one larger rank would draw", () => {
    const rowsOf = (source, place) => (manualSeed(1), source.trainingBatch(place).inputs.val());
    const shares = [0, 1, 2].flatMap((rank) => rowsOf(corpus, { rank, worldSize: 3 }));
    expect(shares).toEqual(rowsOf(new Corpus(positions, { ...corpus.config, batchSize: 6 })));
  });

  test("trains on exactly the positions that are not held out", () => {
    manualSeed(1);
    const heldOut = new Set([...corpus.heldOutBatches()].flatMap(positionsIn));
    const trained = Array.from({ length: 2000 }, () => corpus.trainingBatch()).flatMap(positionsIn);
    expect(new Set(trained)).toEqual(new Set(positions.filter((i) => !heldOut.has(i))));
  });
});

describe("progress", () => {
  const STATUSES = [
    { step: 1, loss: 4, seconds: 0.5, done: 0.1 },
    { step: 2, loss: 3, seconds: 0.6, done: 0.5 },
    { step: 3, loss: 2, seconds: 0.6, done: 1 },
  ];
  const [FIRST, LAST] = ["step 1, loss 4    5 s left", "step 3, loss 2.5    0 s left"];

  function written(output) {
    let text = "";
    const progress = new Progress(
      { ...output, write: (more) => (text += more) },
      ({ step }, loss) => `step ${step}, loss ${loss}`,
    );
    for (const status of STATUSES) progress.update(status);
    progress.endLine();
    return text;
  }

  afterEach(() => jest.restoreAllMocks());

  test("appends lines to a log, averaging the steps that it skips", () => {
    expect(written({})).toBe(`${FIRST}\n${LAST}\n`);
  });

  test("redraws a bar on a terminal, within its width", () => {
    jest.replaceProperty(process, "env", { TERM: "xterm" });
    expect(written({ isTTY: true, columns: 80 })).toBe(
      `\r[#---------------]  10%  ${FIRST}\x1b[K\r[################] 100%  ${LAST}\x1b[K\n`,
    );
    expect(written({ isTTY: true, columns: 5 })).toBe("\r[#--\x1b[K\r[###\x1b[K\n");
  });
});
