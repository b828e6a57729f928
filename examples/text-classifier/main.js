"use strict";

// Trains a published encoder to label the texts of a CSV file, and exports it to ONNX.
// `--help` lists the options.

const path = require("node:path");
const { Tensor, data, manualSeed, noGrad } = require("catniff-native");
const { fromPretrained, loadTokenizer } = require("catniff-native/models");
const { exportOnnx } = require("catniff-native/onnx");
const { checkWritable, unusedCheckpoint } = require("../shared/checkpoints");
const program = require("../shared/program");
const { resultFolder, tune } = require("../shared/tuning");
const { asDataset, readSamples, splitSamples } = require("./table");

/** @import { PretrainedModel } from "catniff-native/models" */
/** @import { Sample } from "./table" */
/** @typedef {{ inputIds: Tensor, attentionMask: Tensor, labels: Tensor }} Batch */

const { UsageError, checkDevice, onUserInput, parseFlags, parsers, printable, runProgram } =
  program;

const JOB = "text-classifier";
const BATCH_SIZE = 16;
const EPOCHS = 3;
const MOST_LABELS_SHOWN = 20;
const [FEWEST_STEPS, MOST_STEPS] = [60, 400];
const DEFAULTS = {
  "text-column": "text",
  "label-column": "label",
  model: "sentence-transformers/all-MiniLM-L6-v2",
  length: 64,
  lr: 1e-4,
  seed: 1,
  device: "cpu",
};

const USAGE = `Usage: node examples/text-classifier/main.js --csv FILE [options]

Trains a text classifier, reports its held-out accuracy, and saves it for transformers and as ONNX.

  --csv FILE           a table with a header, a column of texts and a column of labels
  --text-column NAME   (default: ${DEFAULTS["text-column"]})
  --label-column NAME  (default: ${DEFAULTS["label-column"]})
  --encoding NAME      the file's encoding (default: UTF-8)
  --model NAME         a BERT: a repository or a folder (default: ${DEFAULTS.model})
  --steps N            steps in all (default: ${EPOCHS} epochs, but from ${FEWEST_STEPS} to ${MOST_STEPS})
  --length N           tokens that a text is cut to, and that the ONNX file takes (default: ${DEFAULTS.length})
  --lr RATE            the highest learning rate (default: ${DEFAULTS.lr})
  --seed N             seed for the head and the batches (default: ${DEFAULTS.seed})
  --device NAME        device to train on (default: ${DEFAULTS.device})
  --checkpoint FILE    save to FILE, and resume from it if it exists (default: a new file here)
  --out DIR            the classifier's folder (default: the checkpoint's name, ending in -model)
  -h, --help           show this help`;

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/**
 * @param {PretrainedModel} model
 * @param {Iterable<Batch>} batches
 */
function countCorrect(model, batches) {
  let correct = 0;
  for (const { inputIds, attentionMask, labels } of batches) {
    const { logits } = noGrad(() => model.forward(inputIds, { attentionMask }));
    correct += logits.argmax(1).to("cpu").eq(labels).sum().item();
  }
  return correct;
}

/**
 * How often always answering with the commonest label would be right.
 * @param {Sample[]} samples
 */
function commonestShare(samples) {
  const counts = new Map();
  for (const { label } of samples) counts.set(label, (counts.get(label) ?? 0) + 1);
  return Math.max(...counts.values()) / samples.length;
}

/**
 * @param {PretrainedModel} model
 * @param {string} file
 * @param {number} length
 */
function exportClassifier(model, file, length) {
  /** @type {(ids: Tensor, attentionMask: Tensor) => Tensor} */
  const classify = (ids, attentionMask) => model.forward(ids, { attentionMask }).logits;
  const examples = [0, 1].map((it) => Tensor.full([2, length], it, { dtype: "int32" }));
  const names = { inputNames: ["input_ids", "attention_mask"], outputNames: ["logits"] };
  exportOnnx(file, classify, examples, names);
}

runProgram(async (args) => {
  const { text, count, positive, seed, wholeNumber } = parsers;
  const table = { csv: text, "text-column": text, "label-column": text, encoding: text };
  const places = { model: text, device: text, checkpoint: text, out: text };
  const numbers = { steps: count, length: wholeNumber(4, 2 ** 20), lr: positive, seed };
  const options = { ...DEFAULTS, ...parseFlags(args, { ...table, ...places, ...numbers }) };
  if (options.help) return console.log(USAGE);
  if (options.csv === undefined) throw new UsageError("--csv FILE is needed (see --help)");
  const { "text-column": textColumn, "label-column": labelColumn, encoding } = options;
  const { csv, device, lr, checkpoint = unusedCheckpoint(JOB) } = options;
  const out = resultFolder(checkpoint, options);
  checkDevice(device);
  [checkpoint, out].forEach(checkWritable);
  const { samples, labels, skipped } = await onUserInput(() =>
    readSamples(csv, { textColumn, labelColumn, encoding }),
  );
  const { training, heldOut } = splitSamples(samples);

  manualSeed(options.seed);
  const tokenizer = await loadTokenizer(options.model);
  const model = await onUserInput(() =>
    fromPretrained(options.model, { numLabels: labels.length, device }),
  );
  if (model.config.model_type !== "bert") throw new UsageError(`"${options.model}" is not a BERT`);
  model.config.id2label = { ...labels };
  model.config.label2id = Object.fromEntries(labels.map((name, i) => [name, i]));
  const maxLength = Math.min(options.length, model.config.max_position_embeddings);
  console.log(
    `Data: ${training.length} texts, ${heldOut.length} held out, ${labels.length} labels`,
  );
  const more = labels.length > MOST_LABELS_SHOWN ? ", …" : "";
  console.log(printable(`Labels: ${labels.slice(0, MOST_LABELS_SHOWN).join(", ")}${more}`));
  if (skipped > 0) console.log(`Rows left out for lack of a text or a label: ${skipped}`);

  /** @type {(batch: Sample[]) => Batch} */
  const collate = (batch) => ({
    ...tokenizer.encodeBatch(
      batch.map((it) => it.text),
      { maxLength },
    ),
    labels: new Tensor(batch.map((it) => it.label)),
  });
  const batching = { batchSize: BATCH_SIZE, collate };
  const loader = new data.DataLoader(asDataset(training), { ...batching, shuffle: true });
  const job = {
    name: JOB,
    inputs: [options.model, samples, labels, maxLength],
    parameters: model.train().parameters(),
    loader,
    lossOf: (/** @type {Batch} */ { inputIds, attentionMask, labels }) =>
      model.forward(inputIds, { attentionMask, labels }).loss,
  };
  const { steps = Math.min(Math.max(EPOCHS * loader.length, FEWEST_STEPS), MOST_STEPS) } = options;
  if (!(await tune(job, { checkpoint, steps, lr }))) return;

  const correct = countCorrect(model.eval(), new data.DataLoader(asDataset(heldOut), batching));
  const baseline = `the commonest label alone gets ${percent(commonestShare(heldOut))}`;
  console.log(`Held-out accuracy: ${percent(correct / heldOut.length)} (${baseline})`);
  model.to("cpu").savePretrained(out);
  const onnx = path.join(out, "model.onnx");
  exportClassifier(model, onnx, maxLength);
  console.log(`Checkpoint: ${checkpoint}\nModel:      ${out}`);
  console.log(`ONNX:       ${onnx}, for batches that are padded to ${maxLength} tokens`);
});
