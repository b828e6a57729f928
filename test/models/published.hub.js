"use strict";
// Published models compute what they do in transformers. They are downloaded on the first run.

const { fromPretrained, loadTokenizer } = require("../../lib/models");
const { models, tokenizers } = require("../fixtures/models/published.json");
const { replayModel, replayTokenizer } = require("./replay");

test.each(models)("$source", async (recorded) => {
  replayModel(await fromPretrained(recorded.source), recorded, 1e-3);
});

test.each(tokenizers)("the tokenizer of $source", async (recorded) => {
  replayTokenizer(await loadTokenizer(recorded.source), recorded);
});
