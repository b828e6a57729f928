"use strict";

const { Optim, Tensor, io, manualSeed, nn } = require("catniff-native");
const { extremes, fixture, summaries, temporaryFolder } = require("../io/support");
const { DTYPES } = require("../support/dtypes");

const at = temporaryFolder();
const device = "cuda";

test.each(DTYPES)("%s tensors and views go from the device to a file and back", (dtype) => {
  const dense = extremes(dtype).to(device);
  const tensors = {
    dense,
    turned: dense.t(),
    row: dense.slice([[1]]),
    none: dense.slice([[0, 0]]),
  };
  io.saveSafetensors(at("file"), tensors);
  const loaded = io.loadSafetensors(at("file"), { device, dtype: "stored" });
  expect(summaries(loaded)).toEqual(summaries(tensors));
  expect(loaded.dense.device).toBe(device);
});

test("an npy file is converted and reordered on its way to the device", () => {
  const loaded = io.loadNpy(fixture("fortran-big-endian-int64.npy"), { device });
  expect([loaded.device, loaded.flatten().val()]).toEqual([device, [...Array(24).keys()]]);
});

function makeJob(on) {
  const model = new nn.Linear(3, 2, true, on);
  const optimizer = new Optim.Adam(nn.state.getParameters(model), { lr: 0.1 });
  const step = () => {
    optimizer.zeroGrad();
    const input = Tensor.randn([4, 3], { device: on });
    const loss = model.forward(input).square().mean();
    loss.backward();
    optimizer.step();
    return loss.val();
  };
  return { parts: { model, optimizer }, train: () => [step(), step(), step()] };
}

test.each([
  [device, device],
  [device, "cpu"],
  ["cpu", device],
])("a run saved on %s resumes on %s", (from, to) => {
  manualSeed(1);
  const [first, second] = [makeJob(from), makeJob(to)];
  first.train();
  io.saveCheckpoint(at("file"), first.parts);
  const expected = first.train();

  io.loadCheckpoint(at("file"), second.parts);
  const { model, optimizer } = second.parts;
  expect([model.weight.device, optimizer.momentumBuffers.get(model.weight).device]).toEqual([
    to,
    to,
  ]);
  expect(second.train()).toEqual(expected.map((it) => (from === to ? it : expect.closeTo(it, 4))));
});
