import type { Callable, dtype, Tensor } from "./index";

type Pair = number | [number, number];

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

/** Each tensor's `val()`, under its dotted path in the model. */
export interface StateDict {
  [path: string]: any;
}

export const nn: {
  Linear: typeof Linear;
  Sequential: typeof Sequential;
  RNNCell: typeof RNNCell;
  GRUCell: typeof GRUCell;
  LSTMCell: typeof LSTMCell;
  Conv2d: typeof Conv2d;
  BatchNorm: typeof BatchNorm;
  InstanceNorm: typeof InstanceNorm;
  GroupNorm: typeof GroupNorm;
  LayerNorm: typeof LayerNorm;
  RMSNorm: typeof RMSNorm;
  Embedding: typeof Embedding;
  MultiheadAttention: typeof MultiheadAttention;
  /** A model is any object. Its tensors are found by walking its own properties, in order. */
  state: {
    getParameters(model: any, visited?: WeakSet<object>): Tensor[];
    moveParameters(model: any, device: string): void;
    getStateDict(model: any, prefix?: string, visited?: WeakSet<object>): StateDict;
    /** Skips missing entries. If any entry is bad, it throws and changes nothing. */
    loadStateDict(
      model: any,
      stateDict: StateDict,
      prefix?: string,
      visited?: WeakSet<object>,
    ): void;
  };
};

export {};
