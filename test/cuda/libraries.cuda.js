"use strict";
// Which of cuBLAS, cuBLASLt, cuDNN and our own kernels serves, and what happens when one is wrong.

const { Tensor, autocast, cuda } = require("catniff-native");
const { commandsOf, pathsOf } = require("../support/commands");
const { emulatedEvents, runChild } = require("./child");
const { expectClose } = require("./compare");

const onEmulation = cuda.isEmulated() ? describe : describe.skip;
const random = (shape, options) => Tensor.uniform(shape, -1, 1, { device: "cuda", ...options });

/** The paths of a convolution, of its weight's gradient and of its input's. */
function convolutionPaths(dtype, image, kernel, ...geometry) {
  const [x, weight] = [image, kernel].map((shape) => random(shape, { dtype, requiresGrad: true }));
  return commandsOf(() =>
    x
      .conv2d(weight, undefined, ...geometry)
      .sum()
      .backward(),
  )
    .filter(({ name }) => name.startsWith("CONV"))
    .map(({ paths }) => paths.join(" "));
}

test("a depthwise convolution has kernels of its own", () => {
  const paths = convolutionPaths("bfloat16", [2, 4, 6, 6], [8, 1, 3, 3], 1, 1, 1, 4);
  expect(paths).toEqual(["DEPTHWISE", "DEPTHWISE", "DEPTHWISE"]);
});

test("a 1x1 convolution unfolds nothing but for its weight's gradient", () => {
  const paths = convolutionPaths("float64", [2, 4, 6, 6], [8, 4, 1, 1]);
  expect(paths).toEqual(["POINTWISE", "UNFOLDED", "POINTWISE"]);
});

test("a float32 convolution is not rounded to TF32", () => {
  const x = Tensor.full([2, 32, 8, 8], 1 + 2 ** -13, { device: "cuda" });
  const weight = Tensor.eye(32, 32, { device: "cuda" }).reshape([32, 32, 1, 1]);
  expect(x.conv2d(weight).min().val()).toBeCloseTo(1 + 2 ** -13, 5);
});

// A GPU may lack cuDNN or bfloat16, and the real libraries are free to decline a shape.
onEmulation("the fast paths", () => {
  test.each([
    ["float32", 16, ["EPILOGUE"]],
    ["float16", 16, ["TENSOR_CORES", "EPILOGUE"]],
    ["bfloat16", 16, ["TENSOR_CORES", "EPILOGUE"]],
    ["bfloat16", 1, ["TENSOR_CORES"]],
    ["float64", 16, []],
  ])("a %s layer of %d outputs takes %j", (dtype, outputs, paths) => {
    const [x, weight, bias] = [[3, 5, 8], [outputs, 8], [outputs]].map((shape) =>
      random(shape, { dtype }),
    );
    expect(commandsOf(() => x.linear(weight, bias))).toMatchObject([{ name: "MATMUL", paths }]);
  });

  test.each([
    [1024, 8],
    [257, 7],
  ])("autocast rounds the factors of %d rows by %d, and nothing else", (size, depth) => {
    const [x, weight, bias] = [[size, depth], [size, depth], [size]].map((shape) => random(shape));
    let y;
    const paths = pathsOf(() => (y = autocast(() => x.linear(weight, bias))));
    expect(paths).toEqual(["REPACKED", "BFLOAT16", "EPILOGUE"]);
    const rounded = (factor) => factor.to("cpu").cast("bfloat16").cast("float32");
    expectClose("y", y, rounded(x).linear(rounded(weight), bias.to("cpu")));
  });

  test("autocast leaves smaller factors as they lie", () => {
    const [x, image] = [random([64, 64]), random([2, 8, 5, 5])];
    expect(pathsOf(() => autocast(() => x.matmul(x)))).toEqual(["TF32"]);
    const weight = random([8, 8, 3, 3]);
    expect(pathsOf(() => autocast(() => image.conv2d(weight)))).toEqual(["CUDNN", "RELAID"]);
  });

  test.each([
    ["float32", 1, ["CUDNN", "CUDNN", "CUDNN"]],
    ["bfloat16", 1, Array(3).fill("CUDNN RELAID")],
    // The emulation has no deterministic algorithm for these gradients.
    ["float32", 2, ["CUDNN", "UNFOLDED", "UNFOLDED"]],
  ])("a %s convolution with dilation %d takes %j", (dtype, dilation, paths) => {
    expect(convolutionPaths(dtype, [2, 4, 6, 6], [8, 4, 3, 3], 1, 1, dilation)).toEqual(paths);
  });

  /** The events of a second run of `step`, which is given the library. */
  function steadyEvents(step) {
    const events = emulatedEvents(
      {},
      (lib, source) => {
        const run = (0, eval)(source);
        for (let i = 0; i < 2; i++) {
          lib.Tensor.arange(1, undefined, undefined, { device: "cuda" });
          lib.tidy(() => void run(lib));
        }
      },
      String(step),
    ).map(([event]) => event);
    return events.slice(events.lastIndexOf("SEQUENCE") + 2);
  }

  test("a batch of odd matrices takes one product", () => {
    const events = steadyEvents(({ Tensor }) => {
      const heads = Tensor.ones([6, 7, 3, 5], { device: "cuda" }).transpose(1, 2);
      heads.matmul(heads.transpose(2, 3));
    });
    expect(events.slice(events.indexOf("MATMUL"), events.indexOf("MATMUL") + 5).join(" ")).toMatch(
      /^MATMUL launch launch launch(?! launch)/,
    );
  });

  test("trials and cuDNN's choices are not repeated", () => {
    const events = steadyEvents(({ Tensor }) => {
      const ones = (...shape) => Tensor.ones(shape, { device: "cuda", dtype: "float16" });
      ones(2, 8, 5, 5)
        .conv2d(ones(8, 8, 3, 3))
        .linear(ones(4, 3), ones(4));
    });
    expect(events).toEqual(expect.arrayContaining(["CONV", "MATMUL"]));
    expect(events.filter((event) => ["download", "cudnn-ranking"].includes(event))).toEqual([]);
  });
});

onEmulation("a fault", () => {
  /** Compares some products and convolutions with the CPU's, twice. Returns the paths taken. */
  function compareTwice() {
    const { compareDevices } = require("./test/cuda/compare");
    const { commandsOf } = require("./test/support/commands");
    const samples = [
      { shapes: [[9, 24], [16, 24], [16]], run: (x, weight, bias) => x.linear(weight, bias) },
      { shapes: [[2, 8, 4, 8]], run: (x) => x.transpose(1, 2).matmul(x.permute([0, 2, 3, 1])) },
      {
        shapes: [[2, 3, 9, 8], [4, 3, 3, 2], [4]],
        run: (x, weight, bias) => x.conv2d(weight, bias),
      },
    ];
    const commands = commandsOf(() => {
      for (const sample of [...samples, ...samples])
        for (const dtype of ["float32", "bfloat16"]) compareDevices(sample, dtype);
    });
    return [...new Set(commands.flatMap(({ device, paths }) => (device === "cpu" ? [] : paths)))];
  }

  const WRONG = "failed its check on cuda.*It gave .* where the plain kernel gives";

  test.each(
    [
      ["none", "CUDNN", "UNFOLDED", 0],
      [
        "wrong-cublas",
        "PLAIN",
        "TENSOR_CORES",
        2,
        `cuBLAS's product (on tensor cores|by way of TF32) .* ${WRONG}`,
      ],
      [
        "wrong-cublaslt",
        "TENSOR_CORES",
        "EPILOGUE",
        2,
        `cuBLASLt's product with a bias.* ${WRONG}`,
      ],
      ["wrong-cudnn", "UNFOLDED", "CUDNN", 6, `cuDNN's CONV.* ${WRONG}`],
      ["broken-cudnn", "UNFOLDED", "CUDNN", 6, "failed its check.*cuDNN failed while starting"],
      ["other-cudnn", "UNFOLDED", "CUDNN", 1, "is not used.*another major release"],
      ["no-cudnn", "UNFOLDED", "CUDNN", 0],
      ["old-gpu", "CUDNN", "TENSOR_CORES", 0],
      ["new-gpu", "REPACKED", "UNFOLDED", 0],
    ].map(([fault, taken, avoided, count, warning]) => ({ fault, taken, avoided, count, warning })),
  )(
    "$fault leaves the results right, by $taken and not $avoided",
    ({ fault, taken, avoided, count, warning }) => {
      const { result, warnings } = runChild({ CATNIFF_EMULATED_FAULT: fault }, compareTwice);
      expect(result).toContain(taken);
      expect(result).not.toContain(avoided);
      expect(warnings).toEqual(Array.from({ length: count }, () => expect.stringMatching(warning)));
    },
  );

  test.each([
    ["none", []],
    ["absent.so", [expect.stringMatching(/absent.so is not used/)]],
  ])("CATNIFF_CUDNN_LIBRARY=%s does without cuDNN", (library, expected) => {
    const { result, warnings } = runChild({ CATNIFF_CUDNN_LIBRARY: library }, compareTwice);
    expect(result).not.toContain("CUDNN");
    expect(warnings).toEqual(expected);
  });
});
