import type { Tensor } from "./index";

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

export abstract class BaseOptimizer {
  constructor(params: Tensor[] | BaseParamGroup[]);
  paramGroups: BaseParamGroup[];
  /** @param del Whether to remove the gradients rather than set them to zero. */
  zeroGrad(del?: boolean): void;
}

declare class BuiltInOptimizer extends BaseOptimizer implements HasStateDict {
  stateDict(): SavedState;
  loadStateDict(state: SavedState): void;
}

export interface OptimizerWithLR extends BaseOptimizer {
  lr: number;
}

export interface SGD extends Required<SGDOptions> {}
export class SGD extends BuiltInOptimizer {
  constructor(params: Tensor[] | SGDParamGroup[], options?: SGDOptions);
  paramGroups: SGDParamGroup[];
  momentumBuffers: Map<Tensor, Tensor>;
  step(): void;
}

interface AdamFamily extends Required<AdamOptions> {}
declare class AdamFamily extends BuiltInOptimizer {
  constructor(params: Tensor[] | AdamParamGroup[], options?: AdamOptions);
  paramGroups: AdamParamGroup[];
  momentumBuffers: Map<Tensor, Tensor>;
  velocityBuffers: Map<Tensor, Tensor>;
  stepCounts: Map<Tensor, number>;
  step(): void;
}

export class Adam extends AdamFamily {}
export class AdamW extends AdamFamily {}

export interface RMSprop extends Required<RMSpropOptions> {}
export class RMSprop extends BuiltInOptimizer {
  constructor(params: Tensor[] | RMSpropParamGroup[], options?: RMSpropOptions);
  paramGroups: RMSpropParamGroup[];
  squareAverages: Map<Tensor, Tensor>;
  /** Used only if `centered`. */
  gradAverages: Map<Tensor, Tensor>;
  /** Used only with `momentum`. */
  momentumBuffers: Map<Tensor, Tensor>;
  step(): void;
}

export interface Adagrad extends Required<AdagradOptions> {}
export class Adagrad extends BuiltInOptimizer {
  constructor(params: Tensor[] | AdagradParamGroup[], options?: AdagradOptions);
  paramGroups: AdagradParamGroup[];
  squareSums: Map<Tensor, Tensor>;
  stepCounts: Map<Tensor, number>;
  step(): void;
}

export const Optim: {
  BaseOptimizer: typeof BaseOptimizer;
  SGD: typeof SGD;
  Adam: typeof Adam;
  AdamW: typeof AdamW;
  RMSprop: typeof RMSprop;
  Adagrad: typeof Adagrad;
};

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

declare class Schedule implements HasStateDict {
  optimizer: OptimizerWithLR;
  stateDict(): SavedState;
  loadStateDict(state: SavedState): void;
}

declare class ClosedFormSchedule extends Schedule {
  lastEpoch: number;
  baseLR: number;
  baseGroupLRs: number[];
  /** The first call applies epoch 0. */
  step(): void;
}

export class StepLR extends ClosedFormSchedule {
  constructor(optimizer: OptimizerWithLR, stepSize: number, gamma?: number, lastEpoch?: number);
  stepSize: number;
  gamma: number;
}

export class LinearLR extends ClosedFormSchedule {
  constructor(
    optimizer: OptimizerWithLR,
    startFactor?: number,
    endFactor?: number,
    totalIters?: number,
    lastEpoch?: number,
  );
  startFactor: number;
  endFactor: number;
  totalIters: number;
}

export class CosineAnnealingLR extends ClosedFormSchedule {
  constructor(optimizer: OptimizerWithLR, TMax: number, etaMin?: number, lastEpoch?: number);
  TMax: number;
  etaMin: number;
}

export class SequentialLR extends Schedule {
  constructor(
    optimizer: OptimizerWithLR,
    schedulers: Scheduler[],
    milestones: number[],
    lastEpoch?: number,
  );
  schedulers: Scheduler[];
  milestones: number[];
  lastEpoch: number;
  /** @param metric For a ReduceLROnPlateau among the schedulers. */
  step(metric?: number | Tensor): void;
}

/** One value for all parameter groups, or a list with one for each. */
export type PerGroup<T> = T | readonly T[];

/** As in PyTorch, making one applies epoch 0. */
declare class EagerSchedule extends Schedule {
  /** The epoch whose rates are in force. */
  lastEpoch: number;
  /** Sets the rates of any epoch, and leaves `lastEpoch` as it is. */
  applyEpoch(epoch: number): void;
  step(): void;
}

export class LambdaLR extends EagerSchedule {
  /** @param factorAt Gives the factor for the initial rate. */
  constructor(
    optimizer: OptimizerWithLR,
    factorAt: PerGroup<(epoch: number) => number>,
    lastEpoch?: number,
  );
  baseLR: number;
  baseGroupLRs: number[];
}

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

/** Call its `step()` after every batch. */
export class OneCycleLR extends EagerSchedule {
  constructor(optimizer: OptimizerWithLR, options: OneCycleOptions);
  constructor(optimizer: OptimizerWithLR, maxLR: PerGroup<number>, options: OneCycleOptions);
  constructor(
    optimizer: OptimizerWithLR,
    maxLR: PerGroup<number>,
    totalSteps: number,
    options?: OneCycleOptions,
  );
  maxLRs: number[];
  totalSteps: number;
  pctStart: number;
  annealStrategy: "cos" | "linear";
  cycleMomentum: boolean;
  baseMomentums: number[];
  maxMomentums: number[];
  divFactor: number;
  finalDivFactor: number;
  threePhase: boolean;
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

export interface ReduceLROnPlateau extends Required<Omit<PlateauOptions, "minLR" | "minLr">> {}
export class ReduceLROnPlateau extends Schedule {
  constructor(optimizer: OptimizerWithLR, options?: PlateauOptions);
  minLR: PerGroup<number>;
  lastEpoch: number;
  best: number;
  numBadEpochs: number;
  cooldownCounter: number;
  /** @param metric A number, or a tensor of one element. */
  step(metric: number | Tensor): void;
}

export const LRScheduler: {
  StepLR: typeof StepLR;
  LinearLR: typeof LinearLR;
  CosineAnnealingLR: typeof CosineAnnealingLR;
  SequentialLR: typeof SequentialLR;
  LambdaLR: typeof LambdaLR;
  OneCycleLR: typeof OneCycleLR;
  ReduceLROnPlateau: typeof ReduceLROnPlateau;
};

export {};
