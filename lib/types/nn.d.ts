import type { Callable, dtype, Tensor } from "./index";
import type { AdaptiveSize, Pair, Single } from "./spatial";

export class Linear {
  constructor(
    inFeatures: number,
    outFeatures: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight: Tensor;
  bias?: Tensor;
  forward(input: Tensor): Tensor;
}

export class Sequential {
  constructor(callables: Callable[]);
  callables: Callable[];
  forward(input: Tensor): Tensor;
}

export class RNNCell {
  constructor(
    inputSize: number,
    hiddenSize: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weightIH: Tensor;
  weightHH: Tensor;
  biasIH?: Tensor;
  biasHH?: Tensor;
  forward(input: Tensor, hidden: Tensor): Tensor;
}

export class GRUCell {
  constructor(
    inputSize: number,
    hiddenSize: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weightIR: Tensor;
  weightIZ: Tensor;
  weightIN: Tensor;
  weightHR: Tensor;
  weightHZ: Tensor;
  weightHN: Tensor;
  biasIR?: Tensor;
  biasIZ?: Tensor;
  biasIN?: Tensor;
  biasHR?: Tensor;
  biasHZ?: Tensor;
  biasHN?: Tensor;
  forward(input: Tensor, hidden: Tensor): Tensor;
}

export class LSTMCell {
  constructor(
    inputSize: number,
    hiddenSize: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weightII: Tensor;
  weightIF: Tensor;
  weightIG: Tensor;
  weightIO: Tensor;
  weightHI: Tensor;
  weightHF: Tensor;
  weightHG: Tensor;
  weightHO: Tensor;
  biasII?: Tensor;
  biasIF?: Tensor;
  biasIG?: Tensor;
  biasIO?: Tensor;
  biasHI?: Tensor;
  biasHF?: Tensor;
  biasHG?: Tensor;
  biasHO?: Tensor;
  /** Returns the next hidden state and the next cell state. */
  forward(input: Tensor, hidden: Tensor, cell: Tensor): [Tensor, Tensor];
}

export interface RecurrentOptions {
  numLayers?: number;
  bias?: boolean;
  batchFirst?: boolean;
  /** Applies between layers, while `Tensor.training` is set. */
  dropout?: number;
  bidirectional?: boolean;
  device?: string;
  dtype?: dtype;
}

/** Inputs are [steps, batch?, inputSize], and states [layers * directions, batch?, hiddenSize]. */
declare class SequenceLayer {
  constructor(inputSize: number, hiddenSize: number, options: RecurrentOptions);
  constructor(
    inputSize: number,
    hiddenSize: number,
    numLayers?: number,
    bias?: boolean,
    batchFirst?: boolean,
    dropout?: number,
    bidirectional?: boolean,
    device?: string,
    dtype?: dtype,
  );
  inputSize: number;
  hiddenSize: number;
  numLayers: number;
  bias: boolean;
  batchFirst: boolean;
  dropout: number;
  bidirectional: boolean;
  [weight: `weight${"IH" | "HH"}L${number}${"" | "Reverse"}`]: Tensor;
  [bias: `bias${"IH" | "HH"}L${number}${"" | "Reverse"}`]: Tensor | undefined;
}

export class LSTM extends SequenceLayer {
  /** Returns the output, and the last hidden and cell states. */
  forward(input: Tensor, state?: [Tensor, Tensor] | null): [Tensor, [Tensor, Tensor]];
}

export class GRU extends SequenceLayer {
  /** Returns the output and the last hidden state. */
  forward(input: Tensor, state?: Tensor | null): [Tensor, Tensor];
}

export class Conv1d {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: Single,
    stride?: Single,
    padding?: Single,
    dilation?: Single,
    groups?: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight: Tensor;
  bias?: Tensor;
  stride: Single;
  padding: Single;
  dilation: Single;
  groups: number;
  forward(input: Tensor): Tensor;
}

export class Conv2d {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: number,
    stride?: Pair,
    padding?: Pair,
    dilation?: Pair,
    groups?: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight: Tensor;
  bias?: Tensor;
  stride: Pair;
  padding: Pair;
  dilation: Pair;
  groups: number;
  forward(input: Tensor): Tensor;
}

export class ConvTranspose2d {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: Pair,
    stride?: Pair,
    padding?: Pair,
    outputPadding?: Pair,
    groups?: number,
    bias?: boolean,
    dilation?: Pair,
    device?: string,
    dtype?: dtype,
  );
  weight: Tensor;
  bias?: Tensor;
  stride: Pair;
  padding: Pair;
  outputPadding: Pair;
  groups: number;
  dilation: Pair;
  forward(input: Tensor): Tensor;
}

export class MaxPool2d {
  constructor(
    kernelSize: Pair,
    stride?: Pair | null,
    padding?: Pair,
    dilation?: Pair,
    ceilMode?: boolean,
  );
  /** PyTorch's own order. */
  constructor(
    kernelSize: Pair,
    stride: Pair | null,
    padding: Pair,
    dilation: Pair,
    returnIndices: false,
    ceilMode: boolean,
  );
  kernelSize: Pair;
  stride: Pair;
  padding: Pair;
  dilation: Pair;
  ceilMode: boolean;
  forward(input: Tensor): Tensor;
}

export class AvgPool2d {
  constructor(
    kernelSize: Pair,
    stride?: Pair | null,
    padding?: Pair,
    ceilMode?: boolean,
    countIncludePad?: boolean,
    divisorOverride?: number | null,
  );
  kernelSize: Pair;
  stride: Pair;
  padding: Pair;
  ceilMode: boolean;
  countIncludePad: boolean;
  divisorOverride?: number | null;
  forward(input: Tensor): Tensor;
}

export class AdaptiveAvgPool2d {
  constructor(outputSize: AdaptiveSize);
  outputSize: AdaptiveSize;
  forward(input: Tensor): Tensor;
}

/** Does nothing unless `Tensor.training` is set. */
export class Dropout {
  constructor(p?: number, inplace?: boolean);
  p: number;
  forward(input: Tensor): Tensor;
}

export class Flatten {
  constructor(startDim?: number, endDim?: number);
  startDim: number;
  endDim: number;
  forward(input: Tensor): Tensor;
}

export class BatchNorm {
  constructor(
    numFeatures: number,
    eps?: number,
    momentum?: number,
    affine?: boolean,
    trackRunningStats?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight?: Tensor;
  bias?: Tensor;
  eps: number;
  runningMean?: Tensor;
  runningVar?: Tensor;
  momentum: number;
  numFeatures: number;
  affine: boolean;
  trackRunningStats: boolean;
  numBatchesTracked: number;
  forward(input: Tensor): Tensor;
}

export class InstanceNorm {
  constructor(numFeatures: number, eps?: number, affine?: boolean, device?: string, dtype?: dtype);
  weight?: Tensor;
  bias?: Tensor;
  eps: number;
  numFeatures: number;
  forward(input: Tensor): Tensor;
}

export class GroupNorm {
  constructor(
    numGroups: number,
    numChannels: number,
    eps?: number,
    affine?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight?: Tensor;
  bias?: Tensor;
  eps: number;
  numGroups: number;
  numChannels: number;
  forward(input: Tensor): Tensor;
}

export class LayerNorm {
  constructor(
    normalizedShape: number | number[],
    eps?: number,
    elementwiseAffine?: boolean,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight?: Tensor;
  bias?: Tensor;
  eps: number;
  normalizedShape: number[];
  forward(input: Tensor): Tensor;
}

export class RMSNorm {
  constructor(
    normalizedShape: number | number[],
    eps?: number,
    elementwiseAffine?: boolean,
    device?: string,
    dtype?: dtype,
  );
  weight?: Tensor;
  eps: number;
  normalizedShape: number[];
  forward(input: Tensor): Tensor;
}

export class Embedding {
  constructor(numEmbeddings: number, embeddingDim: number, device?: string, dtype?: dtype);
  weight: Tensor;
  forward(input: Tensor): Tensor;
}

export class MultiheadAttention {
  constructor(
    embedDim: number,
    numHeads: number,
    dropout?: number,
    bias?: boolean,
    device?: string,
    dtype?: dtype,
  );
  qProjection: Linear;
  kProjection: Linear;
  vProjection: Linear;
  oProjection: Linear;
  embedDim: number;
  numHeads: number;
  headDim: number;
  dropout: number;
  /** Inputs are [batch, positions, embedDim]. It is faster when the weights are not needed. */
  forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    needWeights?: boolean,
    attnMask?: Tensor,
    averageAttnWeights?: boolean,
    isCausal?: boolean,
  ): [Tensor, Tensor | undefined];
}

// prettier-ignore
export type Nonlinearity =
  | "linear" | "conv1d" | "conv2d" | "conv3d" | "convTranspose1d" | "convTranspose2d"
  | "convTranspose3d" | "sigmoid" | "tanh" | "relu" | "leakyRelu" | "selu"
  | "leaky_relu" | "conv_transpose1d" | "conv_transpose2d" | "conv_transpose3d";
export type FanMode = "fanIn" | "fanOut" | "fan_in" | "fan_out";

/** Each gives the tensor new values and returns it. A leaf stays a leaf. */
export interface Initializers {
  uniform(tensor: Tensor, low?: number, high?: number): Tensor;
  normal(tensor: Tensor, mean?: number, std?: number): Tensor;
  constant(tensor: Tensor, value: number): Tensor;
  zeros(tensor: Tensor): Tensor;
  ones(tensor: Tensor): Tensor;
  xavierUniform(tensor: Tensor, gain?: number): Tensor;
  xavierNormal(tensor: Tensor, gain?: number): Tensor;
  /** `a` is the negative slope of "leakyRelu". */
  kaimingUniform(tensor: Tensor, a?: number, mode?: FanMode, nonlinearity?: Nonlinearity): Tensor;
  kaimingNormal(tensor: Tensor, a?: number, mode?: FanMode, nonlinearity?: Nonlinearity): Tensor;
}

/** Each tensor's `val()`, under its dotted path in the model. */
export interface StateDict {
  [path: string]: any;
}

export interface LoadStateOptions {
  /** Loads only the entries under this path. */
  prefix?: string;
  /** `true` refuses any leftover name and `false` none. By default only one side may have some. */
  strict?: boolean;
  /**
   * From a saved name to the model's. `null` drops the entry, and `undefined` keeps its name. A table
   * may also rename the leading parts of names.
   */
  rename?:
    | ((savedName: string) => string | null | undefined)
    | Record<string, string | null>
    | Map<string, string | null>;
}

export interface LoadStateResult {
  /** The model's names for the tensors that got no value. */
  missing: string[];
  /** The saved names that lead to no tensor. */
  unexpected: string[];
}

export const nn: {
  Linear: typeof Linear;
  Sequential: typeof Sequential;
  RNNCell: typeof RNNCell;
  GRUCell: typeof GRUCell;
  LSTMCell: typeof LSTMCell;
  LSTM: typeof LSTM;
  GRU: typeof GRU;
  Conv1d: typeof Conv1d;
  Conv2d: typeof Conv2d;
  ConvTranspose2d: typeof ConvTranspose2d;
  MaxPool2d: typeof MaxPool2d;
  AvgPool2d: typeof AvgPool2d;
  AdaptiveAvgPool2d: typeof AdaptiveAvgPool2d;
  Dropout: typeof Dropout;
  Flatten: typeof Flatten;
  BatchNorm: typeof BatchNorm;
  InstanceNorm: typeof InstanceNorm;
  GroupNorm: typeof GroupNorm;
  LayerNorm: typeof LayerNorm;
  RMSNorm: typeof RMSNorm;
  Embedding: typeof Embedding;
  MultiheadAttention: typeof MultiheadAttention;
  init: Initializers & { [Name in keyof Initializers as `${Name}_`]: Initializers[Name] } & {
    calculateGain(nonlinearity: Nonlinearity, slope?: number): number;
  };
  /** A model is any object. Its tensors are found in its own properties, Maps and Sets, in order. */
  state: {
    getParameters(model: any, visited?: WeakSet<object>): Tensor[];
    moveParameters(model: any, device: string): void;
    getStateDict(model: any, prefix?: string, visited?: WeakSet<object>): StateDict;
    /** Takes PyTorch's names too. If it throws, nothing has changed. */
    loadStateDict(
      model: any,
      stateDict: StateDict | Map<string, unknown>,
      prefixOrOptions?: string | LoadStateOptions,
      visited?: WeakSet<object>,
    ): LoadStateResult;
  };
};

export {};
