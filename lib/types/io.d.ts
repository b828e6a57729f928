import type { Tensor } from "./index";

/** A path, or a `file:` URL. */
export type FilePath = string | { readonly href: string; readonly protocol: string };

export interface LoadOptions {
  /** Where the tensors are made. The default is the CPU. */
  device?: string;
}

export interface EntriesOptions extends LoadOptions {
  /** `"stored"` keeps bfloat16 as it is. The default widens it to float32. */
  dtype?: "stored";
  /** The entries to read: a list, all of which must be there, or a test of each name. */
  names?: readonly string[] | ((name: string) => boolean);
}

export interface SafetensorsContents {
  /** Each `dtype` is the file's own word, such as `"BF16"`. */
  entries: Record<string, { dtype: string; shape: number[] }>;
  /** A file's are strings. An index may have any JSON, such as the number `total_size`. */
  metadata: Record<string, unknown>;
}

/** Anything that can say where it is, and go back there, as a `DataLoader` can. */
export interface Resumable {
  stateDict(): unknown;
  loadStateDict(state: any): unknown;
}

/** What a checkpoint is loaded into. Each part is optional. */
export interface CheckpointParts {
  /** Any object. Its tensors are found as `nn.state` finds them. */
  model?: object | null;
  optimizer?: object | null;
  scheduler?: object | null;
  loader?: Resumable | null;
  /** An `Optim.EMA`. */
  ema?: Resumable | null;
}

export interface CheckpointContents extends CheckpointParts {
  /** JSON data. `NaN`, the infinities and `undefined` are kept too. */
  meta?: unknown;
}

/** Files. Every function is synchronous, and every save is atomic. */
export const io: {
  saveSafetensors(
    path: FilePath,
    tensors: Record<string, Tensor>,
    metadata?: Record<string, string>,
  ): void;
  /** A path that ends in `.json` is an index of shards. */
  loadSafetensors(path: FilePath, options?: EntriesOptions): Record<string, Tensor>;
  /** The names, dtypes, shapes and metadata of a file or an index. It reads no elements. */
  inspectSafetensors(path: FilePath): SafetensorsContents;
  /**
   * What `torch.save` wrote, or an index of such shards. It runs nothing from the file, and refuses
   * anything but tensors and plain containers.
   */
  loadTorch<Saved = any>(path: FilePath, options?: EntriesOptions): Saved;
  saveNpz(path: FilePath, tensors: Record<string, Tensor>, options?: { compress?: boolean }): void;
  loadNpz(path: FilePath, options?: EntriesOptions): Record<string, Tensor>;
  saveNpy(path: FilePath, tensor: Tensor): void;
  loadNpy(path: FilePath, options?: LoadOptions): Tensor;
  /** Also saves the random state. In a distributed job, only rank 0 writes. */
  saveCheckpoint(path: FilePath, contents: CheckpointContents): void;
  /**
   * Restores the given parts in place, and with any but `model` and `ema`, the random state.
   * Returns the saved `meta`. A damaged file changes nothing.
   */
  loadCheckpoint<Meta = any>(path: FilePath, parts?: CheckpointParts): Meta;
};
