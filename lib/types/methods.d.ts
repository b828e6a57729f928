// Tensor's methods, in the groups that lib/ implements them in.

import type { Callable, dtype, MemoryBuffer, Tensor, TensorOptions, TensorValue } from "./index";
import type { IndexingMethods } from "./indexing";
import type { LossMethods } from "./losses";

/** Plain numbers and arrays first take the dtype of the tensor that they meet. */
export type Operand = Tensor | TensorValue;
type Pair = number | [number, number];
type Dims = number | readonly number[];
type Shape = readonly number[];

// prettier-ignore
export type UnaryName =
  | "neg" | "abs" | "sign" | "reciprocal" | "square" | "sqrt" | "rsqrt" | "deg2rad" | "rad2deg"
  | "exp" | "exp2" | "expm1" | "log" | "log2" | "log10" | "log1p" | "erf" | "erfc" | "erfinv"
  | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh"
  | "asinh" | "acosh" | "atanh"
  | "relu" | "selu" | "sigmoid" | "hardsigmoid" | "softplus" | "softsign" | "silu" | "hardswish"
  | "mish" | "round" | "floor" | "ceil" | "trunc" | "frac" | "logicalNot" | "bitwiseNot";

// prettier-ignore
export type BinaryName =
  | "add" | "sub" | "mul" | "div" | "pow" | "remainder" | "maximum" | "minimum" | "copysign"
  | "floorDiv" | "truncDiv" | "atan2" | "logaddexp" | "eq" | "ne" | "lt" | "le" | "gt" | "ge"
  | "logicalAnd" | "logicalOr" | "logicalXor"
  | "bitwiseAnd" | "bitwiseOr" | "bitwiseXor" | "bitwiseLeftShift" | "bitwiseRightShift";

// prettier-ignore
export type Aliases = {
  swapaxes: "transpose"; swapdims: "transpose"; subtract: "sub"; multiply: "mul"; divide: "div";
  greaterEqual: "ge"; lessEqual: "le"; greater: "gt"; less: "lt"; equal: "eq"; notEqual: "ne";
  negative: "neg"; absolute: "abs"; arcsin: "asin"; arccos: "acos"; arctan: "atan";
  arctan2: "atan2"; arcsinh: "asinh"; arccosh: "acosh"; arctanh: "atanh"; swish: "silu";
  fix: "trunc"; clamp: "clip";
};

export interface ElementwiseMethods {
  neg(): Tensor;
  abs(): Tensor;
  sign(): Tensor;
  reciprocal(): Tensor;
  square(): Tensor;
  sqrt(): Tensor;
  rsqrt(): Tensor;
  deg2rad(): Tensor;
  rad2deg(): Tensor;
  exp(): Tensor;
  exp2(): Tensor;
  expm1(): Tensor;
  log(): Tensor;
  log2(): Tensor;
  log10(): Tensor;
  log1p(): Tensor;
  erf(): Tensor;
  erfc(): Tensor;
  erfinv(): Tensor;
  sin(): Tensor;
  cos(): Tensor;
  tan(): Tensor;
  asin(): Tensor;
  acos(): Tensor;
  atan(): Tensor;
  sinh(): Tensor;
  cosh(): Tensor;
  tanh(): Tensor;
  asinh(): Tensor;
  acosh(): Tensor;
  atanh(): Tensor;
  relu(): Tensor;
  selu(): Tensor;
  sigmoid(): Tensor;
  hardsigmoid(): Tensor;
  softplus(): Tensor;
  softsign(): Tensor;
  silu(): Tensor;
  hardswish(): Tensor;
  mish(): Tensor;
  round(): Tensor;
  floor(): Tensor;
  ceil(): Tensor;
  trunc(): Tensor;
  frac(): Tensor;
  logicalNot(): Tensor;
  bitwiseNot(): Tensor;
  add(other: Operand): Tensor;
  sub(other: Operand): Tensor;
  mul(other: Operand): Tensor;
  /** Integers give float32. */
  div(other: Operand): Tensor;
  /** The quotient rounded down. Integers stay integers, and are exact. */
  floorDiv(other: Operand): Tensor;
  /** The quotient rounded towards zero. */
  truncDiv(other: Operand): Tensor;
  pow(other: Operand): Tensor;
  remainder(other: Operand): Tensor;
  maximum(other: Operand): Tensor;
  minimum(other: Operand): Tensor;
  copysign(other: Operand): Tensor;
  atan2(other: Operand): Tensor;
  logaddexp(other: Operand): Tensor;
  eq(other: Operand): Tensor;
  ne(other: Operand): Tensor;
  lt(other: Operand): Tensor;
  le(other: Operand): Tensor;
  gt(other: Operand): Tensor;
  ge(other: Operand): Tensor;
  logicalAnd(other: Operand): Tensor;
  logicalOr(other: Operand): Tensor;
  logicalXor(other: Operand): Tensor;
  bitwiseAnd(other: Operand): Tensor;
  bitwiseOr(other: Operand): Tensor;
  bitwiseXor(other: Operand): Tensor;
  bitwiseLeftShift(other: Operand): Tensor;
  bitwiseRightShift(other: Operand): Tensor;
  /** A bound that is left out does not apply. */
  clip(min?: number, max?: number): Tensor;
  hardtanh(min?: number, max?: number): Tensor;
  relu6(): Tensor;
  leakyRelu(negativeSlope?: number): Tensor;
  elu(alpha?: number): Tensor;
  celu(alpha?: number): Tensor;
  /** @param approximate "none" or "tanh". */
  gelu(approximate?: string): Tensor;
  isNaN(): Tensor;
  isFinite(): Tensor;
  lerp(end: Operand, weight: Operand): Tensor;
  /** `x` where this tensor is not 0, and `y` elsewhere. */
  where(x: Operand, y: Operand): Tensor;
  maskedFill(mask: Operand, value: Operand): Tensor;
  triu(diagonal?: number): Tensor;
  tril(diagonal?: number): Tensor;
}

export interface ShapeMethods {
  isContiguous(): boolean;
  contiguous(): Tensor;
  /** Needs a contiguous tensor. One size may be -1. */
  view(...newShape: number[]): Tensor;
  view(newShape: Shape): Tensor;
  /** One size may be -1. */
  reshape(...newShape: number[]): Tensor;
  reshape(newShape: Shape): Tensor;
  /** A size of -1 keeps that dimension as it is. */
  expand(...newShape: number[]): Tensor;
  expand(newShape: Shape): Tensor;
  flatten(startDim?: number, endDim?: number): Tensor;
  transpose(dim1: number, dim2: number): Tensor;
  t(): Tensor;
  permute(...dims: number[]): Tensor;
  permute(dims: readonly number[]): Tensor;
  squeeze(...dims: number[]): Tensor;
  squeeze(dims?: Dims): Tensor;
  unsqueeze(dim?: Dims): Tensor;
  /** One `[start, end, step]` for each leading dimension; any part may be left out. */
  slice(ranges: readonly (readonly (number | undefined)[])[]): Tensor;
  chunk(chunks: number, dim?: number): Tensor[];
  unfold(dim: number, size: number, step: number): Tensor;
  /**
   * Amounts come in pairs, last dimension first.
   * @param mode "constant", "reflect" or "replicate". Only the first takes a value.
   */
  pad(pad: readonly number[], mode?: string, value?: number): Tensor;
  cat(other: Operand, dim?: number): Tensor;
  stack(others: Operand[], dim?: number): Tensor;
  /** Views of one size, the last perhaps shorter, or of each of the given sizes. */
  split(sizeOrSizes: Dims, dim?: number): Tensor[];
  flip(dims: Dims): Tensor;
  flip(...dims: number[]): Tensor;
  /** With no dimensions, the elements move in row-major order. */
  roll(shifts: Dims, dims?: Dims): Tensor;
  /** Tiles this tensor. Extra sizes add leading dimensions. */
  repeat(sizes: Shape): Tensor;
  repeat(...sizes: number[]): Tensor;
}

export interface ReductionMethods {
  sum(dims?: Dims, keepDims?: boolean): Tensor;
  prod(dims?: Dims, keepDims?: boolean): Tensor;
  mean(dims?: Dims, keepDims?: boolean): Tensor;
  max(dims?: Dims, keepDims?: boolean): Tensor;
  min(dims?: Dims, keepDims?: boolean): Tensor;
  all(dims?: Dims, keepDims?: boolean): Tensor;
  any(dims?: Dims, keepDims?: boolean): Tensor;
  var(dims?: Dims, keepDims?: boolean): Tensor;
  std(dims?: Dims, keepDims?: boolean): Tensor;
  /** The vector p-norm, by default with p = 2, which "fro" also means. */
  norm(p?: number | "fro", dims?: Dims, keepDims?: boolean): Tensor;
  /** With no dimension, a position among all the elements. */
  argmax(dim?: number, keepDim?: boolean): Tensor;
  argmin(dim?: number, keepDim?: boolean): Tensor;
  softmax(dim?: Dims): Tensor;
  softmin(dim?: Dims): Tensor;
  logSoftmax(dim?: Dims): Tensor;
  /** Keeps its dimension. */
  logsumexp(dim?: Dims): Tensor;
}

export interface ProductMethods {
  dot(other: Operand): Tensor;
  mv(other: Operand): Tensor;
  mm(other: Operand): Tensor;
  bmm(other: Operand): Tensor;
  matmul(other: Operand): Tensor;
  tensordot(other: Operand, axes?: number | [number, number] | [number[], number[]]): Tensor;
  /** `Tensor.einsum` with this tensor as the first operand. */
  einsum(equation: string, ...others: Operand[]): Tensor;
  linear(weight: Operand, bias?: Operand): Tensor;
}

export interface LayerMethods {
  layerNorm(normalizedShape: number[], weight?: Operand, bias?: Operand, eps?: number): Tensor;
  rmsNorm(normalizedShape: number[], weight?: Operand, eps?: number): Tensor;
  instanceNorm(weight?: Operand, bias?: Operand, eps?: number): Tensor;
  groupNorm(numGroups: number, weight?: Operand, bias?: Operand, eps?: number): Tensor;
  /** A 1 in the mask hides that position, as `isCausal` does the later ones, and `scale` divides. */
  scaledDotProductAttention(
    key: Operand,
    value: Operand,
    attnMask?: Tensor,
    dropout?: number,
    isCausal?: boolean,
    scale?: number,
  ): Tensor;
  /** Does nothing unless `Tensor.training` is set. */
  dropout(rate: number): Tensor;
  multinomial(numSamples: number, replacement?: boolean): Tensor;
  sequential(callables: Callable[]): Tensor;
}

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
    ElementwiseMethods,
    ShapeMethods,
    IndexingMethods,
    ReductionMethods,
    ProductMethods,
    LayerMethods,
    LossMethods,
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
