"use strict";

const { Optim, Tensor, manualSeed, nn } = require("catniff-native");
const { Gpt } = require("../../examples/gpt/model");

const CONFIG = { vocabSize: 23, context: 16, width: 32, heads: 4, layers: 2, dropout: 0.1 };
const BATCH = 4;

/**
 * Returns a function that takes one training step and gives the loss, unread.
 * The model is made on `madeOn`, and then moved to `device`.
 */
function gptTrainer(device, madeOn = device) {
  manualSeed(7);
  const model = new Gpt({ ...CONFIG, device: madeOn });
  if (madeOn !== device) nn.state.moveParameters(model, device);
  const optimizer = new Optim.AdamW(nn.state.getParameters(model), { lr: 0.01 });
  return () => {
    const tokens = Tensor.randint([BATCH, CONFIG.context], 0, CONFIG.vocabSize, { dtype: "int32" });
    const targets = tokens.add(1).remainder(CONFIG.vocabSize);
    Tensor.training = true;
    const loss = model.loss(tokens.to(device), targets.to(device));
    Tensor.training = false;
    loss.backward();
    optimizer.step();
    optimizer.zeroGrad();
    return loss;
  };
}

module.exports = { gptTrainer };
