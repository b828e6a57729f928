"use strict";

// A diffusion model that learns to draw rings, squares and crosses. `--help` lists the options.
//
// A noise level is an angle, by which an image is turned towards pure noise:
//   noisy = cos(angle) image + sin(angle) noise
// The U-Net predicts the velocity of that turn, and sampling follows it back from a right angle.

const { Optim, Tensor, compile, io, manualSeed, noGrad } = require("catniff-native");
const { cat } = require("catniff-native/functional");
const {
  checkWritable,
  earlierRun,
  sayHowToResume,
  unusedCheckpoint,
} = require("../shared/checkpoints");
const { interruptibly } = require("../shared/interruption");
const { checkDevice, parseFlags, parsers, runProgram } = require("../shared/program");
const { Progress } = require("../shared/progress");
const { SHAPE_NAMES, drawShapes } = require("../shared/shapes");
const { UNet } = require("./unet");

const JOB = "diffusion";
const SIDE = 16;
const WIDTH = 16;
const IMAGES_PER_SHAPE = 8;
const SAMPLING_STEPS = 25;
const PURE_NOISE = Math.PI / 2;
const SHADES = " .:+#";
const DEFAULTS = { steps: 3000, seed: 1, device: "cpu" };

const USAGE = `Usage: node examples/diffusion/main.js [options]

Trains a diffusion U-Net on small shapes, saves it, and prints what it draws.

  --steps N          training steps in all (default: ${DEFAULTS.steps})
  --seed N           seed for the weights, the shapes and the noise (default: ${DEFAULTS.seed})
  --device NAME      device to train on (default: ${DEFAULTS.device})
  --checkpoint FILE  save to FILE, and resume from it if it exists (default: a new file here)
  -h, --help         show this help`;

/**
 * @param {UNet} model
 * @param {Tensor} images From -1 to 1.
 */
function denoisingLoss(model, images) {
  const { shape, device } = images;
  const angles = Tensor.uniform([shape[0], 1, 1, 1], 0, PURE_NOISE, { device });
  const [cos, sin, noise] = [angles.cos(), angles.sin(), Tensor.randnLike(images)];
  const noisy = cos.mul(images).add(sin.mul(noise));
  return model.forward(noisy, angles).mseLoss(cos.mul(noise).sub(sin.mul(images)));
}

/**
 * @param {UNet} model
 * @param {Tensor} noise
 */
function sample(model, noise) {
  const turn = PURE_NOISE / SAMPLING_STEPS;
  let x = noise;
  for (let step = SAMPLING_STEPS; step > 0; step--) {
    const velocity = model.forward(x, x.newOnes([x.shape[0]]).mul(step * turn));
    x = x.mul(Math.cos(turn)).sub(velocity.mul(Math.sin(turn)));
  }
  return x;
}

/**
 * Images side by side, as text.
 * @param {Tensor} images
 */
function asText(images) {
  const levels = images.add(1).mul(SHADES.length / 2);
  const shades = levels.clamp(0, SHADES.length - 1).floor();
  const rows = /** @type {number[][][]} */ (shades.squeeze(1).transpose(0, 1).val());
  const draw = (/** @type {number[]} */ row) => row.map((it) => SHADES[it].repeat(2)).join("");
  return rows.map((row) => row.map(draw).join("|")).join("\n");
}

runProgram(async (args) => {
  const { text, count, seed } = parsers;
  const flags = { steps: count, seed, device: text, checkpoint: text };
  const options = { ...DEFAULTS, ...parseFlags(args, flags) };
  if (options.help) return console.log(USAGE);
  const { steps, device, checkpoint = unusedCheckpoint(JOB) } = options;
  checkDevice(device);
  checkWritable(checkpoint);

  manualSeed(options.seed);
  const model = new UNet(WIDTH).to(device).train();
  const optimizer = new Optim.AdamW(model.parameters(), { lr: 2e-3 });
  const ema = new Optim.EMA(model, { decay: 0.995, warmup: true });
  const job = { model, optimizer, ema };
  if (earlierRun(options.checkpoint, JOB)) io.loadCheckpoint(checkpoint, job);

  const step = compile(() => {
    const images = cat(SHAPE_NAMES.map((name) => drawShapes(name, IMAGES_PER_SHAPE, SIDE)));
    const loss = denoisingLoss(model, images.mul(2).sub(1).to(device));
    loss.backward();
    optimizer.step();
    ema.update();
    return loss;
  });

  const describe = (/** @type {unknown} */ _, /** @type {number} */ loss) =>
    `step ${ema.updates}  loss ${loss.toFixed(4)}`;
  const progress = new Progress(process.stdout, describe);
  const [firstStep, startTime] = [ema.updates, performance.now()];
  const interrupted = await interruptibly(async (stopRequested) => {
    while (ema.updates < steps) {
      const loss = step().item();
      const done = (ema.updates - firstStep) / (steps - firstStep);
      progress.update({ loss, done, seconds: (performance.now() - startTime) / 1000 });
      if (await stopRequested()) break;
    }
    progress.endLine();
    io.saveCheckpoint(checkpoint, { ...job, meta: { job: JOB } });
  });
  if (interrupted) return sayHowToResume(checkpoint);

  ema.copyTo(model.eval());
  console.log(asText(noGrad(() => sample(model, Tensor.randn([2, 1, SIDE, SIDE], { device })))));
  console.log(`Checkpoint: ${checkpoint}`);
});
