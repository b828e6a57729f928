"use strict";
// Loops that never yield, and so never let a finalizer run.

const assert = require("node:assert/strict");

const { load } = require("./installed");

const MB = 2 ** 20;

/** How far each measure rose above where it started, while `body` ran `count` times. */
function growthIn(count, body) {
  const measure = () => {
    const { liveBytes, pooledBytes, tensors } = load().memoryStats();
    return {
      heldMb: (liveBytes + pooledBytes) / MB,
      rssMb: process.memoryUsage.rss() / MB,
      tensors,
    };
  };
  const start = measure();
  const growth = { heldMb: 0, rssMb: 0, tensors: 0 };
  for (let i = 1; i <= count; i++) {
    body(i);
    if (i % (count / 100) !== 0) continue;
    for (const [name, value] of Object.entries(measure()))
      growth[name] = Math.max(growth[name], Math.round(value - start[name]));
  }
  return growth;
}

function checkFlatMemory() {
  const { Tensor } = load();
  // Emulators are far faster at integers.
  const megabyte = Tensor.ones([MB / 4], { dtype: "int32" });
  const large = growthIn(1000, () => megabyte.add(megabyte));
  const message = `1,000 dropped results of 1 MB: ${JSON.stringify(large)}`;
  assert.ok(large.heldMb < 200 && large.rssMb < 300, message);

  const scalar = new Tensor(1);
  const small = growthIn(100_000, () => scalar.add(scalar));
  assert.ok(small.tensors < 50_000, `100,000 dropped scalars: ${JSON.stringify(small)}`);
  return { large, small };
}

module.exports = { checkFlatMemory };
