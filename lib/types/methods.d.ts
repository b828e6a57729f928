// Tensor's members that are not in generated/, and the types of its methods' arguments.

import type { RowMethods } from "./generated/elementwise";
import type { OpMethods } from "./generated/methods";
import type { Aliases } from "./generated/ops";
import type { dtype, MemoryBuffer, Tensor, TensorOptions, TensorValue } from "./index";

/** Plain numbers and arrays first take the dtype of the tensor that they meet. */
export type Operand = Tensor | TensorValue;
export type Dims = number | readonly number[];
export type Shape = readonly number[];
/** One size for both axes, or the height and then the width. */
export type Pair = number | [number, number];
export type Single = number | [number];
/** `null` keeps the input's size. */
export type AdaptiveSize = number | [number | null, number | null];

/** A pair that can also be read by name. */
export type ValuesAndIndices = readonly [values: Tensor, indices: Tensor] & {
  readonly values: Tensor;
  readonly indices: Tensor;
};

export interface StorageMethods {
  /** A copy of the elements, as a number or as nested arrays. */
  val(): TensorValue;
  /** The only element. */
  item(): number;
  /** A row-major copy of the elements, in the kind of array that `value` has. */
  toTypedArray(): MemoryBuffer;
  clone(): Tensor;
  detach(): Tensor;
  /** A new leaf on the same storage. */
  withGrad(requiresGrad: boolean): Tensor;
  /** A change to an integer dtype leaves the graph. */
  cast(dtype: dtype): Tensor;
  /** The same as `cast`. */
  toDtype(dtype: dtype): Tensor;
  handleOther(other: Operand, forceSameDevice?: boolean): Tensor;
  /** Puts this tensor on the other's storage. Earlier views keep the old values. */
  replace(other: Operand, allowShapeMismatch?: boolean): Tensor;
  /** Frees the tensor now rather than at a later collection. Using it afterwards throws. */
  dispose(): void;
}

export interface BackwardOptions {
  /** By default, the gradients that the pass reaches are cleared first. */
  zeroGrad?: boolean;
  /** By default, `Tensor.createGraph`. */
  createGraph?: boolean;
}

export interface AutogradMethods {
  backward(options?: BackwardOptions): void;
}

export interface DeviceMethods {
  to(device: string): Tensor;
  to_(device: string): Tensor;
}

export interface FormatMethods {
  toString(): string;
  /** Where a number is needed, as in `loss < best`, a tensor of one element is that element. */
  [Symbol.toPrimitive](hint: string): number | string;
  /** `value` is flat and row-major, so `new Tensor(json.value, json)` rebuilds the tensor. */
  toJSON(): {
    value: number[];
    shape: number[];
    dtype: dtype;
    device: string;
    requiresGrad: boolean;
  };
}

type BinaryGradient = (self: Tensor, other: Tensor, outGrad: Tensor) => Tensor;

export interface CallbackMethods {
  elementWiseSelfDAG(
    op: (a: number) => number,
    thisGrad?: (self: Tensor, outGrad: Tensor) => Tensor,
  ): Tensor;
  elementWiseABDAG(
    other: Operand,
    op: (a: number, b: number) => number,
    thisGrad?: BinaryGradient,
    otherGrad?: BinaryGradient,
  ): Tensor;
}

export interface TensorMethods
  extends
    RowMethods,
    OpMethods,
    StorageMethods,
    AutogradMethods,
    DeviceMethods,
    FormatMethods,
    CallbackMethods {}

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

export interface CallbackStatics {
  elementWiseSelf(tensor: Tensor, op: (a: number) => number): Tensor;
  elementWiseAB(a: Tensor, b: Tensor, op: (a: number, b: number) => number): Tensor;
  reduce(
    tensor: Tensor,
    dims: number[] | number | undefined,
    keepDims: boolean,
    config: ReduceConfig,
  ): Tensor;
  reduceArg(
    tensor: Tensor,
    dim: number,
    keepDim: boolean,
    config: { identity: number; isBetter: (value: number, best: number) => boolean },
  ): Tensor;
}

export interface HelperStatics {
  flattenValue(value: TensorValue): ArrayLike<number>;
  flatten(value: TensorValue): ArrayLike<number> | number;
  getShape(value: TensorValue): number[];
  getStrides(shape: Shape): number[];
  shapeToSize(shape: Shape): number;
  padShape(
    stridesA: number[],
    stridesB: number[],
    shapeA: number[],
    shapeB: number[],
  ): [number[], number[], number[], number[]];
  broadcastShapes(shapeA: Shape, shapeB: Shape): number[];
  indexToCoords(index: number, strides: Shape): number[];
  coordsToIndex(coords: Shape, strides: Shape): number;
  coordsToUnbroadcastedIndex(coords: Shape, shape: Shape, strides: Shape): number;
  normalizeDims(dims: readonly number[], numDims: number): number[];
  getResultDtype(type1: dtype, type2: dtype): dtype;
}

export interface CreationStatics {
  /** The elements are whatever the memory held. */
  empty(shape?: Shape, options?: TensorOptions): Tensor;
  emptyLike(tensor: Tensor, options?: TensorOptions): Tensor;
  full(shape: Shape, value: number, options?: TensorOptions): Tensor;
  zeros(shape?: Shape, options?: TensorOptions): Tensor;
  ones(shape?: Shape, options?: TensorOptions): Tensor;
  fullLike(tensor: Tensor, value: number, options?: TensorOptions): Tensor;
  zerosLike(tensor: Tensor, options?: TensorOptions): Tensor;
  onesLike(tensor: Tensor, options?: TensorOptions): Tensor;
  eye(n: number, m?: number, options?: TensorOptions): Tensor;
  rand(shape?: Shape, options?: TensorOptions): Tensor;
  randn(shape?: Shape, options?: TensorOptions): Tensor;
  uniform(shape: Shape, low: number, high: number, options?: TensorOptions): Tensor;
  normal(shape: Shape, mean: number, stdDev: number, options?: TensorOptions): Tensor;
  randint(shape: Shape, low: number, high: number, options?: TensorOptions): Tensor;
  randperm(n: number, options?: TensorOptions): Tensor;
  randLike(tensor: Tensor, options?: TensorOptions): Tensor;
  randnLike(tensor: Tensor, options?: TensorOptions): Tensor;
  randintLike(tensor: Tensor, low: number, high: number, options?: TensorOptions): Tensor;
  arange(start: number, stop?: number, step?: number, options?: TensorOptions): Tensor;
  linspace(start: number, stop: number, steps: number, options?: TensorOptions): Tensor;
  forceTensor(value: Operand): Tensor;
}
