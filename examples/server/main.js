"use strict";

// Serves the Fashion-MNIST example's model over HTTP. `--help` lists the options.

const { once } = require("node:events");
const { getNumThreads, io, setNumThreads } = require("catniff-native");
const { JOB, createModel } = require("../fashion-mnist/model");
const { readMeta } = require("../shared/checkpoints");
const { STOP_SIGNALS } = require("../shared/interruption");
const { UsageError, checkDevice, parseFlags, parsers, runProgram } = require("../shared/program");
const { Predictor } = require("./predictor");
const { MAX_IMAGES } = require("./request");
const { createServer } = require("./routes");

const DEFAULTS = {
  host: "127.0.0.1",
  port: 8080,
  workers: getNumThreads(),
  queue: 64,
  device: "cpu",
};
const MAX_PORT = 65535;
const MAX_WORKERS = 256;
const SHUTDOWN_GRACE_MS = 5000;

const USAGE = `Usage: node examples/server/main.js --checkpoint FILE [options]

Serves a model that examples/fashion-mnist has saved.

  POST /predict  { "images": [...] } with up to ${MAX_IMAGES} images, each 784 numbers from 0 to 255
  GET /health    how many threads run the model, and how many requests wait

  --checkpoint FILE  the model
  --host ADDRESS     address to listen on (default: ${DEFAULTS.host})
  --port N           port to listen on, or 0 for any free one (default: ${DEFAULTS.port})
  --workers N        threads that run the model (default: ${DEFAULTS.workers})
  --queue N          requests that may wait; more get a 503 (default: ${DEFAULTS.queue})
  --device NAME      device to run the model on (default: ${DEFAULTS.device})
  -h, --help         show this help`;

/**
 * Serves until a signal comes, and then until the requests under way have been answered.
 * @param {Predictor} predictor
 * @param {string} host
 * @param {number} port
 */
async function serve(predictor, host, port) {
  const server = createServer(predictor).listen(port, host);
  await once(server, "listening");
  const stopRequested = new Promise((resolve) =>
    STOP_SIGNALS.forEach((it) => process.on(it, resolve)),
  );
  const bound = /** @type {import("node:net").AddressInfo} */ (server.address());
  const address = bound.family === "IPv6" ? `[${bound.address}]` : bound.address;
  console.log(`Listening on http://${address}:${bound.port}`);

  await stopRequested;
  setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS).unref();
  await once(server.close(), "close");
}

runProgram(async (args) => {
  const { text, count, wholeNumber } = parsers;
  const flags = parseFlags(args, {
    checkpoint: text,
    host: text,
    port: wholeNumber(0, MAX_PORT),
    workers: wholeNumber(1, MAX_WORKERS),
    queue: count,
    device: text,
  });
  const { help, checkpoint, host, port, workers, queue, device } = { ...DEFAULTS, ...flags };
  if (help) return console.log(USAGE);
  if (!checkpoint) throw new UsageError("--checkpoint is needed (--help lists the options)");
  checkDevice(device);
  setNumThreads(workers);

  readMeta(checkpoint, JOB);
  const model = createModel(device);
  io.loadCheckpoint(checkpoint, { model });
  await serve(new Predictor(model, { device, queueLimit: queue }), host, port);
  // Whatever is still queued has no client left, and would only delay the exit.
  process.exit();
});
