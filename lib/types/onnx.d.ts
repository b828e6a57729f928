// catniff-native/onnx: a function of tensors as a file that other runtimes can run.

import type { Tensor } from "./index";
import type { FilePath } from "./io";

export interface ExportOptions {
  /** One for each input. The default is "input", or "input_0", "input_1" and so on. */
  inputNames?: readonly string[];
  /** One for each tensor that `fn` returns. The default is its key in an object, or else "output". */
  outputNames?: readonly string[];
}

/**
 * Calls `fn` at several batch sizes, and writes the ops that it ran as an ONNX model whose first
 * dimension is dynamic. If that model could differ from `fn`, it throws and writes nothing.
 * @param fn Returns a tensor, or lists and objects of tensors.
 */
export function exportOnnx(
  path: FilePath,
  fn: (...inputs: Tensor[]) => object,
  exampleInputs: Tensor | readonly Tensor[],
  options?: ExportOptions,
): void;
