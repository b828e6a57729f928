// The members of `nn`. It is a module, so that `nn.Linear` is a type as well as a value.

import type {
  Initializers,
  LoadStateOptions,
  LoadStateResult,
  Nonlinearity,
  StateDict,
  Tensor,
} from "./index";

export * from "./generated/layers";

export const init: Initializers & {
  [Name in keyof Initializers as `${Name}_`]: Initializers[Name];
} & {
  calculateGain(nonlinearity: Nonlinearity, slope?: number): number;
};

/** A model is any object. Its tensors are found in its own properties, Maps and Sets, in order. */
export const state: {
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
