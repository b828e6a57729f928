"use strict";
// Keeps a bounded number of batches on their way while the script works on an earlier one.

const { setImmediate: nextTurn } = require("node:timers/promises");

/** How long the end of a loop waits for reads that it no longer needs. One may never finish. */
const GRACE_MS = 2000;

/**
 * The work that one loop has started.
 * @typedef {object} Reads
 * @property {boolean} isStopped
 * @property {<T>(work: Promise<T>) => Promise<T>} track Its rejection is then never unhandled.
 */

/** @param {Set<Promise<unknown>>} running */
async function drain(running) {
  let timer;
  const expiry = new Promise((resolve) => (timer = setTimeout(resolve, GRACE_MS)));
  await Promise.race([Promise.allSettled(running), expiry]);
  clearTimeout(timer);
}

/**
 * Gives the result of each task, in order. A failure is thrown at its turn.
 * @template Task, Result
 * @param {Iterator<Task>} tasks
 * @param {(task: Task, reads: Reads) => Promise<Result>} start
 * @param {number} ahead How many are started beyond the one that is waited for.
 * @returns {AsyncGenerator<[Task, Result], void>}
 */
async function* readAhead(tasks, start, ahead) {
  /** @type {Set<Promise<unknown>>} */
  const running = new Set();
  /** @type {Reads} */
  const reads = {
    isStopped: false,
    track(work) {
      const forget = () => running.delete(work);
      running.add(work);
      work.then(forget, forget);
      return work;
    },
  };
  /** @type {[Task, Promise<Result>][]} */
  const queue = [];
  const fill = () => {
    for (let next; queue.length <= ahead && !reads.isStopped && !(next = tasks.next()).done;)
      queue.push([next.value, reads.track(start(next.value, reads))]);
  };

  try {
    for (;;) {
      // A loop of synchronous steps would otherwise never let the reads' callbacks run. It also
      // leaves any tidy() or compile() that the script asked for this batch in.
      await nextTurn();
      fill();
      const [task, work] = queue.shift() ?? [];
      if (!work) return;
      const result = await work;
      // A step that awaits takes a place in Node's thread pool first, and then the next reads do.
      if (ahead > 0) reads.track(nextTurn().then(fill));
      yield [/** @type {Task} */ (task), result];
    }
  } finally {
    reads.isStopped = true;
    if (running.size > 0) await drain(running);
  }
}

module.exports = { readAhead };
