import type { Tensor } from "./index";

/** The parameters of an LSTM or a GRU. JSDoc cannot give a class index signatures. */
export interface RecurrentWeights {
  [weight: `weight${"IH" | "HH"}L${number}${"" | "Reverse"}`]: Tensor;
  [bias: `bias${"IH" | "HH"}L${number}${"" | "Reverse"}`]: Tensor | undefined;
}
