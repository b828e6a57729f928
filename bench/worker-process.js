"use strict";

// A worker takes a Job as its last argument and answers with a description of its library. Given a
// workload, it then answers each Request on stdin with a line on stdout, all in JSON:
//   { do: "check" }           one step; gives { values }, a fingerprint of the result
//   { do: "time", seconds }   steps for that long, at least one; gives a Turn
// It answers only once its threads are idle, and exits when stdin closes.

const { spawn } = require("node:child_process");
const readline = require("node:readline");

/**
 * @typedef {object} Job
 * @property {number} [threads]
 * @property {string} [device]
 * @property {boolean} [compile] run the model under torch.compile
 * @property {boolean} [autocast] run it under torch.autocast
 * @property {string} [library] the original catniff's folder, to run in place of this package
 * @property {string} [addon] a file to load in place of the addon in build/
 * @property {import("./workloads").Workload} [workload]
 */
/**
 * @typedef {{ do: "check" } | { do: "time", seconds: number }} Request
 * @typedef {{ steps: number, seconds: number, addedRssBytes: number }} Turn
 * @typedef {{ label: string, command: string[], job: Job, env?: Record<string, string> }} Launch
 */

class WorkerProcess {
  /** @param {Launch} launch */
  constructor({ label, command: [program, ...args], job, env }) {
    this.label = label;
    this.child = spawn(program, [...args, JSON.stringify(job)], {
      env: { ...process.env, ...env },
    });
    this.lines = readline.createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
    this.errorOutput = "";
    this.child.stderr.setEncoding("utf8").on("data", (text) => (this.errorOutput += text));
    // Writing to a dead worker fails, and the missing reply then reports why it died.
    this.child.stdin.on("error", () => {});
    /** @type {Promise<string>} */
    this.ended = new Promise((resolve) => {
      this.child.on("error", (error) => resolve(error.message));
      this.child.on("close", (status, signal) => resolve(signal ?? `exit status ${status}`));
    });
  }

  /** @returns {Promise<any>} */
  async nextReply() {
    for (let line; !(line = await this.lines.next()).done;) {
      // catniff, for one, prints a warning on stdout as it loads.
      if (line.value.startsWith("{")) return JSON.parse(line.value);
    }
    const reason = await this.ended;
    throw new Error(`${this.label} stopped (${reason})\n${this.errorOutput}`.trim());
  }

  /** @param {Request} request */
  ask(request) {
    this.child.stdin.write(`${JSON.stringify(request)}\n`);
    return this.nextReply();
  }

  /** @returns {Promise<(number | null)[]>} null stands for NaN or an infinity */
  async check() {
    return (await this.ask({ do: "check" })).values;
  }

  /**
   * @param {number} seconds
   * @returns {Promise<Turn>}
   */
  time(seconds) {
    return this.ask({ do: "time", seconds });
  }

  async stop() {
    this.child.kill();
    await this.ended;
  }
}

/**
 * Starts a worker only to hear its library's description. Rejects if the library does not load.
 * @param {Launch} launch
 */
async function describeLibrary(launch) {
  const worker = new WorkerProcess(launch);
  try {
    return await worker.nextReply();
  } finally {
    await worker.stop();
  }
}

/**
 * The line of a worker's failure that says why: in a Python traceback, the last exception.
 * @param {string} message
 */
function causeOf(message) {
  const lines = message.split("\n");
  return lines.findLast((line) => /^[\w.]*(Error|Failed|Unsupported): /.test(line)) ?? lines[0];
}

module.exports = { WorkerProcess, causeOf, describeLibrary };
