// catniff-native/models: published models, their tokenizers, and LoRA.

import type { dtype, FilePath, Module, Tensor, TensorValue } from "./index";

/** The contents of a JSON file, with its own spelling. */
export type Config = Record<string, any>;
/** A number for each token, as `[batch, length]`. A single sequence is a batch of one. */
export type Ids = Tensor | ArrayLike<number> | ArrayLike<ArrayLike<number>>;

export interface Progress {
  file: string;
  /** In bytes. */
  loaded: number;
  total: number | undefined;
}

export interface SourceOptions {
  /** A branch, a tag or a commit of a repository. The default is "main". */
  revision?: string;
  /** Takes the place of the progress that downloads show on standard error. */
  onProgress?: (progress: Progress) => void;
}

export interface PretrainedOptions extends SourceOptions {
  /** The default is float32, whatever the checkpoint holds. */
  dtype?: dtype;
  device?: string;
  /** Asks for a classifier with this many labels. Its head is new, unless the checkpoint is one. */
  numLabels?: number;
}

export interface ForwardOptions {
  /** 1 for a token and 0 for padding. */
  attentionMask?: Ids;
  /** By default 0, 1, 2 and so on in every row, padded or not. */
  positionIds?: Ids;
  /** Only for BERT. */
  tokenTypeIds?: Ids;
  /** Asks for `loss`. A language model shifts them itself, and ignores those that are -100. */
  labels?: Tensor | TensorValue;
}

/** A model gives only the members that it has. */
export interface ModelOutput {
  lastHiddenState: Tensor;
  /** From a model with a head. */
  logits: Tensor;
  /** From BERT and ResNet. */
  poolerOutput: Tensor;
  /** If there were `labels`. */
  loss: Tensor;
}

export interface GenerateOptions {
  /** Padding must be on the left. */
  attentionMask?: Ids;
  /** The default is 20. */
  maxNewTokens?: number;
  /** This, `topK` or `topP` turns sampling on. 0 is greedy. */
  temperature?: number;
  topK?: number;
  topP?: number;
  repetitionPenalty?: number;
  /** The tokens that end a row. The default is the model's, and `null` is none. */
  eosTokenId?: number | number[] | null;
  /** Fills the rows that have ended. */
  padTokenId?: number;
  /** Gets the new token of each row, at every step. */
  onToken?: (tokens: number[]) => void;
}

export interface PretrainedModel extends Module {
  /** config.json. The model is already built, so a change affects only its loss and what is saved. */
  config: Config;
  /** generation_config.json. */
  generationConfig: Config;
  /** Takes ids, or for ResNet normalized images as `[batch, channels, height, width]`. */
  forward(input: Tensor | TensorValue, options?: ForwardOptions): ModelOutput;
  /** The prompt's ids and the new ones, in int32. Only for a language model. */
  generate(ids: Ids, options?: GenerateOptions): Tensor;
  /** Gives the new token of each row, a step at a time. Only for a language model. */
  stream(ids: Ids, options?: GenerateOptions): Generator<number[], void>;
  /** Writes a folder that transformers and `fromPretrained` open. */
  savePretrained(folder: FilePath): void;
}

/** Loads a folder, or a repository of the Hugging Face Hub, in evaluation mode. */
export function fromPretrained(
  name: FilePath,
  options?: PretrainedOptions,
): Promise<PretrainedModel>;

export interface EncodeOptions {
  /** A second text, as BERT takes for a pair of sentences. */
  pair?: string;
  /** Truncates to this many tokens, the special ones included. */
  maxLength?: number;
  /** The default is true. */
  addSpecialTokens?: boolean;
}

export interface BatchOptions extends Omit<EncodeOptions, "pair"> {
  pairs?: string[];
  /** `generate` needs "left". */
  paddingSide?: "left" | "right";
}

export interface Tokenizer {
  readonly bosTokenId: number | undefined;
  readonly eosTokenId: number | undefined;
  readonly padTokenId: number | undefined;
  /** `Infinity` if its files state none. */
  readonly modelMaxLength: number;
  encode(text: string, options?: EncodeOptions): number[];
  /** int32 tensors of `[texts, longest]`. */
  encodeBatch(
    texts: string[],
    options?: BatchOptions,
  ): { inputIds: Tensor; attentionMask: Tensor; tokenTypeIds: Tensor };
  /** Takes one sequence. */
  decode(ids: Ids, options?: { skipSpecialTokens?: boolean }): string;
  savePretrained(folder: FilePath): void;
}

export function loadTokenizer(name: FilePath, options?: SourceOptions): Promise<Tokenizer>;

export interface LoraOptions {
  /** The default is 8. */
  rank?: number;
  /** The update is scaled by `alpha / rank`. The default is `rank`. */
  alpha?: number;
  dropout?: number;
  /** The layers to adapt, by the ends of their names. The default depends on the family. */
  targets?: string[] | "all-linear";
  /** Modules that are trained whole. The default is a classifier's head. */
  alsoTrain?: string[];
}

export interface Adapters {
  readonly options: Readonly<Required<LoraOptions>>;
  /** All that is trained, for an optimizer. */
  parameters(): Tensor[];
  namedParameters(): [string, Tensor][];
  /** Adds the updates to the model's weights, removes the adapters, and unfreezes the model. */
  merge(): void;
  /** Writes a folder that PEFT and `loadLora` open. */
  savePretrained(folder: FilePath): void;
}

/** Adds low-rank adapters to a model, in place, and freezes the rest of it. */
export function lora(model: Module, options?: LoraOptions): Adapters;

/** The same, with adapters in PEFT's format from a folder or a repository. */
export function loadLora(model: Module, name: FilePath, options?: SourceOptions): Promise<Adapters>;
