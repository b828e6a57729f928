"use strict";

const TERMINAL_INTERVAL_SECONDS = 0.2;
const LOG_INTERVAL_SECONDS = 2;
const ERASE_TO_LINE_END = "\x1b[K";

/**
 * @param {import("./training").TrainingStatus} status
 * @param {number} loss
 */
function statusLine({ step, tokens, seconds, done }, loss) {
  const tokensPerSecond = Math.round(tokens / seconds).toLocaleString("en-US");
  const secondsLeft = Math.ceil((seconds * (1 - done)) / done);
  return [
    `step ${String(step).padStart(5)}`,
    `loss ${loss.toFixed(3)}`,
    `${tokensPerSecond.padStart(7)} tokens/s`,
    `${String(secondsLeft).padStart(3)} s left`,
  ].join("  ");
}

/**
 * Makes a callback for `train` that redraws one line on a terminal and appends lines elsewhere.
 * It shows the first step and the last, and the mean loss since the line before.
 * @param {{ isTTY?: boolean, columns?: number, write(text: string): unknown }} stream
 * @returns {(status: import("./training").TrainingStatus) => void}
 */
function progressReporter(stream) {
  const redraws = stream.isTTY && process.env.TERM !== "dumb";
  const interval = redraws ? TERMINAL_INTERVAL_SECONDS : LOG_INTERVAL_SECONDS;
  let shownAt = -Infinity;
  let lossTotal = 0;
  let lossCount = 0;

  return (status) => {
    lossTotal += status.loss;
    lossCount++;
    const finished = status.done >= 1;
    if (!finished && status.seconds - shownAt < interval) return;

    const line = statusLine(status, lossTotal / lossCount);
    if (redraws) {
      // A line that wraps cannot be redrawn by a carriage return.
      const fitted = stream.columns ? line.slice(0, stream.columns - 1) : line;
      stream.write(`\r${fitted}${ERASE_TO_LINE_END}${finished ? "\n" : ""}`);
    } else {
      stream.write(`${line}\n`);
    }
    shownAt = status.seconds;
    lossTotal = lossCount = 0;
  };
}

module.exports = { progressReporter };
