import type { Tensor } from "./index";

export * from "./generated/layers";

// prettier-ignore
export type {
  AvgPoolOptions, BatchNormOptions, ConvOptions, ConvTransposeOptions, EmbeddingOptions,
  LayerNormOptions, LinearOptions, MaxPoolOptions, MultiheadAttentionOptions, NormOptions,
  Placement, RMSNormOptions, RecurrentOptions,
} from "./layer-arguments";
export * as nn from "./nn-namespace";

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

export {};
