import type { Tensor } from "./index";

type Tensors = Tensor | readonly Tensor[];
/** `Entry` for a tensor, and a list of it for a list. */
type InKind<Given, Entry = Tensor> = Given extends Tensor ? Entry : Entry[];
type Differentiable<Result extends Tensors> = (...inputs: Tensor[]) => Result;

export interface DerivativeOptions {
  /** Records the work, so that the result can be differentiated in turn. */
  createGraph?: boolean;
}

export interface GradOptions extends DerivativeOptions {
  /** The gradient for the output. An output of one element needs none. */
  gradOutput?: Tensors;
  /** Gives zeros, rather than an error, for an input that the output does not depend on. */
  allowUnused?: boolean;
}

export interface GradcheckOptions {
  eps?: number;
  atol?: number;
  rtol?: number;
  /** By default a mismatch throws. Set this to false to get `false` instead. */
  raiseException?: boolean;
}

export interface CustomOpDefinition<Inputs extends unknown[], Saved = undefined> {
  /** For error messages. */
  name?: string;
  /** Nothing that it does is recorded. What it saves goes to `backward` and `jvp`. */
  forward(...inputs: Inputs): Tensor | { output: Tensor; saved: Saved };
  /** A gradient for each input, where null means zero. One input needs no list. */
  backward(
    grad: Tensor,
    inputs: Inputs,
    output: Tensor,
    saved: Saved,
  ): Tensor | (Tensor | null | undefined)[];
  /** The output's tangent. By default it is derived from `backward`. */
  jvp?(tangents: Tensor[], inputs: Inputs, output: Tensor, saved: Saved): Tensor;
}

export const autograd: {
  /** One gradient for each input. No `.grad` changes. */
  grad(output: Tensors, inputs: Tensors, options?: GradOptions): Tensor[];
  /** Forward mode: `fn`'s result, and its derivative along the tangents. */
  jvp<Result extends Tensors>(
    fn: Differentiable<Result>,
    primals: Tensors,
    tangents: Tensors,
  ): [output: Result, tangent: InKind<Result>];
  vjp<Result extends Tensors, Inputs extends Tensors>(
    fn: Differentiable<Result>,
    inputs: Inputs,
    cotangents?: Tensors,
    options?: DerivativeOptions,
  ): [output: Result, gradients: InKind<Inputs>];
  /** Each block has the output's shape, followed by the input's. */
  jacobian<Result extends Tensors, Inputs extends Tensors>(
    fn: Differentiable<Result>,
    inputs: Inputs,
    options?: DerivativeOptions,
  ): InKind<Result, InKind<Inputs>>;
  hessian<Inputs extends Tensors>(
    fn: Differentiable<Tensor>,
    inputs: Inputs,
    options?: DerivativeOptions,
  ): InKind<Inputs, InKind<Inputs>>;
  hvp<Inputs extends Tensors>(
    fn: Differentiable<Tensor>,
    inputs: Inputs,
    vectors: Tensors,
    options?: DerivativeOptions,
  ): [output: Tensor, product: InKind<Inputs>];
  /** Compares gradients with central differences, in float64. */
  gradcheck(fn: Differentiable<Tensors>, inputs: Tensors, options?: GradcheckOptions): boolean;
  customOp<Inputs extends unknown[] = Tensor[], Saved = undefined>(
    definition: CustomOpDefinition<Inputs, Saved>,
  ): (...inputs: Inputs) => Tensor;
};

/** Runs a synchronous function, and records none of its ops. */
export function noGrad<T>(fn: () => T): T;

/**
 * Runs `fn` at once. Its float32 products, convolutions, attention and recurrent layers, and later their
 * gradients, may round their inputs to bfloat16 where that is faster. Sums and results stay float32.
 * `enabled: false` keeps float32, also inside another `autocast`.
 */
export function autocast<T>(fn: () => T, options?: { enabled?: boolean }): T;
/** Runs a synchronous function, and throws at the first op or derivative that makes a NaN. */
export function detectAnomaly<T>(fn: () => T): T;

export {};
