"use strict";
// The prediction server's queue and failures, with a stand-in for the model.

const { once } = require("node:events");
const { Predictor } = require("../../examples/server/predictor");
const { createServer } = require("../../examples/server/routes");

const PIXELS = 28 * 28;

/** The stand-in's logits are an image's first ten pixels. */
const imageOf = (label) => new Float32Array(PIXELS).fill(9, label, label + 1);
const logitsOf = (images) =>
  images
    .flatten(1)
    .slice([[], [0, 10]])
    .mul(2);

let forward, predictor, server;

beforeEach(() => {
  forward = jest.fn(logitsOf);
  predictor = new Predictor({ forward }, { device: "cpu", queueLimit: 2 });
  server = createServer(predictor).listen(0, "127.0.0.1");
  return once(server, "listening");
});
afterEach(() => {
  jest.restoreAllMocks();
  return once(server.close(), "close");
});

const urlOf = (route) => `http://127.0.0.1:${server.address().port}${route}`;
const post = (label) =>
  fetch(urlOf("/predict"), {
    method: "POST",
    body: JSON.stringify({ images: [[...imageOf(label)]] }),
  });
const outcomeOf = (label) =>
  predictor.predict(imageOf(label)).then(
    ([prediction]) => prediction.label,
    (error) => error.message,
  );

test("refuses requests past its queue, and takes more once that has emptied", async () => {
  const outcomes = Promise.all([1, 2, 3, 4].map(outcomeOf));
  expect(predictor.queued).toBe(2);
  expect(await outcomes).toEqual([1, 2, 3, "the queue is full"]);
  expect([predictor.queued, await outcomeOf(5)]).toEqual([0, 5]);
});

test("reports a full queue in its health, and with a 503", async () => {
  jest.spyOn(Predictor.prototype, "queued", "get").mockReturnValue(2);
  expect(await (await fetch(urlOf("/health"))).json()).toMatchObject({ status: "ok", queued: 2 });
  const response = await post(1);
  expect([response.status, response.headers.get("retry-after"), await response.json()]).toEqual([
    503,
    "1",
    { error: "the queue is full" },
  ]);
  expect(forward).not.toHaveBeenCalled();
});

test("a failure of the model costs only its own request, and no place in the queue", async () => {
  const log = jest.spyOn(console, "error").mockImplementation(() => {});
  forward.mockImplementationOnce((images) => logitsOf(images).reshape([3]));
  const response = await post(1);
  expect([response.status, await response.json()]).toEqual([
    500,
    { error: "the model failed on this request" },
  ]);
  expect(log.mock.calls).toEqual([[expect.stringContaining("reshape")]]);
  expect(await Promise.all([1, 2, 3].map(outcomeOf))).toEqual([1, 2, 3]);
});
