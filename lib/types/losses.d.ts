import type { Operand } from "./methods";

export interface LossOptions {
  /** By default "mean". */
  reduction?: "mean" | "sum" | "none";
}

export interface NllLossOptions extends LossOptions {
  /** One factor for each class. */
  weight?: Operand;
  /** A class index whose rows count for nothing. By default -100. */
  ignoreIndex?: number;
}

export interface CrossEntropyOptions extends NllLossOptions {
  labelSmoothing?: number;
}

export interface HuberLossOptions extends LossOptions {
  /** The size of error at which the loss turns from quadratic to linear. By default 1. */
  delta?: number;
}

export interface BinaryCrossEntropyOptions extends LossOptions {
  /** A factor for each element, which broadcasts to the input. */
  weight?: Operand;
}

export interface BinaryCrossEntropyWithLogitsOptions extends BinaryCrossEntropyOptions {
  /** A factor for the positive part of each loss, which broadcasts to the input. */
  posWeight?: Operand;
}

export interface KlDivOptions {
  /** "batchmean" divides the sum by the batch's size, as the mathematical definition does. */
  reduction?: LossOptions["reduction"] | "batchmean";
  /** The target holds log-probabilities. */
  logTarget?: boolean;
}
