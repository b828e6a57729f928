"use strict";
// The learning-rate schedules, as `LRScheduler` lists them.

const { CosineAnnealingLR, LinearLR, StepLR } = require("./closed-form");
const { LambdaLR } = require("./eager-schedule");
const { OneCycleLR } = require("./one-cycle");
const { ReduceLROnPlateau } = require("./plateau");
const { SequentialLR } = require("./sequential");

module.exports = {
  StepLR,
  LinearLR,
  CosineAnnealingLR,
  SequentialLR,
  LambdaLR,
  OneCycleLR,
  ReduceLROnPlateau,
};
