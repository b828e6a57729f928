"use strict";

const { fromPretrained, loadLora } = require("../../lib/models");
const { models } = require("../fixtures/models/tiny.json");
const { fixture, replayModel } = require("../models/replay");

const cases = models.filter((it) => it.adapters || it.source === "llama-classifier");

test.each(cases)("matches transformers: $source", async (recorded) => {
  const model = await fromPretrained(fixture(recorded.source), { device: "cuda" });
  if (recorded.adapters) await loadLora(model, fixture(recorded.adapters));
  expect(model.parameters().every((it) => it.device.startsWith("cuda"))).toBe(true);
  replayModel(model, recorded, 1e-3);
});
