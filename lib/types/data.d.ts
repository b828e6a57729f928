import type { DataLoader } from "./generated/loader";
import type { dtype, Tensor } from "./index";
import type { FilePath, LoadOptions } from "./io";

export type { DataLoader };

/** Tensors whose first sizes agree. Row `i` of each belongs to sample `i`. */
export type Dataset = Tensor | readonly Tensor[] | { readonly [name: string]: Tensor };

export interface DataLoaderOptions {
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
}

export interface DataLoaderState {
  samples: number;
  /** Null for a loader that does not shuffle. */
  seed: number | null;
  epoch: number;
  /** How many of the epoch's samples have been handed out, over all ranks. */
  position: number;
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
  /** Reads a table of numbers, text, truth values and dates. */
  readCsv(path: FilePath, options?: CsvOptions): CsvTable;
  /** Reads an IDX file, plain or gzip, in the file's own dtype. */
  readIdx(path: FilePath, options?: LoadOptions): Tensor;
};
