"use strict";

const activations = require("./activations");
const { MultiheadAttention } = require("./attention");
const { Dropout, Embedding, Flatten, Identity, Linear, Sequential } = require("./basic");
const { Conv1d, Conv2d, ConvTranspose2d } = require("./conv");
const { init } = require("./init");
const { Module } = require("./module");
const { BatchNorm, GroupNorm, InstanceNorm, LayerNorm, RMSNorm } = require("./norm");
const { AdaptiveAvgPool2d, AvgPool2d, MaxPool2d, Upsample } = require("./pooling");
const { GRUCell, LSTMCell, RNNCell } = require("./recurrent");
const { GRU, LSTM } = require("./sequence");
const { state } = require("./state");

const nn = {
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
  ...activations,
  init,
  state,
};

module.exports = { nn };
