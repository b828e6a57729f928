"use strict";
// A large table's gradient holds only the rows that were taken, until something reads it. Nothing
// but the time may show that.

const { Optim, Tensor, clipGradNorm, manualSeed, nn } = require("catniff-native");
const { commandsOf, pathsOf } = require("../support/commands");

const [ROWS, WIDTH] = [7001, 39];

function lookups(step, count) {
  // Rows repeat within a lookup and between lookups, and the table's ends are among them.
  return Array.from({ length: count }, (_, lookup) =>
    Tensor.arange(300)
      .mul(ROWS - 1 + 100 * (lookup + step))
      .remainder(250)
      .mul(28),
  );
}

/** The gradient of a view of the table is always dense. */
function backward(table, indices, { isDense = false, ...options } = {}) {
  // Memory that is not written then holds no zeros.
  Tensor.full(table.shape, NaN, { dtype: table.dtype }).dispose();
  const source = isDense ? table.slice([[0, ROWS]]) : table;
  const terms = indices.map((it) => source.index(it).sin().sum());
  terms.reduce((a, b) => a.add(b)).backward(options);
}

function twins(dtype = "float32") {
  manualSeed(1);
  const table = Tensor.randn([ROWS, WIDTH], { dtype });
  return [false, true].map((isDense) => ({
    isDense,
    table: table.clone().detach().withGrad(true),
  }));
}

const bytesOf = (tensor) => Buffer.from(tensor.contiguous().value.buffer);
const expectSame = ([a, b]) => expect(bytesOf(a).equals(bytesOf(b))).toBe(true);

test("a step on an embedding writes the table's size only in the optimizer", () => {
  const layer = new nn.Embedding(ROWS, WIDTH);
  const optimizer = new Optim.SGD([layer.weight], { lr: 0.1 });
  const commands = commandsOf(() => {
    layer.forward([1, 5, 5]).sum().backward();
    optimizer.step();
  });
  const large = commands.filter(({ outputs }) => outputs[0].join() === `${ROWS},${WIDTH}`);
  expect(large.filter(({ name }) => name !== "PUT_ADD")).toMatchObject([
    { name: "OPTIMIZER_STEP", paths: ["SPARSE"] },
  ]);
});

test.each([
  ["Adam", {}, "float32", 1],
  ["AdamW", { weightDecay: 0.1 }, "float32", 3],
  ["SGD", { momentum: 0.9, weightDecay: 0.1 }, "float64", 2],
  ["RMSprop", { centered: true }, "float32", 1],
])("%s %j steps %s as on a dense gradient, after %d lookups", (name, options, dtype, count) => {
  const tables = twins(dtype).map(({ table, isDense }) => {
    const optimizer = new Optim[name]([table], { lr: 0.01, ...options });
    for (let step = 0; step < 3; step++) {
      backward(table, lookups(step, count), { isDense });
      expect(pathsOf(() => optimizer.step()).includes("SPARSE")).toBe(!isDense);
      optimizer.zeroGrad();
    }
    return table;
  });
  expectSame(tables);
});

const READERS = {
  "its array": (table) => table.grad,
  "an op": (table) => table.grad.mul(2),
  "a view": (table) => table.grad.t().slice([[3, 9]]),
  "a cast": (table) => table.grad.cast("float64"),
  clipping(table) {
    clipGradNorm([table], 0.5);
    return table.grad;
  },
  accumulation(table, isDense) {
    backward(table, lookups(1, 1), { isDense, zeroGrad: false });
    return table.grad;
  },
  "a step after a write to it"(table) {
    table.grad.value[WIDTH + 1] = 3;
    new Optim.SGD([table], { lr: 1 }).step();
    return table;
  },
  "a step on its transpose"(table) {
    const other = Tensor.zeros([WIDTH, ROWS], { requiresGrad: true });
    other.grad = table.grad.t();
    new Optim.SGD([other], { lr: 1 }).step();
    return other;
  },
};

test.each(Object.keys(READERS))("%s finds the zeros", (name) => {
  expectSame(
    twins().map(({ table, isDense }) => {
      backward(table, lookups(0, 2), { isDense });
      return READERS[name](table, isDense);
    }),
  );
});

test.each([0, 1])("a tied table's other gradient joins the sum, from place %d", (place) => {
  const [{ table }] = twins();
  const terms = [() => table.index([2, 2, 4]).sum(), () => table.mul(10).sum()];
  terms[place]()
    .add(terms[1 - place]())
    .backward();
  expect(
    table.grad
      .slice([
        [0, 5],
        [0, 1],
      ])
      .flatten()
      .val(),
  ).toEqual([10, 10, 12, 10, 11]);
  expect(table.grad.cast("float64").sum().item()).toBe((10 * ROWS + 3) * WIDTH);
});
