"use strict";
// Reaches every command once or twice, in one process, for a checker that slows kernels a
// hundredfold.

const { cuda } = require("catniff-native");
const { compareDevices } = require("../compare");
const { gptTrainer } = require("../gpt");
const { dtypesOf, groups } = require("../samples");

for (const { commands, samples } of groups) {
  console.log(commands.join(", "));
  const dtypes = dtypesOf(samples[0]).filter((dtype) => ["float32", "bfloat16"].includes(dtype));
  for (const dtype of dtypes) compareDevices(samples[0], dtype);
}
const step = gptTrainer("cuda");
console.log("A small GPT's losses:", step().val(), step().val());
cuda.synchronize();
