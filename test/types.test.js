"use strict";
// The declarations, as a TypeScript project that depends on the package sees them.

const fs = require("node:fs");
const path = require("node:path");
const { spawnSync } = require("node:child_process");

const { inTemporaryFolder } = require("./support/folders");

const ROOT = path.join(__dirname, "..");

const SCRIPT = "training.mts";

const PROGRAM = `
import { Adam, LRScheduler, Linear, Optim, Tensor, data, nn, tidy } from "catniff-native";
import type { AdamWParamGroup, Backend, Callable, OptimizerWithLR, SGDOptions, StateDict, TensorOptions, TensorValue, dtype } from "catniff-native";
import { Optim as OldOptim, Tensor as OldTensor } from "catniff-native/v0.4";
import { allReduce, dataParallel, init } from "catniff-native/distributed";
import type { ReduceOp } from "catniff-native/distributed";
import { fromPretrained, loadTokenizer, lora } from "catniff-native/models";
import { add, allclose, flip, matmul, negate, repeat, subtract } from "catniff-native/functional";
import { exportOnnx } from "catniff-native/onnx";

class Parameter extends Tensor {
  constructor(value: TensorValue, options: TensorOptions) { super(value, options); }
  add(other: Tensor | TensorValue): Tensor { return super.add(other).arcsin(); }
}
class Tagged extends Tensor {
  data = 1;
  get value() { return Float32Array.of(1); }
}
declare module "catniff-native" {
  interface Tensor { twice(): Tensor }
}
Tensor.prototype.twice = function () { return Tagged.ones([2]).twice().add(this).twice(); };
const kind: dtype = "float16";
const layer: Linear = new nn.Linear(2, 3, true, "cpu", kind);
const layers: Callable[] = [layer, (x) => x.gelu("tanh")];
const groups: AdamWParamGroup[] = [{ params: nn.state.getParameters(layer), betas: [0.9, 0.99] }];
const optimizer: OptimizerWithLR = new Optim.AdamW(groups, { lr: 0.1 });
const options: SGDOptions = { nesterov: true };
const saved: StateDict = nn.state.getStateDict(layer);
const backend: Backend = { create(tensor) { tensor.value[0] = 1; }, add: (self, other) => self.sub(other) };
const loss: Tensor = tidy(() => new Parameter([1, 2], { requiresGrad: true }).sequential(layers).sum());
new LRScheduler.StepLR(optimizer, 2).step();
new Adam([loss]).stepCounts.get(loss)?.toFixed();
const old: OldTensor = OldTensor.zeros([2]).withGrad(true);
new OldOptim.SGD([old], options).step();
const agrees: boolean = allclose(matmul(loss, loss), add([1, 2], loss, 2, 3).sum());
const op: ReduceOp = "mean";
const share: Tensor = allReduce(loss, op).div(init().worldSize);
dataParallel(layer, new Adam([loss])).synchronize();
negate(subtract(flip(repeat(repeat(loss, 2, 3), [1, 1]), [0]), 1, 2, 3)).view(3, -1).view([-1]);
exportOnnx("model.onnx", (x, y) => ({ sum: layer.forward(x).add(y) }), [loss, loss], { inputNames: ["x", "y"] });
const lstm = new nn.LSTM(2, 3, { numLayers: 2 });
const [, [hidden]] = lstm.forward(lstm.weightIHL1);
for (const [rows] of new data.DataLoader([hidden] as const)) rows.isNaN();
async function readsLazily() {
  const [photos] = data.randomSplit(data.imageFolder("photos", { size: 32 }), [0.9, 0.1]);
  for await (const [x, y] of new data.DataLoader(photos)) data.randomFlip(x).add(y.sum());
  const texts = { length: 1, get: async (i: number) => ({ ids: [i], text: photos.dataset.classes[i] }) };
  for await (const { ids, text } of new data.DataLoader(texts)) ids.add(text[0].length);
  const padded = new data.DataLoader(texts, { collate: (all) => data.padSequence(all.map((it) => it.ids)) });
  // @ts-expect-error: the batch is what collate returns
  for await (const batch of padded) batch.ids;
}
async function tunes() {
  const [model, tokenizer] = [await fromPretrained("gpt2", { dtype: kind }), await loadTokenizer("gpt2")];
  const { inputIds, attentionMask } = tokenizer.encodeBatch(["a"]);
  new Adam(lora(model.train(), { rank: 4 }).parameters());
  model.forward(inputIds, { attentionMask, labels: inputIds }).loss.backward();
  return tokenizer.decode(model.generate(tokenizer.encode("a"), { topP: 0.9 }));
}
export { tunes, readsLazily, agrees, backend, saved, share };

// @ts-expect-error: not a dtype
loss.cast("complex");
// @ts-expect-error: a tensor's shape is fixed
loss.shape = [1];
// @ts-expect-error: a range needs both ends
Tensor.uniform([2], 0);
// @ts-expect-error: a shape is a list
loss.reshape("2");
// @ts-expect-error: no such method
old.nothing();
// @ts-expect-error: a product needs two operands
matmul(loss);
// @ts-expect-error: a row that is internal
loss.cube();
// @ts-expect-error: a method that is internal
lstm.run(loss);
// @ts-expect-error: one argument too many
new nn.Flatten(1, 2, 3);
// @ts-expect-error: an abstract class
new Optim.BaseOptimizer([loss]);
// @ts-expect-error: not a reduction
allReduce(loss, "median");
`;

test("a strict project compiles a training script, and against every entry as CommonJS and as ESM", () => {
  inTemporaryFolder((project) => {
    fs.mkdirSync(path.join(project, "node_modules"));
    fs.symlinkSync(ROOT, path.join(project, "node_modules", "catniff-native"), "junction");
    const files = ["program.cts", "program.mts"];
    for (const file of files) fs.writeFileSync(path.join(project, file), PROGRAM);
    fs.copyFileSync(path.join(__dirname, "fixtures", SCRIPT), path.join(project, SCRIPT));
    const flags = [
      "--strict",
      "--noEmit",
      "--module",
      "node16",
      "--target",
      "es2020",
      "--lib",
      "es2020",
    ];
    const tsc = spawnSync(
      process.execPath,
      [require.resolve("typescript/bin/tsc"), ...flags, ...files, SCRIPT],
      { cwd: project, encoding: "utf8" },
    );
    expect({ status: tsc.status, output: tsc.stdout }).toEqual({ status: 0, output: "" });
  });
});
