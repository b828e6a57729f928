// The types that Tensor's generated members name.

import type { TensorMethods } from "./generated/methods";
import type { Aliases } from "./generated/ops";
import type { MemoryBuffer, Tensor, TensorValue } from "./index";

/** Plain numbers and arrays first take the dtype of the tensor that they meet. */
export type Operand = Tensor | TensorValue;
export type Dims = number | readonly number[];
export type Shape = readonly number[];
/** One size for both axes, or the height and then the width. */
export type Pair = number | [number, number];
export type Single = number | [number];
/** "same" keeps the input's size, at a stride of 1, and "valid" is 0. */
export type NamedPadding = "same" | "valid";
/** `null` keeps the input's size. */
export type AdaptiveSize = number | [number | null, number | null];

/** A pair that can also be read by name. */
export type ValuesAndIndices = readonly [values: Tensor, indices: Tensor] & {
  readonly values: Tensor;
  readonly indices: Tensor;
};

/** Give `size` or `scaleFactor`: one for all the axes, or one for each. */
export interface InterpolateOptions {
  size?: Dims | null;
  /** Each size is multiplied by it, and rounded down. */
  scaleFactor?: Dims | null;
  /** By default "nearest", which takes any number of axes. The others take one, two and three. */
  mode?: "nearest" | "linear" | "bilinear" | "trilinear";
  /** Lines up the centres of the corner elements, rather than their outer edges. */
  alignCorners?: boolean | null;
}

export interface BackwardOptions {
  /** By default, the gradients that the pass reaches are cleared first. */
  zeroGrad?: boolean;
  /** By default, `Tensor.createGraph`. */
  createGraph?: boolean;
}

export interface AttentionOptions {
  /** A 0 hides that key from that query. It broadcasts to [..., heads, queries, keys]. */
  mask?: Operand | null;
  /** Added to the scaled scores, where -Infinity hides a key. It broadcasts as the mask does. */
  bias?: Operand | null;
  /** Hides later keys. The last query lines up with the last key, as a cache needs. */
  causal?: boolean;
  /** Multiplies the scores. The default is 1 over the square root of the query's last size. */
  scale?: number;
  /** The share of the weights to drop, in training only. */
  dropout?: number;
}

export type BinaryGradient = (self: Tensor, other: Tensor, outGrad: Tensor) => Tensor;

/** Has `[Symbol.dispose]` if the program's `lib` setting knows that symbol. */
export type Disposal = typeof Symbol extends { dispose: infer Key extends symbol }
  ? { [K in Key]: () => void }
  : {};

export type AliasMethods = { [Alias in keyof Aliases]: TensorMethods[Aliases[Alias]] };

export interface ReduceConfig {
  identity: number;
  operation: (accumulator: number, value: number) => number;
  postProcess?: (options: { values: MemoryBuffer; dimSize: number }) => void;
  needsShareCounts?: boolean;
  gradientFn: (options: {
    outputValue: MemoryBuffer;
    originalValue: MemoryBuffer;
    dimSize: number;
    shareCounts: MemoryBuffer;
    realIndex: number;
    outIndex: number;
  }) => number;
}
