"use strict";

const { Tensor, compile, cuda } = require("catniff-native");
const { emulatedEvents } = require("./child");
const { gptTrainer } = require("./gpt");

const STEPS = 15;
const lossesOf = (step) => Array.from({ length: STEPS }, () => step().val());

test.each(["cuda", "cpu"])("a GPT made on %s follows the CPU's losses on the device", (madeOn) => {
  const expected = lossesOf(gptTrainer("cpu"));
  const losses = lossesOf(gptTrainer("cuda", madeOn));
  expect(expected.at(-1)).toBeLessThan(expected[0] / 2);
  losses.forEach((loss, step) => expect(loss).toBeCloseTo(expected[step], 3));
});

test("training repeats to the last bit", () => {
  expect(lossesOf(gptTrainer("cuda"))).toEqual(lossesOf(gptTrainer("cuda")));
});

test("a compiled step gives the plain one's losses, also when it is asynchronous", async () => {
  const step = compile(gptTrainer("cuda", "cpu"));
  const losses = [step(), ...(await Promise.all([step.async(), step.async()]))];
  const plain = gptTrainer("cuda", "cpu");
  expect(losses.map((loss) => loss.val())).toEqual(losses.map(() => plain().val()));
});

test("a compiled function moves queued results to the device and back", () => {
  const there = compile((x) => x.add(1).to("cuda").mul(2).to("cpu").add(1));
  expect(there(new Tensor([1, 2])).val()).toEqual([5, 7]);
});

test("a step reads nothing back until its loss is read", () => {
  const step = gptTrainer("cuda");
  // The first read after this throws, so it shows where that read is.
  Tensor.ones([2], { device: "cuda" }).index(new Tensor([5]).to("cuda"));
  const loss = step();
  expect(() => loss.val()).toThrow(/index 5/);
  expect(loss.val()).toBeGreaterThan(0);
});

if (cuda.isEmulated()) {
  test("steps after the first, which holds the trials, neither download nor wait", () => {
    const events = emulatedEvents({}, () => {
      const mark = (event) =>
        require("node:fs").appendFileSync(process.env.CATNIFF_EMULATED_LOG, `${event} 0\n`);
      const step = require("./test/cuda/gpt").gptTrainer("cuda");
      step();
      mark("started");
      const loss = step();
      mark("trained");
      loss.val();
    });
    const kinds = events.map(([event]) => event).join(" ");
    const [, training, reading] = kinds.split(/started|trained/);
    expect(training).not.toMatch(/download|wait/);
    expect(reading).toMatch(/download.*wait/);
  });
}
