"use strict";

const { Optim, Tensor, manualSeed, nn } = require("catniff-native");

test("a layer made on the device is initialised and runs there", () => {
  const gru = new nn.GRU(2, 3, { device: "cuda" });
  expect(nn.init.xavierNormal(gru.weightHHL0).device).toBe("cuda");
  gru.forward(Tensor.ones([4, 2], { device: "cuda" }))[0].backward();
  expect(nn.state.getParameters(gru).map((it) => it.grad.device)).toEqual(Array(4).fill("cuda"));
});

test("a module and its EMA go to the device in the middle of training", () => {
  const averagesAfter = (device) => {
    manualSeed(1);
    const layers = [new nn.Embedding(4, 3, { paddingIdx: 1 }), new nn.BatchNorm(3), new nn.PReLU()];
    const model = new nn.Sequential(layers).train();
    const optimizer = new Optim.SGD(model.parameters(), { lr: 0.1 });
    const ema = new Optim.EMA(model, 0.5);
    for (const place of ["cpu", device, device]) {
      const output = model.to(place).forward(new Tensor([0, 1, 3]));
      output.sub(1).square().sum().backward();
      optimizer.step();
      ema.update();
    }
    ema.loadStateDict(ema.stateDict());
    const tensors = [...model.parameters(), ...model.buffers(), ...ema.averages.values()];
    expect(new Set(tensors.map((it) => it.device))).toEqual(new Set([device]));
    return ema.withAverages(() => Object.values(model.stateDict()).map((it) => it.val())).flat(2);
  };
  expect(averagesAfter("cuda")).toEqual(averagesAfter("cpu").map((it) => expect.closeTo(it, 4)));
});
