"use strict";
// What real checkpoints do, and what is refused.

const fs = require("node:fs");
const path = require("node:path");

const { Tensor, io, memoryStats } = require("../../lib");
const { fromPretrained, loadTokenizer } = require("../../lib/models");
const { models } = require("../fixtures/models/tiny.json");
const { failure } = require("../support/errors");
const { folderPerTest } = require("../support/folders");
const { expectOutputs, fixture, images, variant } = require("./replay");

const inFolder = folderPerTest();
const recordOf = (name) => models.find(({ source }) => source === name);
const IDS = [[5, 9, 11]];

/** Loads a copy of a fixture whose entries have been edited. */
function loadEdited(name, edit, config, options) {
  const file = path.join(variant(name, inFolder(name), config), "model.safetensors");
  io.saveSafetensors(file, edit(io.loadSafetensors(file)));
  return fromPretrained(inFolder(name), options);
}

const renamed = (rename) => (weights) =>
  Object.fromEntries(Object.entries(weights).map(([name, it]) => [rename(name), it]));
const adding = (more) => (weights) => ({ ...weights, ...more(weights) });
const without = (pattern) => (weights) =>
  Object.fromEntries(Object.entries(weights).filter(([name]) => !pattern.test(name)));
const legacy = (name) =>
  name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
const WTE = "transformer.wte.weight";

test.each(
  [
    ["no prefix", "gpt2", renamed((it) => it.replace("transformer.", ""))],
    ["a causal mask", "gpt2", adding(() => ({ "h.0.attn.bias": Tensor.ones([1, 1, 4, 4]) }))],
    ["both tied weights", "gpt2", adding((it) => ({ "lm_head.weight": it[WTE] }))],
    ["only the other tied weight", "gpt2", renamed((it) => it.replace(WTE, "lm_head.weight"))],
    ["no architecture", "resnet", (it) => it, { architectures: null }],
    ["gamma and beta", "bert", renamed(legacy)],
    [
      "a pretraining head",
      "bert",
      (it) => ({
        ...renamed((name) => `bert.${name}`)(it),
        "cls.predictions.bias": Tensor.ones([26]),
      }),
      { architectures: ["BertForMaskedLM"] },
    ],
  ].map(([what, name, edit, config]) => ({ what, name, edit, config })),
)("a checkpoint with $what loads", async ({ name, edit, config }) => {
  expectOutputs(await loadEdited(name, edit, config), recordOf(name), 5e-5);
});

test.each([
  [/missing from the file: "transformer.h.1.ln_2.bias"/, without(/1.ln_2.bias/), {}],
  [/missing from the file: "lm_head.weight"/, (it) => it, { tie_word_embeddings: false }],
  [/extra in the file: "transformer.h.1/, (it) => it, { n_layer: 1 }],
  [/wpe.weight" is \[64, 8\] in the file, but \[9, 8\]/, (it) => it, { n_positions: 9 }],
  [/but they differ/, adding((it) => ({ "lm_head.weight": it[WTE].neg() })), {}],
  [/is int8, not a float/, adding((it) => ({ [WTE]: it[WTE].cast("int8") })), {}],
])("weights are refused with %s", async (message, edit, config) => {
  await expect(loadEdited("gpt2", edit, config)).rejects.toEqual(failure("FILE", message));
});

test.each([
  ["gpt2", { model_type: "t5" }, /model_type in config.json must be .* not "t5"/],
  ["gpt2", { model_type: "constructor" }, /model_type/],
  ["gpt2", { architectures: ["GPT2DoubleHeadsModel"] }, /not "GPT2DoubleHeadsModel"/],
  ["gpt2", { add_cross_attention: true }, /add_cross_attention to true, which is not implemented/],
  ["gpt2", { activation_function: "mish" }, /activation_function/],
  ["gpt2", { n_head: 3 }, /n_head to 3, which does not divide 8/],
  ["gpt2", { n_layer: 1e9 }, /limit of 1024 layers/],
  ["llama", { quantization_config: { bits: 4 } }, /quantization_config/],
  ["llama", { rope_scaling: { rope_type: "longrope" } }, /not "longrope"/],
  ["llama", { partial_rotary_factor: 0.5 }, /partial_rotary_factor/],
  ["bert", { position_embedding_type: "relative_key" }, /position_embedding_type/],
  ["gpt2", { is_causal: false }, /is_causal/],
  ["llama", { is_causal: false }, /is_causal/],
  ["bert", { is_decoder: true }, /is_decoder/],
  ["resnet", { layer_type: "wide" }, /layer_type/],
])("%s with %j is refused", async (name, config, message) => {
  const load = fromPretrained(variant(name, inFolder(name), config));
  await expect(load).rejects.toEqual(failure("VALUE", message));
});

test("a PyTorch file loads, with its tied weights as one", async () => {
  const model = await fromPretrained(fixture("llama-pickled"));
  expectOutputs(model, recordOf("llama"), 5e-5);
  expect(model.lm_head.weight).toBe(model.model.embed_tokens.weight);
});

test.each(["gpt2", "llama", "bert", "resnet"])(
  "%s runs and is saved in other dtypes",
  async (name) => {
    for (const [dtype, tolerance] of Object.entries({
      bfloat16: 0.2,
      float16: 0.03,
      float64: 5e-5,
    })) {
      const model = await fromPretrained(fixture(name), { dtype });
      expect(new Set(model.parameters().map((it) => it.dtype))).toEqual(new Set([dtype]));
      model.savePretrained(inFolder(dtype));
      expectOutputs(await fromPretrained(inFolder(dtype), { dtype }), recordOf(name), tolerance);
    }
  },
);

test("a model takes no memory before its weights are read", () => {
  const { GPT2LMHeadModel } = require("../../lib/models/families/gpt2").architectures;
  const before = memoryStats().liveBytes;
  const model = new GPT2LMHeadModel({});
  expect(model.parameters().reduce((sum, it) => sum + it.numel, 0)).toBe(124_439_808);
  expect(memoryStats().liveBytes - before).toBeLessThan(1e6);
});

describe("numLabels", () => {
  test.each(["gpt2", "llama-untied", "bert", "bert-tagger", "bert-classifier", "resnet"])(
    "gives %s a head, which is kept when it is saved",
    async (name) => {
      const input = name === "resnet" ? images([1, 3, 16, 16]) : IDS;
      const model = await fromPretrained(fixture(name), { numLabels: 5 });
      const { logits } = model.forward(input);
      expect(logits.shape).toEqual([1, 5]);
      expect(logits.std().item()).toBeGreaterThan(0);
      model.savePretrained(inFolder("out"));
      for (const options of [{}, { numLabels: 5 }]) {
        const reopened = await fromPretrained(inFolder("out"), options);
        expect(reopened.forward(input).logits.val()).toEqual(logits.val());
      }
    },
  );

  test("excuses no weight of the body", async () => {
    const load = loadEdited("bert", without(/pooler.dense.bias/), {}, { numLabels: 2 });
    await expect(load).rejects.toEqual(failure("FILE", /missing .*pooler.dense.bias/));
  });
});

test("a saved model has its tokenizer and its end tokens, and a tied weight once", async () => {
  (await fromPretrained(fixture("gpt2"))).savePretrained(inFolder("out"));
  expect(fs.readdirSync(inFolder("out"))).toEqual(fs.readdirSync(fixture("gpt2")));
  const entriesIn = (folder) => io.inspectSafetensors(path.join(folder, "model.safetensors"));
  expect(entriesIn(inFolder("out"))).toEqual(entriesIn(fixture("gpt2")));
});

test.each(["fsyncSync", "renameSync"])(
  "a save whose last %s fails leaves every file of the folder as it was",
  async (call) => {
    const out = inFolder("out");
    const contents = () =>
      fs.readdirSync(out).map((it) => [it, fs.readFileSync(path.join(out, it), "hex")]);
    (await fromPretrained(fixture("bert"))).savePretrained(out);
    const before = contents();
    const other = await fromPretrained(fixture("gpt2"));
    let callsLeft = fs.readdirSync(fixture("gpt2")).length;
    const real = fs[call];
    const mock = jest.spyOn(fs, call).mockImplementation((...args) => {
      if (--callsLeft === 0) throw new Error("refused");
      return real(...args);
    });
    expect(() => other.savePretrained(out)).toThrow(failure("FILE", /config.json": refused/));
    mock.mockRestore();
    expect(contents()).toEqual(before);
    other.savePretrained(out);
    expect(fs.readdirSync(out).filter((it) => it.endsWith(".tmp"))).toEqual([]);
  },
);

test("bad input to a forward pass is an error", async () => {
  const model = await fromPretrained(fixture("bert"));
  expect(() => model.forward([Array(17).fill(1)])).toThrow(failure("SIZE", /17 tokens .* 16/));
  expect(() => model.forward([[1, -100]])).toThrow(failure("INDEX"));
  expect(() => model.forward([[1, 26]])).toThrow(failure("INDEX"));
  expect(() => model.forward([])).toThrow(failure("SHAPE", /at least one token/));
  expect(() => model.forward("text")).toThrow(failure("TYPE", /ids must be a Tensor/));
  expect(() => model.forward(IDS, { attentionMask: [[1]] })).toThrow(failure("SHAPE", /\[1, 3\]/));
  expect(() => model.forward(IDS, { attention_mask: IDS })).toThrow(/use attentionMask/);
  expect(() => model.generate(IDS)).toThrow(failure("TYPE", /no language-model head/));
});

test("a batch of texts is padded on either side", async () => {
  const tokenizer = await loadTokenizer(fixture("bert"));
  const batch = (options) =>
    Object.values(tokenizer.encodeBatch(["the", "is a"], options)).map((it) => it.val().join("|"));
  expect(batch()).toEqual(["2,5,3,0|2,6,7,3", "1,1,1,0|1,1,1,1", "0,0,0,0|0,0,0,0"]);
  expect(batch({ paddingSide: "left", pairs: ["of", "no"] })).toEqual([
    "0,2,5,3,8,3|2,6,7,3,9,3",
    "0,1,1,1,1,1|1,1,1,1,1,1",
    "0,0,0,0,1,1|0,0,0,0,1,1",
  ]);
  expect(tokenizer.decode([])).toBe("");
  expect(() => tokenizer.decode(Tensor.ones([2, 2]))).toThrow(failure("SHAPE", /one sequence/));
  expect(() => tokenizer.encode("a", { maxLength: 1 })).toThrow(failure("VALUE", /no room/));
});
