"use strict";
// Checkpoints that release 0.1.0 wrote load, and go on as they did there.

const library = require("catniff-native");
const old = require("catniff-native/v0.4");
const { failure } = require("../support/errors");
const { makeJob, makers } = require("./released-jobs");
const { fixture, temporaryFolder } = require("./support");

const { Optim, io } = library;
const at = temporaryFolder();
const load = (name, parts) => io.loadCheckpoint(fixture(`version-1/${name}.checkpoint`), parts);
const near = (values, digits = 4) => values.map((value) => expect.closeTo(value, digits));

let warnings;
beforeEach(() => (warnings = jest.spyOn(process, "emitWarning").mockImplementation(() => {})));

test.each(Object.keys(makers(library, old)))("%s resumes, also after it is saved again", (name) => {
  const [first, second] = [0, 1].map(() => makeJob(library, old, name));
  const { later } = load(name, first.parts);
  io.saveCheckpoint(at("file"), first.parts);
  io.loadCheckpoint(at("file"), second.parts);
  const reached = first.train(4);
  expect(reached).toEqual(near(later, name === "float16" ? 1 : 4));
  expect(second.train(4)).toEqual(reached);
});

test("float16 state is widened, and float16 statistics load into float32 ones", () => {
  const { model, optimizer } = makeJob(library, old, "float16").parts;
  model.norm.runningVar = model.norm.runningVar.cast("float32");
  const { now } = load("float16", { model, optimizer });
  const stored = io.loadSafetensors(fixture("version-1/float16.checkpoint"));
  const [before, after] = [
    stored["optimizer.velocityBuffers.0"],
    optimizer.velocityBuffers.get(model.first),
  ];
  expect([before.dtype, after.dtype, after.val()]).toEqual(["float16", "float32", before.val()]);
  expect([model.norm.runningVar.dtype, model.norm.runningVar.item()]).toEqual(["float32", now[3]]);
});

test("a weight in a Map comes back if the optimizer saved it", () => {
  const { parts } = makeJob(library, old, "map-trained");
  load("map-trained", parts);
  expect(parts.model.heads.get("price").weight.item()).not.toBe(5);
  expect(warnings).not.toHaveBeenCalled();
});

test("a weight in a Map that was not saved is named, and is trained from now on", () => {
  const { parts, train } = makeJob(library, old, "map-untrained", true);
  const { weight } = parts.model.heads.get("price");
  const { later } = load("map-untrained", parts);
  expect(warnings).toHaveBeenCalledWith(expect.stringMatching(/present values: "model.heads/));
  expect(weight.item()).toBe(5);
  expect(train(4)).toEqual(near(later));
  expect([weight, parts.model.first].map((it) => parts.optimizer.stepCounts.get(it))).toEqual([
    4, 8,
  ]);
});

test("a subclass may have been renamed, or have gained a state dict", () => {
  const { first, second } = makeJob(library, old, "subclass").parts.model;
  class Renamed extends Optim.Adam {
    stateDict() {
      return { inner: super.stateDict() };
    }
    loadStateDict({ inner }) {
      super.loadStateDict(inner);
    }
  }
  const optimizer = new Renamed([first, second]);
  load("subclass", { optimizer });
  expect([optimizer.calls, optimizer.stepCounts.get(first)]).toEqual([4, 4]);
});

test.each([
  ["adamw-cosine", "Adam", /is AdamW in the file, but Adam here/],
  ["subclass", "SGD", /is Counting in the file, but SGD here/],
  ["own-class", "SGD", /is Averaging in the file, but SGD here/],
])("%s is refused by %s", (name, other, message) => {
  const { first, second } = makeJob(library, old, name).parts.model;
  const optimizer = new Optim[other]([first, second]);
  expect(() => load(name, { optimizer })).toThrow(failure("FILE", message));
  expect(optimizer.momentumBuffers.size).toBe(0);
});
