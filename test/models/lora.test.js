"use strict";

const { Optim, Tensor, io, nn } = require("../../lib");
const { fromPretrained, loadLora, lora } = require("../../lib/models");
const { failure } = require("../support/errors");
const { folderPerTest } = require("../support/folders");
const { assertClose, valuesOf } = require("../support/values");
const { fixture, variant } = require("./replay");

const inFolder = folderPerTest();
const IDS = [[5, 9, 11, 2]];
const trainable = (model) => model.parameters().filter((it) => it.requiresGrad);
const namesOf = (model) => Object.keys(model.stateDict());

test.each([
  ["gpt2", {}, 4],
  ["llama", {}, 8],
  ["bert", { numLabels: 4 }, 10],
  ["bert-tagger", { numLabels: 4 }, 12],
])("adapters of %s start as nothing, learn alone, and merge", async (name, options, count) => {
  const model = await fromPretrained(fixture(name), options);
  const logits = () => valuesOf(model.forward(IDS).logits);
  const [before, names] = [logits(), namesOf(model)];
  const adapters = lora(model, { rank: 2, dropout: 0.5 });
  expect(logits()).toEqual(before);
  expect(adapters.parameters()).toHaveLength(count);
  expect(trainable(model).map((it) => adapters.parameters().includes(it))).toEqual(
    Array(count).fill(true),
  );
  expect(() => model.savePretrained(inFolder("out"))).toThrow(failure("VALUE", /merge/));

  const optimizer = new Optim.Adam(adapters.parameters(), { lr: 0.05 });
  const losses = [0, 1, 2].map(() => {
    const { loss } = model.forward(IDS, { labels: options.numLabels ? [1] : IDS });
    loss.backward();
    optimizer.step();
    return loss.item();
  });
  expect(losses[2]).toBeLessThan(losses[0]);

  const tuned = logits();
  adapters.merge();
  assertClose("the logits", logits(), tuned, "float32");
  expect(namesOf(model)).toEqual(names);
  expect(trainable(model)).toHaveLength(model.parameters().length);
  expect(() => adapters.merge()).toThrow(failure("VALUE", /merged already/));
});

test("beside a bfloat16 model they are float32", async () => {
  const model = await fromPretrained(fixture("llama"), { dtype: "bfloat16" });
  const adapters = lora(model);
  const { logits, loss } = model.forward(IDS, { labels: IDS });
  loss.backward();
  expect(logits.dtype).toBe("bfloat16");
  expect(adapters.parameters().map((it) => it.grad.dtype)).toEqual(Array(8).fill("float32"));
  adapters.merge();
  expect(model.parameters().every((it) => it.dtype === "bfloat16")).toBe(true);
});

test("any module takes them, on all its linear layers", async () => {
  const make = () => new nn.Sequential([new nn.Linear(3, 4), new nn.ReLU(), new nn.Linear(4, 2)]);
  const [model, twin, x] = [make(), make(), Tensor.randn([5, 3])];
  twin.loadStateDict(model.stateDict());
  const adapters = lora(model, { rank: 1, alpha: 4 });
  for (const factor of adapters.parameters()) nn.init.normal(factor);
  adapters.savePretrained(inFolder("out"));
  expect((await loadLora(twin, inFolder("out"))).options.targets).toEqual(["0", "2"]);
  expect(twin.forward(x).val()).toEqual(model.forward(x).val());
});

test("they are saved with the running statistics that training moved", async () => {
  const [model, twin] = await Promise.all([0, 1].map(() => fromPretrained(fixture("resnet"))));
  const images = Tensor.randn([2, model.config.num_channels, 16, 16]);
  const logits = (it) => valuesOf(it.eval().forward(images).logits);
  const adapters = lora(model.train());
  model.forward(images);
  expect(logits(twin)).not.toEqual(logits(model));
  adapters.savePretrained(inFolder("out"));
  await loadLora(twin, inFolder("out"));
  expect(logits(twin)).toEqual(logits(model));
});

test("they are saved under PEFT's names, and not beside a model", async () => {
  const model = await fromPretrained(variant("bert-classifier", inFolder("model")));
  const adapters = lora(model, { rank: 2 });
  adapters.savePretrained(inFolder("out"));
  const entries = (folder) => io.inspectSafetensors(`${folder}/adapter_model.safetensors`);
  expect(entries(inFolder("out"))).toEqual(entries(fixture("bert-lora")));
  expect(() => adapters.savePretrained(inFolder("model"))).toThrow(failure("FILE", /separate/));
});

test("a refusal leaves the model as it was", async () => {
  const model = await fromPretrained(fixture("gpt2"));
  const names = namesOf(model);
  expect(() => lora(model, { targets: ["q_proj"] })).toThrow(/"q_proj" names no .* "c_attn"/);
  expect(() => lora(model, { targets: ["lm_head"] })).toThrow(/untied/);
  expect(() => lora(model, { alsoTrain: ["ln_9"] })).toThrow(/"ln_9"/);
  expect(() => lora(model, { rank: 0 })).toThrow(failure("VALUE", /rank/));
  for (const [change, message] of [
    [{ r: 3 }, /misshapen/],
    [{ use_dora: true }, /use_dora/],
    [{ alpha_pattern: { c_attn: 1 } }, /alpha_pattern/],
    [{ init_lora_weights: "pissa" }, /init_lora_weights/],
    [{ modules_to_save: ["ln_f"] }, /missing .*ln_f/],
  ]) {
    const folder = variant("gpt2-lora", inFolder("in"), change, "adapter_config.json");
    await expect(loadLora(model, folder)).rejects.toThrow(message);
  }
  await expect(loadLora(model, fixture("bert-lora"))).rejects.toThrow(/names no linear layer/);
  expect(namesOf(model)).toEqual(names);
  expect(trainable(model)).toHaveLength(model.parameters().length);
  lora(model);
  expect(() => lora(model)).toThrow(failure("VALUE", /already has adapters/));
});
