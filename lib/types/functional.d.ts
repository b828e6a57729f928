import type { TensorMethods } from "./generated/methods";
import type { Functions } from "./generated/ops";
import type { Tensor } from "./index";
import type { Operand, Shape, ValuesAndIndices } from "./methods";

/** A method, with its tensor as the first argument. */
type Free<Method> = Method extends (...args: infer Rest) => infer Result
  ? (input: Operand, ...args: Rest) => Result
  : never;

/** alpha * a, plus or minus beta * b. */
type Sum = (a: Operand, b: Operand, alpha?: number, beta?: number) => Tensor;
/** alpha * a, times or over b. */
type Product = (a: Operand, b: Operand, alpha?: number) => Tensor;
/** The list may be given whole, or spread. */
type Listed = (input: Operand, ...list: number[] | [list: Shape]) => Tensor;
type Join = (tensors: readonly Operand[], dim?: number) => Tensor;
/** By default NaN becomes 0, and each infinity the dtype's nearest finite number. */
type NanToNum = (a: Operand, nan?: number, posinf?: number, neginf?: number) => Tensor;

interface OwnForms {
  add: Sum;
  sub: Sum;
  mul: Product;
  div: Product;
  /** a * factor + add */
  addMultiplyScalar(a: Operand, factor: number, add: number): Tensor;
  /** a ** power * factor */
  powerScalar(a: Operand, power: number, factor: number): Tensor;
  /** clamp(alpha * a + beta, 0, 1) */
  hardSigmoid(a: Operand, alpha: number, beta: number): Tensor;
  /** `grad` where `value` is within the bounds, and 0 elsewhere. */
  clipBackward(value: Operand, grad: Operand, min?: number, max?: number): Tensor;
  cat: Join;
  stack: Join;
  /** Tiles the input. Extra sizes add leading dimensions. */
  repeat: Listed;
  view: Listed;
  reshape: Listed;
  expand: Listed;
  permute: Listed;
  flip: Listed;
  median: {
    (input: Operand): Tensor;
    (input: Operand, dim: number, keepDim?: boolean): ValuesAndIndices;
  };
  einsum: typeof Tensor.einsum;
  nanToNum: NanToNum;
  /** Whether |a - b| <= atol + rtol * |b| everywhere. */
  allclose(a: Operand, b: Operand, rtol?: number, atol?: number, equalNan?: boolean): boolean;
  numel(input: Operand): number;
}

type Form<Op> = Op extends keyof OwnForms
  ? OwnForms[Op]
  : Free<TensorMethods[Op & keyof TensorMethods]>;

declare const functional: OwnForms & {
  [Name in Exclude<keyof Functions, keyof OwnForms>]: Form<Functions[Name]>;
};

export = functional;
