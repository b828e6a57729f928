"use strict";

// Neural collaborative filtering: large tables of users and items, of which a batch touches little.

const { Optim, nn } = require("catniff-native");
const { cycle, labelBatches } = require("../batches");
const { seededUniform } = require("../seeded");

/** @import { Tensor } from "catniff-native" */
/** @typedef {{ batch: number, rows: number, width: number, hidden: number }} RecommenderConfig */

class Recommender {
  /** @param {RecommenderConfig} config */
  constructor({ rows, width, hidden }) {
    this.users = new nn.Embedding(rows, width);
    this.items = new nn.Embedding(rows, width);
    this.first = new nn.Linear(2 * width, hidden);
    this.second = new nn.Linear(hidden, width);
    this.head = new nn.Linear(2 * width, 1);
  }

  /**
   * @param {Tensor} users [batch]
   * @param {Tensor} items [batch]
   */
  forward(users, items) {
    const user = this.users.forward(users);
    const item = this.items.forward(items);
    const deep = this.second.forward(this.first.forward(user.cat(item, 1)).relu()).relu();
    return this.head.forward(user.mul(item).cat(deep, 1)).squeeze(1);
  }
}

/**
 * @param {RecommenderConfig} config
 * @returns {import("../step").Task}
 */
function recommender(config) {
  const { batch, rows } = config;
  const model = new Recommender(config);
  // The long cycle goes to the inputs here, so that most rows are used, and each seldom.
  const nextUsers = labelBatches([batch], rows, "users");
  const nextItems = labelBatches([batch], rows, "items");
  const nextClicks = cycle((index) => seededUniform(`clicks.${index}`, [batch]).gt(0));
  return {
    model,
    Optimizer: Optim.Adam,
    nextBatch: () => [nextUsers(), nextItems(), nextClicks()],
    forward: (users, items, clicks) =>
      model.forward(users, items).binaryCrossEntropyWithLogits(clicks),
  };
}

module.exports = { recommender };
