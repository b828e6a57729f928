"use strict";
// catniff-native/models: published models, their tokenizers, and LoRA.

const { fromPretrained } = require("./load");
const { lora } = require("./lora");
const { loadLora } = require("./peft");
const { loadTokenizer } = require("./tokenizer");

/** @type {typeof import("../types/models")} */
module.exports = { fromPretrained, loadLora, loadTokenizer, lora };
