import { Tensor as CurrentTensor } from "./index";
import type { AdamOptions, HasStateDict, SGDOptions, TensorOptions, TensorValue } from "./index";

export type { AdamOptions, Backend, SGDOptions, TensorOptions, TensorValue } from "./index";

/** The main entry's members, except that a scalar's `value` is a number. */
export interface Tensor extends CurrentTensor {}

/** float64 by default, with its own `backends`. */
export const Tensor: Omit<typeof CurrentTensor, "prototype"> & {
  new (value: TensorValue, options?: TensorOptions): Tensor;
  prototype: Tensor;
};

interface SGD extends Required<SGDOptions>, HasStateDict {
  params: Tensor[];
  momentumBuffers: Map<Tensor, Tensor>;
  /** Throws if a parameter has no gradient. */
  step(): void;
}

interface Adam extends Required<AdamOptions>, HasStateDict {
  params: Tensor[];
  momentumBuffers: Map<Tensor, Tensor>;
  velocityBuffers: Map<Tensor, Tensor>;
  stepCount: number;
  /** Throws if a parameter has no gradient. */
  step(): void;
}

export const Optim: {
  SGD: new (params: Tensor[], options?: SGDOptions) => SGD;
  Adam: new (params: Tensor[], options?: AdamOptions) => Adam;
};
