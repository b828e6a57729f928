// The addon's exports from src/binding/exports/collectives.c. A `call` says what the script did, and
// must be the same on every rank.

type Status = -1 | undefined;

export interface CollectiveExports {
  /** Gives the name of the MPI library. */
  loadTransport(path: string): string | -1;
  /** Writes the rank, the size, the local rank and this rank's share of the cores. */
  joinJob(patience: number, out: Float64Array): Status;
  usableCores(): number;
  expectExit(status: number): Status;
  barrier(call: string): Status;
  averageGradients(meanSlots: number[], gradientSlots: number[]): Status;
  sendEarly(paramSlots: number[], gradientSlots: number[]): Status;
  hasLinks(): number;
  /** Gives the number of buckets, or 0 unless all of them would go over the GPUs' links. */
  planBuckets(paramSlots: number[], sizes: Int32Array): number;
  /** Gives 1 if every rank is willing, and has come within `patience` seconds. */
  meet(isWilling: boolean, patience: number): number;
}
