// The addon's exports, from src/binding/exports/. Tensors are passed by slot, and 0 stands for
// an optional one that is left out. A call that fails returns -1; see `checked` in lib/engine/native.js.

import type { Handle } from "../engine/handle";
import type { CollectiveExports } from "./collectives";
import type { OpName } from "./generated/ops";
import type { dtype, Info, linalg, MemoryBuffer } from "./index";

export type { OpName };

type Slot = number;
type Failed = -1;
type Status = Failed | undefined;

/**
 * Takes a blank handle, then its tensors, then its other arguments. It returns the result's slot
 * and flags, or 0 if the result is its first tensor.
 */
export type NativeOp = (out: Handle, ...args: any[]) => number;

/** Fills `codes` with what a NativeOp would return for each of its results. */
type LinalgOp = (out: Handle[], codes: number[], a: Slot, b: Slot, ...options: unknown[]) => Status;

export interface Native
  extends Record<OpName, NativeOp>, Record<keyof typeof linalg, LinalgOp>, CollectiveExports {
  describe(slot: Slot, out: Float64Array): Status;
  read(slot: Slot, out: MemoryBuffer, dtype: number): Status;
  readBytes(slot: Slot, start: number, out: Uint8Array): Status;
  writeBytes(slot: Slot, start: number, bytes: Uint8Array): Status;
  storageArray(slot: Slot): MemoryBuffer | number;
  expose(slot: Slot, array: MemoryBuffer, widened: boolean): Status;
  assignArray(slot: Slot, array: MemoryBuffer, widened: boolean): Status;
  replace(target: Slot, source: Slot): Status;
  onRebound(listener: (...handles: Handle[]) => void): Status;
  sharesStorage(a: Slot, b: Slot): number;
  isView(slot: Slot): number;
  write(target: Slot, values: Slot, indices?: Slot[], accumulate?: unknown): Status;
  disposeElements(slot: Slot): Status;
  dispose(slot: Slot): Status;

  setRequiresGrad(slot: Slot, wanted: boolean): Status;
  markScripted(slot: Slot, assigned: boolean): Status;
  firstSlot(slot: Slot): number;
  operandCount(slot: Slot): number;
  operand(out: Handle, slot: Slot, position: number): Handle | number;
  takeNewOwners(list: Handle[]): Status;
  openPass(root: Slot, cotangent: Slot, createGraph: boolean): Status;
  restrictPass(targets: Slot[]): Status;
  planPass(children?: Slot[]): Handle | Status;
  listPassHandles(listener: (...handles: Handle[]) => void): Status;
  collectBeforePass(createGraph: boolean): Status;
  advancePass(cotangent: Slot): Handle | Status;
  closePass(): Status;

  openTape(isAsync: boolean, skipsSmall: boolean): Status;
  closeTape(): number;
  planReport(numbers: Float64Array): string;
  runQueued(plan: number): Promise<string> | Failed;

  setTracking(recording: boolean, levels: number): Status;
  setAutocast(enabled: boolean): Status;
  detectNan(wanted: boolean): Status;
  hasTangent(slot: Slot, level: number): number;
  setTangent(slot: Slot, tangent: Slot, level: number): Status;
  closeLevel(level: number): Status;

  clipGradients(gradients: Slot[], limit: number, norm: Slot): Status;
  stepSgd(table: Float64Array, rows: number): Status;
  stepAdam(table: Float64Array, rows: number): Status;
  stepAdamW(table: Float64Array, rows: number): Status;
  stepRmsprop(table: Float64Array, rows: number): Status;
  stepAdagrad(table: Float64Array, rows: number): Status;

  loadPlugin(path: string): Status;
  pluginIsEmulated(): number;
  pluginDeviceCount(): number;
  openPluginDevice(index: number): number;
  deviceName(device: number): string;
  deviceModel(device: number): string;
  synchronize(device: number): Status;
  allowTf32(allowed: boolean): Status;
  emptyPluginPools(): Status;
  transferInPlace(slot: Slot, device: number): Status;

  dtypeRow(number: number, out: Float64Array): dtype | undefined;
  startLog(): Status;
  stopLog(): string;
  simdName(): Info["simd"];
  blasName(): Info["blas"];
  bfloat16Name(): Info["bfloat16"];
  threadCount(): number;
  setThreadCount(count: number): Status;
  setCollector(answer: (request: number) => number): Status;
  collect(): Status;
  memoryStats(device: number, out: Float64Array): Status;
  startProfile(): Status;
  profileEvent(index: number, out: Float64Array): string | undefined;
  stopProfile(): Status;
  errorCode(): string;
  errorMessage(): string;
  checkSettings(): Status;
}
