"use strict";
// Small random models compute what they do in transformers and PEFT, before and after saving.

const { compile } = require("../../lib");
const { fromPretrained, loadLora, loadTokenizer } = require("../../lib/models");
const { models, tokenizers } = require("../fixtures/models/tiny.json");
const { folderPerTest } = require("../support/folders");
const { expectOutputs, fixture, replayModel, replayTokenizer, run, variant } = require("./replay");

const TOLERANCE = 5e-5;
const inFolder = folderPerTest();

const cases = models.map((it, i) => [
  `${i}: ${it.adapters ?? it.source} ${JSON.stringify(it.config) ?? ""}`,
  it,
]);

test.each(cases)("model %s", async (_, recorded) => {
  const model = await fromPretrained(variant(recorded.source, inFolder("in"), recorded.config));
  expect(model.modules().filter((it) => it.training)).toEqual([]);
  const adapters = recorded.adapters && (await loadLora(model, fixture(recorded.adapters)));

  (adapters ?? model).savePretrained(inFolder("out"));
  const reopened = await fromPretrained(inFolder(adapters ? "in" : "out"));
  if (adapters) (await loadLora(reopened, inFolder("out"))).merge();
  expectOutputs(reopened, recorded, TOLERANCE);
  expectOutputs({ forward: compile(() => run(reopened, recorded.inputs)) }, recorded, TOLERANCE);

  replayModel(model, recorded, TOLERANCE);
});

test.each(tokenizers)("the tokenizer of $source", async (recorded) => {
  const tokenizer = await loadTokenizer(fixture(recorded.source));
  replayTokenizer(tokenizer, recorded);
  tokenizer.savePretrained(inFolder("out"));
  replayTokenizer(await loadTokenizer(inFolder("out")), recorded);
});
