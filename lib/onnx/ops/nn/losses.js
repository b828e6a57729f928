"use strict";
// Losses.

const { computeDtype } = require("../../../engine/dtype");
const { log1p } = require("../math/elementwise");
const { computing, countTo } = require("../rule");

/** @import { Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */

// The engine's cn_loss_reduction.
const [NONE, MEAN, BATCH_MEAN] = [0, 1, 3];
const LOWEST_LOGARITHM = -100;

/** @type {(losses: Value, rank: number, reduction: number) => Value} */
function reduced(losses, rank, reduction) {
  return reduction === NONE
    ? losses
    : losses.reduce(reduction === MEAN ? "Mean" : "Sum", countTo(rank), false);
}

/** @type {(lossOf: (operands: Value[], setting: any) => Value) => Rule} */
function pairwise(lossOf) {
  return (operands, [reduction, setting]) => {
    const [x] = operands;
    const loss = reduced(lossOf(operands, setting), x.rank, reduction);
    return reduction === BATCH_MEAN && x.rank > 0
      ? loss.div(x.size(0).reshape([]).to(x.dtype))
      : loss;
  };
}

/** @type {(losses: Value, weight: Value | null) => Value} */
const weighted = (losses, weight) => (weight ? losses.mul(weight) : losses);

/** @param {Value} x */
const complement = (x) => x.op("Neg").add(1);

/** @type {(fromLogits: boolean) => Rule} */
function classLoss(fromLogits) {
  return ([given, target, classWeights], [reduction, ignored, smoothing = 0], { dtype }) => {
    const [x, weight] = [given, classWeights].map((it) => it?.to(computeDtype(dtype)));
    const [axis, rank] = [x.rank > 1 ? 1 : 0, x.rank - 1];
    const logs = fromLogits ? x.op("LogSoftmax", [], { axis }) : x;
    const costs = weighted(logs, weight?.unsqueeze(...countTo(x.rank - axis).slice(1))).op("Neg");
    /** @param {Value} losses */
    const smoothed = (losses) =>
      smoothing === 0
        ? losses
        : losses.mul(1 - smoothing).add(costs.reduce("Mean", [axis], false).mul(smoothing));
    if (target.rank === x.rank)
      return reduced(
        smoothed(costs.mul(target.to(x.dtype)).reduce("Sum", [axis], false)),
        rank,
        reduction,
      );

    const isIgnored = target.to("int64").eq(ignored);
    const classes = target.to("int64").unless(isIgnored, 0);
    const picked = costs.op("GatherElements", [classes.unsqueeze(axis)], { axis }).squeeze(axis);
    const losses = smoothed(picked).unless(isIgnored, 0);
    if (reduction !== MEAN) return reduced(losses, rank, reduction);
    const shares = weighted(isIgnored.not().to(x.dtype), weight?.op("Gather", [classes]));
    const [total, count] = [losses, shares].map((it) => it.reduce("Sum", countTo(rank), false));
    return total.div(count);
  };
}

/** @type {Rules} */
const lossRules = {
  crossEntropy: classLoss(true),
  nllLoss: classLoss(false),
  ...computing({
    mseLoss: pairwise(([x, target]) => x.sub(target).op("Pow", [2])),
    l1Loss: pairwise(([x, target]) => x.sub(target).op("Abs")),
    huberLoss: pairwise(([x, target], delta) => {
      const gap = x.sub(target).op("Abs");
      return gap
        .sub(delta / 2)
        .mul(delta)
        .unless(gap.lt(delta), gap.mul(gap).div(2));
    }),
    binaryCrossEntropy: pairwise(([x, target, weight]) => {
      const [yes, no] = [x.op("Log"), log1p(x.op("Neg"))].map((it) =>
        it.op("Max", [LOWEST_LOGARITHM]),
      );
      return weighted(
        yes
          .mul(target)
          .add(no.mul(complement(target)))
          .op("Neg"),
        weight,
      );
    }),
    binaryCrossEntropyWithLogits: pairwise(([x, target, weight, positiveWeight]) => {
      const yes = weighted(x.op("Neg").op("Softplus").mul(target), positiveWeight);
      return weighted(yes.add(x.op("Softplus").mul(complement(target))), weight);
    }),
    klDiv: pairwise(([x, target], isLog) => {
      const [share, log] = isLog ? [target.op("Exp"), target] : [target, target.op("Log")];
      return share.mul(log.sub(x)).unless(share.eq(0), 0);
    }),
  }),
};

module.exports = { lossRules };
