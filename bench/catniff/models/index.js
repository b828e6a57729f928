"use strict";

// Each model's task, by its workload's `kind`. ../../pytorch/models has a twin of every file here,
// with the same parameter names.

/** @type {Record<string, (config: any) => import("../step").Task>} */
module.exports = {
  bert: require("./bert").bert,
  bottleneckResnet: require("./bottleneck-resnet").bottleneckResnet,
  cnn: require("./cnn").cnn,
  decoding: require("./decoding").decoding,
  gpt: require("./gpt").gpt,
  gpt2: require("./gpt2").gpt2,
  graphNet: require("./graph-net").graphNet,
  llama: require("./llama").llama,
  lstmCell: require("./lstm-cell").lstmCell,
  mlp: require("./mlp").mlp,
  mobilenet: require("./mobilenet").mobilenet,
  neuralField: require("./neural-field").neuralField,
  pinn: require("./pinn").pinn,
  recommender: require("./recommender").recommender,
  recurrent: require("./recurrent").recurrent,
  resnet: require("./resnet").resnet,
  unet: require("./unet").unet,
  xor: require("./xor").xor,
};
