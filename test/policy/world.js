"use strict";
// A model of V8 and the engine, with a clock of its own, around the real collection policy.

const { spawn } = require("node:child_process");
const readline = require("node:readline");

const MB = 2 ** 20;
// In the order of src/binding/policy.h.
const EVENTS = ["between ops", "backward starts", "scavenged", "collected fully"];
const ACTIONS = ["carry on", "scavenge", "collect fully", "mark", "return idle memory"];

/** Amounts are in MB and times in seconds. */
class World {
  now = 0;
  peak = 0;
  /** Each action but "carry on", as `{ action, at }`. */
  log = [];
  #tensors = [];
  #newHandles = 0;
  #recorded = 0;
  /** While V8 marks: the steps to go, and the tensors that were dead when it began. */
  #marking = null;

  constructor(replay, { heap = 5, markingSteps = 50, marksUnasked = false } = {}) {
    this.heap = heap;
    this.marksUnasked = marksUnasked;
    this.markingSteps = markingSteps;
    this.child = spawn(replay, { stdio: ["pipe", "pipe", "inherit"] });
    this.answers = readline.createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
  }

  get pressure() {
    return this.#tensors.reduce((sum, { size }) => sum + size, 0);
  }

  get unscavenged() {
    return this.#tensors.reduce((sum, { size, age }) => (age === 0 ? sum + size : sum), 0);
  }

  count(action) {
    return this.log.filter((entry) => entry.action === action).length;
  }

  /** Runs an op. Its result lives until `isDead` is set. */
  async make(size, { seconds = 0.001, isRecorded = false, isDead = false } = {}) {
    await this.#show("between ops");
    const tensor = { size, age: 0, isDead };
    this.#tensors.push(tensor);
    this.#newHandles++;
    if (isRecorded) this.#recorded += size;
    this.now += seconds;
    this.peak = Math.max(this.peak, this.pressure);
    return tensor;
  }

  /** Makes a graph of `size`, runs its backward pass, and gives the loss, which holds it all. */
  async trainingStep(size, seconds) {
    const first = await this.make(1, { isRecorded: true });
    const loss = await this.make(size - 1, { seconds, isRecorded: true });
    first.isDead = true;
    await this.backward(size);
    return loss;
  }

  /** `held` is the size of the intermediates that have not been found to be dropped. */
  async backward(held) {
    await this.#show("backward starts", held);
    this.#recorded = 0;
  }

  async #show(event, graph = 0) {
    while (event) {
      const fields = [EVENTS.indexOf(event), this.now, this.pressure * MB, this.heap * MB];
      fields.push(this.#newHandles, this.#recorded * MB, graph * MB);
      this.child.stdin.write(`${fields.join(" ")}\n`);
      const action = ACTIONS[(await this.answers.next()).value];
      if (action === "carry on") return;
      this.log.push({ action, at: this.now });
      event = this.#perform(action);
    }
  }

  #perform(action) {
    const dead = this.#tensors.filter(({ isDead }) => isDead);
    if (action === "scavenge") {
      this.#free(dead.filter(({ age }) => age < 2));
      for (const tensor of this.#tensors) tensor.age++;
      this.#newHandles = 0;
      // Such a collection began long ago, and spares all that has died since.
      return this.marksUnasked ? this.#finishFullCollection([]) : "scavenged";
    }
    if (action === "collect fully") return this.#finishFullCollection(dead);
    if (action === "mark") {
      this.#marking ??= { steps: this.markingSteps, dead };
      if (--this.#marking.steps === 0) return this.#finishFullCollection(this.#marking.dead);
    }
    return "between ops";
  }

  #finishFullCollection(dead) {
    this.#free(dead);
    for (const tensor of this.#tensors) tensor.age = 2;
    this.#marking = null;
    return "collected fully";
  }

  #free(tensors) {
    const freed = new Set(tensors);
    this.#tensors = this.#tensors.filter((tensor) => !freed.has(tensor));
  }
}

module.exports = { World };
