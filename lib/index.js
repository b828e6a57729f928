"use strict";

const { cuda } = require("./cuda");
const { TypedArray, dtypeHiearchy } = require("./dtype");
const { MultiheadAttention } = require("./nn/attention");
const { Conv2d, Embedding, Linear, Sequential } = require("./nn/basic");
const { BatchNorm, GroupNorm, InstanceNorm, LayerNorm, RMSNorm } = require("./nn/norm");
const { GRUCell, LSTMCell, RNNCell } = require("./nn/recurrent");
const { state } = require("./nn/state");
const { Adam, AdamW, BaseOptimizer, SGD } = require("./optim");
const { CosineAnnealingLR, LinearLR, SequentialLR, StepLR } = require("./optim/schedulers");
const { profile } = require("./profile");
const { manualSeed } = require("./random");
const { getNumThreads, info, memoryStats, setNumThreads } = require("./system");
const { Tensor } = require("./tensor");
const { tidy } = require("./tidy");

const nn = {
  Linear,
  Sequential,
  RNNCell,
  GRUCell,
  LSTMCell,
  Conv2d,
  BatchNorm,
  InstanceNorm,
  GroupNorm,
  LayerNorm,
  RMSNorm,
  Embedding,
  MultiheadAttention,
  state,
};
const Optim = { BaseOptimizer, SGD, Adam, AdamW };
const LRScheduler = { StepLR, LinearLR, CosineAnnealingLR, SequentialLR };

// Node finds the names for `import { ... }` by reading this literal, so it must stay a plain list.
/** @type {typeof import("./types")} */
module.exports = {
  Tensor,
  nn,
  Optim,
  LRScheduler,
  TypedArray,
  dtypeHiearchy,
  Linear,
  Sequential,
  RNNCell,
  GRUCell,
  LSTMCell,
  Conv2d,
  BatchNorm,
  InstanceNorm,
  GroupNorm,
  LayerNorm,
  RMSNorm,
  Embedding,
  MultiheadAttention,
  BaseOptimizer,
  SGD,
  Adam,
  AdamW,
  StepLR,
  LinearLR,
  CosineAnnealingLR,
  SequentialLR,
  cuda,
  getNumThreads,
  info,
  manualSeed,
  memoryStats,
  profile,
  setNumThreads,
  tidy,
};
