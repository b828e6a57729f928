"use strict";

const { Tensor, compile, noGrad } = require("catniff-native");
const { CLASSES, SIDE } = require("../fashion-mnist/dataset");
const { HttpError } = require("./request");

/** Runs a model off the event loop, for one request after another, behind a bounded queue. */
class Predictor {
  #classify;
  #queueLimit;
  /** The request that is running, and those that wait. */
  #unanswered = 0;

  /**
   * @param {{ forward(images: Tensor): Tensor }} model
   * @param {{ device: string, queueLimit: number }} options
   */
  constructor(model, { device, queueLimit }) {
    this.#queueLimit = queueLimit;
    this.#classify = compile((/** @type {Float32Array} */ pixels) => {
      const images = new Tensor(pixels, { device }).reshape([-1, SIDE, SIDE]);
      const logits = noGrad(() => model.forward(images));
      return [logits.argmax(1), logits.softmax()];
    });
  }

  get queued() {
    return Math.max(0, this.#unanswered - 1);
  }

  /** @param {Float32Array} pixels of one or more images */
  async predict(pixels) {
    if (this.queued >= this.#queueLimit)
      throw new HttpError(503, "the queue is full", { "retry-after": "1" });
    this.#unanswered++;
    try {
      // Values are read only after the await. Before it, a read would block until they were ready.
      const [labels, probabilities] = await this.#classify.async(pixels);
      const rows = /** @type {number[][]} */ (probabilities.val());
      return /** @type {number[]} */ (labels.val()).map((label, i) => ({
        label,
        name: CLASSES[label],
        probabilities: rows[i],
      }));
    } finally {
      this.#unanswered--;
    }
  }
}

module.exports = { Predictor };
