import type { BaseOptimizer } from "./generated/optimizers";
import type { Tensor } from "./index";

export * from "./generated/optimizers";
export * from "./generated/schedules";

export interface BaseParamGroup {
  params: Tensor[];
  [option: string]: any;
}

export interface SGDOptions {
  lr?: number;
  momentum?: number;
  dampening?: number;
  weightDecay?: number;
  nesterov?: boolean;
}

export interface AdamOptions {
  lr?: number;
  betas?: [number, number];
  eps?: number;
  weightDecay?: number;
}

export interface AdamWOptions extends AdamOptions {}

export interface RMSpropOptions {
  lr?: number;
  /** How much of the running averages each step keeps. */
  alpha?: number;
  eps?: number;
  weightDecay?: number;
  momentum?: number;
  /** Divides by the gradient's standard deviation rather than its root mean square. */
  centered?: boolean;
}

export interface AdagradOptions {
  lr?: number;
  lrDecay?: number;
  weightDecay?: number;
  initialAccumulatorValue?: number;
  eps?: number;
}

export interface EMAOptions {
  /** How much of the averages each update keeps. The default is 0.999. */
  decay?: number;
  /** Starts with a lower decay, so that the first weights are soon forgotten. */
  warmup?: boolean;
}

export interface SGDParamGroup extends SGDOptions {
  params: Tensor[];
}

export interface AdamParamGroup extends AdamOptions {
  params: Tensor[];
}

export interface AdamWParamGroup extends AdamParamGroup {}

export interface RMSpropParamGroup extends RMSpropOptions {
  params: Tensor[];
}

export interface AdagradParamGroup extends AdagradOptions {
  params: Tensor[];
}

/** What `stateDict()` gives: plain data, with tensors in an optimizer's. */
export interface SavedState {
  /** The built-in class that it is for, such as "Adam". */
  kind: string;
  [key: string]: any;
}

/** What every built-in optimizer and schedule has. */
export interface HasStateDict {
  /** A snapshot, which later steps leave as it is. */
  stateDict(): SavedState;
  /** Throws, and changes nothing, if the state is for another kind or for other shapes. */
  loadStateDict(state: SavedState): void;
}

export interface OptimizerWithLR extends BaseOptimizer {
  lr: number;
}

export * as Optim from "./generated/optimizers";

export interface ClipGradNormOptions {
  /** The norm's order: any positive number, or Infinity. The default is 2. */
  normType?: number;
  /** Throws if the norm is NaN or infinite. On a GPU this waits for the norm. */
  errorIfNonfinite?: boolean;
}

/**
 * Scales the gradients down so that their joint norm is at most `maxNorm`.
 * @returns The norm before clipping, with no dimensions.
 */
export function clipGradNorm(
  params: Tensor | Iterable<Tensor>,
  maxNorm: number,
  normType?: number | ClipGradNormOptions,
): Tensor;
/** Limits every element of the gradients to the range from `-value` to `value`. */
export function clipGradValue(params: Tensor | Iterable<Tensor>, value: number): void;

export interface Scheduler {
  step: Function;
}

/** One value for all parameter groups, or a list with one for each. */
export type PerGroup<T> = T | readonly T[];

export interface OneCycleOptions {
  maxLR?: PerGroup<number>;
  /** Another spelling of `maxLR`. */
  maxLr?: PerGroup<number>;
  /** Or give both `epochs` and `stepsPerEpoch`. */
  totalSteps?: number;
  epochs?: number;
  stepsPerEpoch?: number;
  /** The share of the steps during which the rate rises. */
  pctStart?: number;
  annealStrategy?: "cos" | "linear";
  /** Whether momentum, or the first of Adam's betas, moves against the rate. */
  cycleMomentum?: boolean;
  baseMomentum?: PerGroup<number>;
  maxMomentum?: PerGroup<number>;
  /** The first rate is `maxLR` divided by this. */
  divFactor?: number;
  /** The last rate is the first divided by this. */
  finalDivFactor?: number;
  threePhase?: boolean;
  lastEpoch?: number;
}

export interface PlateauOptions {
  /** Whether a lower or a higher metric is better. */
  mode?: "min" | "max";
  factor?: number;
  /** How many epochs without improvement are put up with. */
  patience?: number;
  threshold?: number;
  thresholdMode?: "rel" | "abs";
  /** How many epochs after a reduction do not count. */
  cooldown?: number;
  minLR?: PerGroup<number>;
  /** Another spelling of `minLR`. */
  minLr?: PerGroup<number>;
  /** Reductions no larger than this are skipped. */
  eps?: number;
}

export * as LRScheduler from "./generated/schedules";

export {};
