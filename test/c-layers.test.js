"use strict";
// The C code keeps to its layers, and what differs between systems stays in src/platform/.

const fs = require("node:fs");
const path = require("node:path");

const { ROOT, layersInCycles, readSources } = require("./support/sources");

/** Each layer, with the others that it may include. */
const MAY_INCLUDE = {
  platform: [],
  device: [],
  core: ["device", "platform"],
  cpu: ["device", "platform"],
  cuda: ["device"],
  mpi: ["device", "platform"],
  ops: ["core", "device", "platform"],
  autograd: ["ops", "core", "device", "platform"],
  optim: ["autograd", "ops", "core", "device", "platform"],
  distributed: ["ops", "core", "device", "platform"],
  compile: ["cpu", "core", "device", "platform"],
  binding: [
    "compile",
    "distributed",
    "optim",
    "autograd",
    "ops",
    "cpu",
    "core",
    "device",
    "platform",
  ],
};

/** Text that belongs to one layer only, and what to do when it turns up in another. */
const RESERVED = [
  {
    pattern: /<(js_native_api|node_api)\w*\.h>|\bnapi_\w+/,
    layer: "binding",
    fix: "pass plain C values in from src/binding/",
  },
  {
    pattern: new RegExp(
      [
        /\b(__(linux|GLIBC|APPLE)__|_WIN32)\b/,
        /<(malloc|features|sys\/(mman|syscall|prctl|sysinfo|auxv|epoll|eventfd)|linux\/\w+)\.h>/,
        /"\/(proc|sys)\//,
        /\b(sched_([gs]etaffinity|getcpu)|pthread_\w+_np|syscall|prctl|get_nprocs|getauxval)\b/,
        /\b(madvise|mremap|malloc_trim|memalign|gettid|secure_getenv|dlmopen|cpu_set_t)\b/,
        /\b(MADV_\w+|RTLD_DEEPBIND|CLOCK_MONOTONIC_(COARSE|RAW))\b/,
      ]
        .map(({ source }) => source)
        .join("|"),
    ),
    layer: "platform",
    fix: "wrap it in a function of src/platform/platform.h, with a fallback for other systems",
  },
  {
    pattern: /<(pthread|dlfcn|unistd|sched|windows)\.h>|\b(posix_memalign|[gs]etenv)\b/,
    layer: "platform",
    // These plugins are built for Linux alone.
    except: ["cuda", "mpi"],
    fix: "use src/platform/, which works on Windows too",
  },
];

function layerOf(file) {
  const [top, folder] = file.split("/");
  return top === "src" ? folder : top;
}

/** The file that `#include "name"` means: beside the includer, or else under src/ or cuda/. */
function resolveInclude(file, name) {
  return [path.dirname(file), "src", "cuda"]
    .map((folder) => path.posix.join(folder, name))
    .find((candidate) => fs.existsSync(path.join(ROOT, candidate)));
}

function offencesIn(file, text) {
  const layer = layerOf(file);
  const allowed = MAY_INCLUDE[layer];
  if (!allowed) return [`${file}: give the layer "${layer}" its place in MAY_INCLUDE.`];

  const code = text.replace(/\/\*[^]*?\*\/|(?<!:)\/\/.*/g, (comment) => comment.replace(/./g, ""));
  return code.split("\n").flatMap((line, index) => {
    const offences = [];
    const name = /^\s*#\s*include\s*["<](.*)[">]/.exec(line)?.[1];
    const included = name && resolveInclude(file, name);
    if (included && ![layer, ...allowed].includes(layerOf(included))) {
      offences.push(
        `${layer} may not include ${name}; move what both need to a lower layer (${allowed.join(", ")})`,
      );
    }
    for (const reserved of RESERVED) {
      const isFree = [reserved.layer, ...(reserved.except ?? [])].includes(layer);
      const found = !isFree && reserved.pattern.exec(line);
      if (found) offences.push(`${found[0]} belongs in ${reserved.layer}; ${reserved.fix}`);
    }
    return offences.map((offence) => `${file}:${index + 1}: ${offence}.`);
  });
}

test("no C or CUDA file reaches outside its layer", () => {
  const sources = readSources(["src", "cuda"], /\.(c|h|cu|cuh|def)$/);
  expect(new Set(sources.map(([file]) => layerOf(file))).size).toBeGreaterThan(7);
  expect(sources.flatMap(([file, text]) => offencesIn(file, text))).toEqual([]);
});

test("the layers form no cycle", () => {
  expect(layersInCycles(MAY_INCLUDE)).toEqual([]);
});

test.each([
  ["src/core/a.c", '#include "ops/ops.h"', /:1: core may not include ops\/ops.h/],
  ["src/ops/a.c", '/* one\ntwo */\n#include "../cpu/cpu.h"', /:3: ops may not include/],
  ["cuda/a.cu", "#include <cpu/cpu.h>", /cuda may not include/],
  ["src/ops/a.c", "#include <node_api.h>", /belongs in binding/],
  ["src/cpu/a.c", "cpu = sched_getcpu(); /* madvise */", /sched_getcpu belongs in platform/],
  ["src/compile/a.h", "#include <pthread.h>", /works on Windows too/],
  ["src/extra/a.c", "", /give the layer "extra" its place/],
])("the check catches %s with %j", (file, text, offence) => {
  expect(offencesIn(file, text)).toEqual([expect.stringMatching(offence)]);
});
