"use strict";

const { autograd } = require("./autograd");
const { autocast } = require("./autograd/autocast");
const { detectAnomaly, noGrad } = require("./autograd/tracking");
const { data } = require("./data");
const { TypedArray, dtypeHiearchy } = require("./engine/dtype");
const { io } = require("./io");
const { linalg } = require("./linalg");
const { nn } = require("./nn");
const Optim = require("./optim");
const { clipGradNorm, clipGradValue } = require("./optim/clip");
const LRScheduler = require("./optim/schedulers");
const { compile } = require("./runtime/compile");
const { cuda } = require("./runtime/cuda");
const { profile } = require("./runtime/profile");
const { manualSeed } = require("./runtime/random");
const { getNumThreads, info, memoryStats, setNumThreads } = require("./runtime/system");
const { tidy } = require("./runtime/tidy");
const { Tensor } = require("./tensor");

const { Module, Identity, Upsample } = nn;
const { Linear, Sequential, Embedding, MultiheadAttention, Dropout, Flatten } = nn;
const { RNNCell, GRUCell, LSTMCell, LSTM, GRU } = nn;
const { Conv1d, Conv2d, ConvTranspose2d, MaxPool2d, AvgPool2d, AdaptiveAvgPool2d } = nn;
const { BatchNorm, InstanceNorm, GroupNorm, LayerNorm, RMSNorm } = nn;
const { ReLU, ReLU6, LeakyReLU, PReLU, ELU, CELU, SELU, GELU, SiLU, Mish, Sigmoid } = nn;
const { Tanh, Softplus, Softsign, Hardtanh, Hardsigmoid, Hardswish, Softmax, LogSoftmax } = nn;
const { BaseOptimizer, SGD, Adam, AdamW, RMSprop, Adagrad, EMA } = Optim;
const { StepLR, LinearLR, CosineAnnealingLR, SequentialLR } = LRScheduler;
const { LambdaLR, OneCycleLR, ReduceLROnPlateau } = LRScheduler;

// Node finds the names for `import { ... }` by reading this literal, so it must stay a plain list.
/** @type {typeof import("./types")} */
module.exports = {
  Tensor,
  nn,
  Optim,
  LRScheduler,
  TypedArray,
  dtypeHiearchy,
  Module,
  Linear,
  Sequential,
  RNNCell,
  GRUCell,
  LSTMCell,
  LSTM,
  GRU,
  Conv1d,
  Conv2d,
  ConvTranspose2d,
  MaxPool2d,
  AvgPool2d,
  AdaptiveAvgPool2d,
  Upsample,
  Dropout,
  Flatten,
  BatchNorm,
  InstanceNorm,
  GroupNorm,
  LayerNorm,
  RMSNorm,
  Embedding,
  MultiheadAttention,
  Identity,
  ReLU,
  ReLU6,
  LeakyReLU,
  PReLU,
  ELU,
  CELU,
  SELU,
  GELU,
  SiLU,
  Mish,
  Sigmoid,
  Tanh,
  Softplus,
  Softsign,
  Hardtanh,
  Hardsigmoid,
  Hardswish,
  Softmax,
  LogSoftmax,
  BaseOptimizer,
  SGD,
  Adam,
  AdamW,
  RMSprop,
  Adagrad,
  EMA,
  StepLR,
  LinearLR,
  CosineAnnealingLR,
  SequentialLR,
  LambdaLR,
  OneCycleLR,
  ReduceLROnPlateau,
  autocast,
  autograd,
  clipGradNorm,
  clipGradValue,
  compile,
  cuda,
  data,
  detectAnomaly,
  getNumThreads,
  info,
  io,
  linalg,
  manualSeed,
  memoryStats,
  noGrad,
  profile,
  setNumThreads,
  tidy,
};
