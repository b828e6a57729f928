import type { DataLoader } from "./generated/loader";
import type { dtype, MemoryBuffer, Tensor } from "./index";
import type { FilePath, LoadOptions } from "./io";

export type { DataLoader };

/** Tensors whose first sizes agree. Row `i` of each belongs to sample `i`. */
export type Dataset = Tensor | readonly Tensor[] | { readonly [name: string]: Tensor };

/** Samples that are read one at a time. A `get` that returns a promise needs `for await`. */
export interface LazyDataset<Sample = any> {
  readonly length: number;
  get(index: number): Sample | PromiseLike<Sample>;
}

export type SampleOf<Source> = Source extends { get(index: number): infer Sample }
  ? Awaited<Sample>
  : Source;

type Numbers = Tensor | MemoryBuffer | number | readonly Numbers[];
type Fields<Sample> = { -readonly [Key in keyof Sample]: Field<Sample[Key]> };
type Field<Value> = [Value] extends [string]
  ? string[]
  : [Value] extends [readonly Tensor[]]
    ? Fields<Value>
    : [Value] extends [Numbers | boolean]
      ? Tensor
      : Fields<Value>;

/** What the default `collate` makes of such samples. */
export type Collated<Sample> = 0 extends 1 & Sample
  ? any
  : [Sample] extends [readonly unknown[]]
    ? Fields<Sample>
    : Field<Sample>;

export type BatchOf<Source> = Source extends LazyDataset ? Collated<SampleOf<Source>> : Source;

/** Sample `i` of it is sample `indices[i]` of `dataset`. */
export interface Subset<Source extends LazyDataset> {
  readonly dataset: Source;
  readonly indices: Int32Array;
  readonly length: number;
  get(index: number): ReturnType<Source["get"]>;
}

export interface PadSequenceOptions {
  /** Gives `[batch, longest, ...]`. The default is `[longest, batch, ...]`. */
  batchFirst?: boolean;
  /** The default is 0. */
  paddingValue?: number;
  /** The default is `"right"`. */
  paddingSide?: "left" | "right";
}

/** A square's side, or a height and a width. */
export type ImageSize = number | readonly [height: number, width: number];

export interface ImageFolder {
  /** The subfolders' names, sorted. A label is a place in this list. */
  readonly classes: string[];
  /** Each sample's path. */
  readonly files: string[];
  readonly labels: number[];
  readonly length: number;
  /** The image is float32 RGB from 0 to 1, of shape `[3, height, width]`. */
  get(index: number): Promise<[image: Tensor, label: number]>;
}

export interface DataLoaderOptions<Sample = any, Batch = any> {
  /** For each rank. The default is 1. */
  batchSize?: number;
  shuffle?: boolean;
  /** By default it is drawn from the generator that `manualSeed` sets. */
  seed?: number;
  /** Leaves out a last batch that would be short. */
  dropLast?: boolean;
  /** Where batches go. By default they stay where their tensors are. */
  device?: string;
  /** Set this to false to give every rank of a distributed job all the samples. */
  shard?: boolean;
  /** Joins samples into a batch. The default is `data.collate`. */
  collate?: (samples: Sample[]) => Batch | PromiseLike<Batch>;
  /** How many batches `for await` has started to read when a step begins. The default is 2. */
  prefetch?: number;
}

export interface DataLoaderState {
  samples: number;
  /** Null for a loader that does not shuffle. */
  seed: number | null;
  epoch: number;
  /** How many of the epoch's samples have been handed out, over all ranks. */
  position: number;
  /** Seeds the random ops in `get` and `collate`, if `seed` is null. */
  sampleSeed?: number;
}

export interface CsvOptions {
  /** The columns to read, by name or by position from 0. The others may hold anything. */
  columns?: readonly (string | number)[];
  /** By default float32, or float64 if float32 would change a whole number or a time of day. */
  dtype?: dtype;
  /** Columns to read as text: with these names as their codes, or with sorted ones for `true`. */
  categories?: { readonly [column: string]: true | readonly string[] };
  /** The value for cells that are empty or say "NA" and the like. Without it they are errors. */
  missing?: number;
  /** Whether the first row holds names. By default a header is looked for, below any titles. */
  header?: boolean;
  /** How many rows to leave out at the top, blank ones included. */
  skipRows?: number;
  /** Stops after this many rows of data. */
  maxRows?: number;
  /** By default, whichever of comma, semicolon, tab, "|" and runs of spaces fits the file. */
  delimiter?: string;
  /** By default, the mark that the file's numbers prove. */
  decimal?: "." | ",";
  /** Any name that TextDecoder knows. The default is "utf-8". */
  encoding?: string;
}

export interface CsvTable {
  columns: string[];
  /** Its shape is `[rows, columns.length]`. */
  tensor: Tensor;
  /** The names in each column of text. A cell's code is its name's place in the list. */
  categories: Record<string, string[]>;
  /** The row labels, if an unnamed index column was left out. */
  index?: (number | string)[];
}

export const data: {
  DataLoader: typeof DataLoader;
  /** Stacks samples field by field. */
  collate<Sample>(samples: readonly Sample[]): Collated<Sample>;
  /** Pads sequences along their first dimension to the longest, and stacks them. */
  padSequence(sequences: readonly Exclude<Numbers, number>[], options?: PadSequenceOptions): Tensor;
  /** Deals the samples into parts. `lengths` are counts, or fractions that add up to 1. */
  randomSplit<Source extends Dataset | LazyDataset>(
    dataset: Source,
    lengths: readonly number[],
    options?: { seed?: number },
  ): (Source extends LazyDataset ? Subset<Source> : Source)[];
  /**
   * The images in a folder that has a subfolder for each class. Each is scaled to cover `size`,
   * and cut to it about its centre. It needs the package `sharp`.
   */
  imageFolder(folder: FilePath, options?: { size?: ImageSize }): ImageFolder;
  /** Cuts each image at a place of its own, after adding `padding` zeros on every side. */
  randomCrop(images: Tensor, size: ImageSize, options?: { padding?: number }): Tensor;
  centerCrop(images: Tensor, size: ImageSize): Tensor;
  /** Mirrors each image from left to right with this probability, 0.5 by default. */
  randomFlip(images: Tensor, probability?: number): Tensor;
  /** `(images - mean) / std`, with one number or one for each channel. */
  normalize(
    images: Tensor,
    mean: number | readonly number[],
    std: number | readonly number[],
  ): Tensor;
  /** Reads a table of numbers, text, truth values and dates. */
  readCsv(path: FilePath, options?: CsvOptions): CsvTable;
  /** Reads an IDX file, plain or gzip, in the file's own dtype. */
  readIdx(path: FilePath, options?: LoadOptions): Tensor;
};
