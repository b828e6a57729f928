import type { dtype } from "./generated/dtypes";
import type { BackendName } from "./generated/ops";
import type { TensorMethods } from "./generated/methods";
import type { Tensor } from "./generated/tensor";

export type { dtype };
export type { LossMethods, TemplateMethods } from "./generated/methods";
export type { InterpolateOptions, ValuesAndIndices } from "./methods";
export * from "./generated/tensor";
export * from "./losses";
export * from "./autograd";
export * from "./data";
export * from "./io";
export * from "./linalg";
export * from "./nn";
export * from "./optim";

/** On runtimes that have one, float16 uses a Float16Array, which has the same methods as these. */
export type MemoryBuffer =
  | Float64Array
  | Float32Array
  | Int32Array
  | Int16Array
  | Int8Array
  | Uint32Array
  | Uint16Array
  | Uint8Array;

export type TypedArrayConstructor =
  | Float64ArrayConstructor
  | Float32ArrayConstructor
  | Int32ArrayConstructor
  | Int16ArrayConstructor
  | Int8ArrayConstructor
  | Uint32ArrayConstructor
  | Uint16ArrayConstructor
  | Uint8ArrayConstructor;

export const TypedArray: Record<dtype, TypedArrayConstructor>;
/** When two dtypes meet, the one with the higher number wins. */
export const dtypeHiearchy: Record<dtype, number>;

export type TensorValue = number | ArrayLike<TensorValue>;
export type Callable = ((input: Tensor) => Tensor) | { forward: (input: Tensor) => Tensor };

export interface TensorOptions {
  shape?: readonly number[];
  strides?: readonly number[];
  offset?: number;
  numel?: number;
  grad?: Tensor;
  requiresGrad?: boolean;
  gradFn?: Function;
  children?: Tensor[];
  device?: string;
  dtype?: dtype;
}

type Reduction = "sum" | "prod" | "mean" | "max" | "min";
type BackendOps = {
  [Name in Exclude<BackendName, "softmax" | "clip">]: Name extends Reduction
    ? (self: Tensor, dims?: number[] | number, keepDims?: boolean) => Tensor
    : (self: Tensor, ...args: Parameters<TensorMethods[Name]>) => Tensor;
};

/** A device of your own. Ops that it leaves out run on the CPU. */
export interface Backend extends Partial<BackendOps> {
  /** Called with every tensor that is made on the device, or moved there in place. */
  create?(tensor: Tensor): void;
  /** Answers `tensor.to(name)`. */
  transfer?(tensor: Tensor): Tensor;
  /** catniff 0.4.0's name for `transfer`. */
  to?(tensor: Tensor): Tensor;
  softmax?(self: Tensor, dims?: number[] | number): Tensor;
  clip?(self: Tensor, min: number, max: number): Tensor;
}

export type Distribution =
  | { type: "uniform"; low?: number; high?: number }
  | { type: "normal"; mean?: number; std?: number }
  | { type: "bernoulli"; p?: number };

export interface Info {
  simd: "avx512" | "avx2" | "neon" | "baseline";
  blas: "builtin" | "openblas" | "accelerate";
  /** The CPU's kernel for products under `autocast`. With "none", they stay in float32. */
  bfloat16: "amx" | "avx512-bf16" | "amx-model" | "avx512-bf16-model" | "none";
  threads: number;
}

export interface MemoryStats {
  /** Held by tensors, including those that await collection. */
  liveBytes: number;
  /** Free, and kept for reuse. */
  pooledBytes: number;
  /** The most that `liveBytes` has been. */
  peakBytes: number;
  /** On all devices, including the intermediates of graphs. */
  tensors: number;
}

export interface ProfileRow {
  /** An op, an op's "backward", an optimizer's step, or garbage collection. */
  op: string;
  calls: number;
  ms: number;
  /** The sizes of everything that its kernels read and wrote. */
  bytes: number;
}

export interface Profile<T> {
  /** What the function returned. */
  result: T;
  totalMs: number;
  /** The slowest first. */
  ops: ProfileRow[];
  /** A table; `console.log` prints it too. */
  toString(): string;
  /** Writes a Chrome trace, for Perfetto or chrome://tracing. */
  saveTrace(path: string): void;
}

/** Runs `fn`, and records every op and backward rule that it uses. */
export function profile<T>(fn: () => T): Profile<T>;
export function info(): Info;
export function memoryStats(): MemoryStats;
export function getNumThreads(): number;
/** For the whole process, workers included. */
export function setNumThreads(count: number): void;
/** Makes every later random op on this thread repeatable. */
export function manualSeed(seed: number): void;
/**
 * Runs `fn`, then disposes the tensors that it made. It spares those that `fn` returns, the
 * gradients of tensors that outlive it, and the state of optimizers and layers.
 */
export function tidy<T>(fn: () => T): T;

export interface Compiled<Args extends unknown[], Result> {
  (...args: Args): Result;
  /** The same, but the kernels run on another thread. Calls take effect in order. */
  async(...args: Args): Promise<Awaited<Result>>;
  /** What was removed, fused and allocated in the last call. */
  explain(): string;
}

/** Gives what `fn` gives, and runs it on every call, but plans its kernels as a whole. */
export function compile<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
): Compiled<Args, Result>;

/** A `device` here is "cuda", "cuda:N" or N. */
export const cuda: {
  isAvailable(): boolean;
  deviceCount(): number;
  /** The GPU's model. */
  deviceName(device?: string | number): string;
  /** Whether the loaded library is the test suite's emulation rather than a GPU. */
  isEmulated(): boolean;
  /** Waits for one device, or all that are in use, and throws any error that was deferred. */
  synchronize(device?: string | number): void;
  memoryStats(device?: string | number): MemoryStats;
  /** Gives unused GPU memory back to the driver. */
  emptyCache(): void;
  /** Lets float32 matrix products round their inputs to TF32. */
  allowTf32: boolean;
};

export {};
