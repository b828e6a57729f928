"use strict";
// The Fashion-MNIST example and its server, on a tiny synthetic data set.

const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const { json } = require("node:stream/consumers");
const { io } = require("catniff-native");
const { LossCurve } = require("../../examples/fashion-mnist/loss-curve");
const examples = require("../support/examples");
const { sharedFolder } = require("../support/folders");
const { isWindows, testIf } = require("../support/systems");

const { bandImage, expectRefusal, idxBytes, numberAfter, outputOf, startExample } = examples;

const TRAIN = "fashion-mnist/main.js";
const SERVE = "server/main.js";
const EPOCHS = "6";

const inFolder = sharedFolder();
let data, checkpoint, output;

beforeAll(() => {
  // Two whole batches and a short one.
  data = examples.writeDataset(inFolder("data"), 140);
  output = outputOf(TRAIN, ["--data", data, "--epochs", EPOCHS], { cwd: inFolder() });
  checkpoint = inFolder("fashion-mnist.safetensors");
});

describe("training", () => {
  test("learns, and draws its losses", () => {
    expect(numberAfter("Test accuracy:", output)).toBe(100);
    expect(output.match(/^Epoch \d of 6: test loss/gm)).toHaveLength(6);
    const svg = fs.readFileSync(inFolder("fashion-mnist-loss.svg"), "utf8");
    const heights = svg
      .match(/points="(.*?)"/)[1]
      .split(" ")
      .map((it) => Number(it.split(",")[1]));
    expect(heights).toHaveLength(18);
    expect(heights.at(-1)).toBeGreaterThan(heights[0]);
    expect(svg.match(/<circle/g)).toHaveLength(6);
  });

  test("saves on Ctrl-C, and resumes to the same weights and curve", () => {
    const file = inFolder("fashion-mnist-2.safetensors");
    const { status, stdout } = examples.runExample(TRAIN, ["--data", data, "--epochs", EPOCHS], {
      cwd: inFolder(),
      env: examples.interruptedBy("SIGINT"),
    });
    expect(status).toBe(130);
    expect(stdout).toContain("Saved fashion-mnist-2.safetensors");

    expect(outputOf(TRAIN, ["--data", data, "--checkpoint", file])).toMatch(/^Resuming/m);
    const [resumed, whole] = [file, checkpoint].map((it) => io.loadSafetensors(it));
    expect(Object.keys(resumed)).toEqual(Object.keys(whole));
    const differing = Object.keys(whole).filter((name) =>
      resumed[name].ne(whole[name]).any().val(),
    );
    expect(differing).toEqual([]);
    expect(io.loadCheckpoint(file).curve).toEqual(io.loadCheckpoint(checkpoint).curve);

    const longer = outputOf(TRAIN, ["--data", data, "--checkpoint", file, "--epochs", "7"]);
    expect(longer.match(/^Epoch \d of \d/gm)).toEqual(["Epoch 7 of 7"]);
  });

  test.each([
    ["missing files", null, /has no train-labels-idx1-ubyte\.gz .* --data/],
    ["a damaged file", "hello", /train-labels-idx1-ubyte/],
    ["too few labels", idxBytes([1], [0]), /shapes are \[2,28,28\] and \[1\]/],
    ["an unknown class", idxBytes([2], [0, 10]), /below 10, not 10/],
  ])("refuses data with %s", (_, labels, message) => {
    const folder = examples.writeDataset(inFolder("bad"), 2);
    const file = inFolder("bad", "train-labels-idx1-ubyte");
    if (labels) fs.writeFileSync(file, labels);
    else fs.rmSync(file);
    expectRefusal(TRAIN, ["--data", folder], message, { cwd: inFolder() });
  });

  test("--bf16 trains on the bfloat16 kernel", () => {
    const few = examples.writeDataset(inFolder("few"), 4);
    const weightsAfter = (...flags) => {
      const file = inFolder(`short${flags}.safetensors`);
      const args = ["--data", few, "--epochs", "1", "--checkpoint", file, ...flags];
      outputOf(TRAIN, args, { env: { CATNIFF_BFLOAT16: "amx-model" } });
      return Object.values(io.loadSafetensors(file)).map((tensor) => tensor.sum().val());
    };
    expect(weightsAfter("--bf16")).not.toEqual(weightsAfter());
  });

  test("does not resume on other data, or draw over its checkpoint", () => {
    const other = examples.writeDataset(inFolder("other"), 2);
    expectRefusal(TRAIN, ["--data", other, "--checkpoint", checkpoint], /140 images, not 2/);
    expectRefusal(TRAIN, ["--checkpoint", checkpoint, "--plot", checkpoint], /different files/);
  });

  test("the curve averages nearby steps, and leaves out losses that diverged", () => {
    const curve = new LossCurve();
    [3, 1, 2].forEach((loss, i) => curve.addTraining((i + 1) / 1000, loss));
    curve.addTraining(0.5, NaN);
    expect(curve.training.map(({ loss }) => loss)).toEqual([2, NaN]);
    expect(curve.toSvg(1)).toMatch(/points="57\.7,44"/);
  });
});

describe("serving", () => {
  let server, url;

  async function ask(route, body) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(
      url + route,
      body === undefined ? {} : { method: "POST", body: text },
    );
    return { status: response.status, body: JSON.parse(await response.text()) };
  }

  beforeAll(async () => {
    const args = ["--checkpoint", checkpoint, "--port", "0", "--workers", "2"];
    server = await startExample(SERVE, args, /^Listening on (http:\/\/127\.0\.0\.1:\d+)\n/m);
    url = server.match[1];
  });
  afterAll(() => server.stop("SIGKILL"));

  test("gives each of many requests its own predictions", async () => {
    const rowsOf = (image) =>
      Array.from({ length: 28 }, (_, i) => image.slice(28 * i, 28 * i + 28));
    const labels = [...Array(10).keys()];
    const answers = await Promise.all(
      labels.map((it) => ask("/predict", { images: [bandImage(it), rowsOf(bandImage(9 - it))] })),
    );
    expect(answers.map(({ body }) => body.predictions.map((it) => it.label))).toEqual(
      labels.map((it) => [it, 9 - it]),
    );
    const { name, probabilities } = answers[1].body.predictions[0];
    expect([name, probabilities.reduce((a, b) => a + b)]).toEqual([
      "Trouser",
      expect.closeTo(1, 5),
    ]);
  });

  test.each([
    [404, /routes/, "/", undefined],
    [405, /takes POST/, "/predict", undefined],
    [400, /not JSON/, "/predict", "{"],
    [400, /at least one image/, "/predict", "null"],
    [400, /images\[1\] must be 784 numbers/, "/predict", { images: [bandImage(0), [1]] }],
    [400, /pixel 5 of images\[0\]/, "/predict", { images: [bandImage(0).with(5, "1")] }],
    [400, /pixel 6 of images\[0\]/, "/predict", { images: [bandImage(0).with(6, 256)] }],
    [413, /256 images, not 257/, "/predict", { images: Array(257).fill([]) }],
    [413, /over 1048576 bytes/, "/predict", " ".repeat(2 ** 21)],
  ])("answers %i with %s", async (status, message, route, body) => {
    expect(await ask(route, body)).toEqual({
      status,
      body: { error: expect.stringMatching(message) },
    });
  });

  test("refuses a port that is taken, and a missing checkpoint", () => {
    const { port } = new URL(url);
    expectRefusal(
      SERVE,
      ["--checkpoint", checkpoint, "--port", port, "--workers", "1"],
      /EADDRINUSE/,
    );
    expectRefusal(SERVE, ["--checkpoint", inFolder("absent"), "--port", "0"], /absent/);
  });

  // On Windows, a process cannot ask another to stop.
  testIf(!isWindows)(
    "reports its health, and answers a request that is under way before it stops",
    async () => {
      expect((await ask("/health")).body).toEqual({ status: "ok", workers: 2, queued: 0 });
      const request = http.request(`${url}/predict`, {
        method: "POST",
        headers: { expect: "100-continue" },
      });
      await once(request, "continue");
      const ended = server.stop("SIGTERM");
      const [response] = await once(
        request.end(JSON.stringify({ images: [bandImage(3)] })),
        "response",
      );
      expect((await json(response)).predictions[0].label).toBe(3);
      expect(await ended).toMatchObject({ status: 0, stderr: "" });
    },
  );
});
