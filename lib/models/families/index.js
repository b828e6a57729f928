"use strict";

/** @type {Record<string, import("../pretrained").Family>} By a config's `model_type`. */
const FAMILIES = {
  gpt2: require("./gpt2"),
  llama: require("./llama"),
  bert: require("./bert"),
  resnet: require("./resnet"),
};

module.exports = { FAMILIES };
