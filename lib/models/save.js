"use strict";
// savePretrained: a folder that transformers and fromPretrained both open.

const path = require("node:path");

const { io } = require("..");
const { failure } = require("../engine/errors");
const { writeTogether } = require("../io/atomic");
const { FAMILIES } = require("./families");
const { jsonBytes, outputFolder, writeFiles } = require("./files");
const { Adapted } = require("./lora-layer");
const { namesByTensor } = require("./weights");

const OP = "savePretrained";

/**
 * @param {import("./pretrained").Pretrained} model
 * @param {unknown} folder
 */
function savePretrained(model, folder) {
  if (model.modules().some((it) => it instanceof Adapted)) {
    const advice = "Call adapters.merge() first, or adapters.savePretrained() to save them alone.";
    throw failure("VALUE", OP, `the model has adapters. ${advice}`);
  }
  const state = model.stateDict();
  for (const [, ...ties] of namesByTensor(model).values())
    for (const tie of ties) delete state[tie];
  const classes = Object.entries(FAMILIES[model.config.model_type].architectures);
  const architectures = classes.filter(([, it]) => model instanceof it).map(([name]) => name);
  const { dtype } = model.parameters()[0];
  // transformers renamed torch_dtype in version 4.56.
  const config = { ...model.config, architectures, dtype, torch_dtype: dtype };
  const generates = Object.keys(model.generationConfig).length > 0;

  const target = outputFolder(OP, folder, "adapter_config.json");
  writeTogether(() => {
    io.saveSafetensors(path.join(target, "model.safetensors"), state, { format: "pt" });
    for (const view of Object.values(state)) view.dispose();
    writeFiles(OP, target, {
      ...model.companions,
      ...(generates && { "generation_config.json": jsonBytes(model.generationConfig) }),
      "config.json": jsonBytes(config),
    });
  });
}

module.exports = { savePretrained };
