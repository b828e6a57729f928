// What layers' constructors take: their optional arguments in one object, or all by position.

import type { dtype } from "./generated/dtypes";
import type { Dims, InterpolateOptions, NamedPadding, Pair, Single } from "./methods";

/** Where parameters are, and their dtype. */
export interface Placement {
  device?: string;
  dtype?: dtype;
}

export interface LinearOptions extends Placement {
  bias?: boolean;
}

export interface EmbeddingOptions extends Placement {
  /** This row starts at zero, and gets no gradient. */
  paddingIdx?: number | null;
}

export interface ConvOptions<Size, Padding = Size | NamedPadding> extends LinearOptions {
  stride?: Size;
  padding?: Padding;
  dilation?: Size;
  groups?: number;
}

export interface ConvTransposeOptions extends ConvOptions<Pair, Pair> {
  outputPadding?: Pair;
}

export interface MaxPoolOptions {
  stride?: Pair | null;
  padding?: Pair;
  dilation?: Pair;
  ceilMode?: boolean;
}

export interface AvgPoolOptions extends Omit<MaxPoolOptions, "dilation"> {
  countIncludePad?: boolean;
  divisorOverride?: number | null;
}

export interface NormOptions extends Placement {
  eps?: number;
  affine?: boolean;
}

export interface BatchNormOptions extends NormOptions {
  momentum?: number;
  trackRunningStats?: boolean;
}

export interface RMSNormOptions extends Placement {
  eps?: number;
  elementwiseAffine?: boolean;
}

export interface LayerNormOptions extends RMSNormOptions, LinearOptions {}

export interface MultiheadAttentionOptions extends LinearOptions {
  dropout?: number;
  /** Inputs always have the batch first, so PyTorch's flag can only be true. */
  batchFirst?: true;
}

export interface RecurrentOptions extends LinearOptions {
  numLayers?: number;
  batchFirst?: boolean;
  /** Applies between layers, in training. */
  dropout?: number;
  bidirectional?: boolean;
}

type Placed = [device?: string, dtype?: dtype];
type Biased = [bias?: boolean, ...Placed];
type Either<Required extends unknown[], Options, InOrder extends unknown[]> =
  [...Required, options: Options] | [...Required, ...InOrder];
/** The kernel's size may be among the options too. */
type Windowed<Required extends unknown[], Size, Options, InOrder extends unknown[]> =
  | [...Required, options: Options & { kernelSize: Size }]
  | Either<[...Required, kernelSize: Size], Options, InOrder>;
type Channels = [inChannels: number, outChannels: number];
type Conv<Size> = Windowed<
  Channels,
  Size,
  ConvOptions<Size>,
  [stride?: Size, padding?: Size | NamedPadding, dilation?: Size, groups?: number, ...Biased]
>;
type Pool = [stride?: Pair | null, padding?: Pair];
type Affine = [eps?: number, affine?: boolean, ...Placed];
type Shape = [normalizedShape: number | number[]];
type Sizes = [inputSize: number, hiddenSize: number];

// prettier-ignore
export interface ArgumentsOf {
  Linear: Either<[inFeatures: number, outFeatures: number], LinearOptions, Biased>;
  Embedding: Either<[numEmbeddings: number, embeddingDim: number], EmbeddingOptions, Placed>;
  Conv1d: Conv<Single>;
  Conv2d: Conv<Pair>;
  ConvTranspose2d: Windowed<Channels, Pair, ConvTransposeOptions, [
    stride?: Pair, padding?: Pair, outputPadding?: Pair, groups?: number, bias?: boolean,
    dilation?: Pair, ...Placed,
  ]>;
  MaxPool2d: Windowed<[], Pair, MaxPoolOptions,
    | [...Pool, dilation?: Pair, ceilMode?: boolean]
    | [...Pool, dilation?: Pair, returnIndices?: false, ceilMode?: boolean]>;
  AvgPool2d: Windowed<[], Pair, AvgPoolOptions, [
    ...Pool, ceilMode?: boolean, countIncludePad?: boolean, divisorOverride?: number | null,
  ]>;
  Upsample: Either<[], InterpolateOptions, [
    size: Dims | null, scaleFactor?: Dims | null, mode?: InterpolateOptions["mode"],
    alignCorners?: boolean,
  ]>;
  BatchNorm: Either<[numFeatures: number], BatchNormOptions, [
    eps?: number, momentum?: number, affine?: boolean, trackRunningStats?: boolean, ...Placed,
  ]>;
  InstanceNorm: Either<[numFeatures: number], NormOptions, Affine>;
  GroupNorm: Either<[numGroups: number, numChannels: number], NormOptions, Affine>;
  LayerNorm: Either<Shape, LayerNormOptions, [eps?: number, elementwiseAffine?: boolean, ...Biased]>;
  RMSNorm: Either<Shape, RMSNormOptions, [eps?: number, elementwiseAffine?: boolean, ...Placed]>;
  MultiheadAttention: Either<[embedDim: number, numHeads: number], MultiheadAttentionOptions, [
    dropout?: number, ...Biased,
  ]>;
  cell: Either<Sizes, LinearOptions, Biased>;
  sequence: Either<Sizes, RecurrentOptions, [
    numLayers?: number, bias?: boolean, batchFirst?: boolean, dropout?: number,
    bidirectional?: boolean, ...Placed,
  ]>;
}

export {};
