"use strict";
// The warning for PyTorch's accumulation loop. It comes once, so each case has a process of its own.

const { runNode } = require("../support/child");

function warningsFor(body) {
  const { status, stderr } = runNode([
    "-e",
    `const { Optim, Tensor } = require("./lib");
     const [w, other] = [1, 2].map((value) => new Tensor([value], { requiresGrad: true }));
     const optimizer = new Optim.SGD([w]);
     const pass = (options) => w.mul(other).square().sum().backward(options);
     for (let step = 0; step < 3; step++) {
       ${body};
       optimizer.step();
     }`,
  ]);
  expect(status).toBe(0);
  return stderr.match(/CatniffWarning: .*zeroGrad: false/g)?.length ?? 0;
}

test.each([
  "optimizer.zeroGrad(); pass(); pass(); pass()",
  "optimizer.zeroGrad(false); pass(); pass()",
  "optimizer.zeroGrad(); pass({ zeroGrad: false }); pass({ zeroGrad: false }); pass()",
])("warns once: %s", (body) => expect(warningsFor(body)).toBe(1));

test.each([
  "optimizer.zeroGrad(); pass()",
  "pass(); pass()",
  "pass(); optimizer.zeroGrad(); pass()",
  "optimizer.zeroGrad(); pass(); pass({ zeroGrad: false })",
  "optimizer.zeroGrad(); pass(); pass({ zeroGrad: true })",
  "optimizer.zeroGrad(); pass(); w.grad.val(); pass()",
  "optimizer.zeroGrad(); pass(); w.grad.value; pass()",
  "optimizer.zeroGrad(); pass(); const first = w.grad; pass(); w.grad = w.grad.add(first)",
  "optimizer.zeroGrad(); pass({ createGraph: true }); pass()",
  "optimizer.zeroGrad(); pass(); other.sum().backward()",
])("is silent: %s", (body) => expect(warningsFor(body)).toBe(0));
