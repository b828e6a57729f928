"use strict";
// Packs build-cuda/catniff-cuda.tar.gz: all that a GPU host with no network, Node or compiler needs
// to run the tests and the benchmark. test/cuda/bundle/main.js is what it runs there.
//
//   --arch 90,120   compute capabilities to build for; 80,90 by default

const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { parseArgs } = require("node:util");
const { BuildError, LIBRARY, buildCuda } = require("./build-cuda");

const ROOT = path.join(__dirname, "..");
const NAME = "catniff-cuda";
const ARCHIVE = path.join(ROOT, "build-cuda", `${NAME}.tar.gz`);
const MOST_BYTES = 60e6;
const ADDON = "build/Release/catniff.node";
const TEST_PACKAGES = ["jest", "fast-check"];
// The sources come too, so that a host with nvcc can try a change to a kernel.
const PARTS = [
  ...["LICENSE", "package.json", "jest.config.js", "docs/cuda.md"],
  ...["bench", "cuda", "examples", "lib", "scripts", "src", "test"],
  ...[ADDON, path.relative(ROOT, LIBRARY)],
];
const LAUNCHER = `#!/bin/sh
here=$(dirname "$0")
exec "$here/bin/node" "$here/test/cuda/bundle/main.js" "$@"
`;

/** The folders in node_modules that the library and its tests need, as the lock file lists them. */
function packageFolders() {
  /** @type {Record<string, Record<string, object | undefined>>} */
  const packages = JSON.parse(
    fs.readFileSync(path.join(ROOT, "package-lock.json"), "utf8"),
  ).packages;
  const folders = new Set([""]);
  for (const folder of folders) {
    const names = [
      ...Object.keys(packages[folder].dependencies ?? {}),
      ...(folder ? [] : TEST_PACKAGES),
    ];
    for (const name of names) {
      let owner = folder;
      while (owner && !packages[`${owner}/node_modules/${name}`])
        owner = owner.replace(/\/?node_modules\/(@[^/]+\/)?[^/]+$/, "");
      folders.add(path.join(owner, "node_modules", name));
    }
  }
  // A nested package travels inside its owner's folder.
  return [...folders].filter((folder) => folder.lastIndexOf("node_modules/") === 0);
}

/** @param {string} file */
function copyNode(file) {
  if (Object(process.config.variables).node_shared) {
    throw new BuildError(
      `${process.execPath} needs this machine's libnode. Run this with a Node from nodejs.org.`,
    );
  }
  fs.mkdirSync(path.dirname(file));
  // Without strip it is only a few megabytes larger.
  if (spawnSync("strip", ["-o", file, process.execPath]).status !== 0)
    fs.copyFileSync(process.execPath, file);
}

function pack() {
  const extras = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-bundle-"));
  try {
    copyNode(path.join(extras, "bin", "node"));
    fs.writeFileSync(path.join(extras, "run"), LAUNCHER, { mode: 0o755 });
    // Many small images have gzip and no xz.
    execFileSync("tar", [
      ...[
        "-czhf",
        ARCHIVE,
        "--hard-dereference",
        "--owner=0",
        "--group=0",
        `--transform=s,^,${NAME}/,`,
      ],
      ...["__pycache__", "*.map", "*.d.ts", ".bin"].map((pattern) => `--exclude=${pattern}`),
      ...["-C", extras, "run", "bin", "-C", ROOT, ...PARTS, ...packageFolders()],
    ]);
  } finally {
    fs.rmSync(extras, { recursive: true });
  }
}

async function main() {
  const { values } = parseArgs({ options: { arch: { type: "string" } } });
  if (!fs.existsSync(path.join(ROOT, ADDON)))
    throw new BuildError('The addon is not built. Run "npm run build" first.');
  await buildCuda({ arch: values.arch ?? process.env.CATNIFF_CUDA_ARCH ?? "80,90", strict: true });
  // The host cannot rebuild an addon that is older than the library.
  const { native } = require("../lib/engine/native");
  if (native.loadPlugin(LIBRARY) !== undefined)
    throw new BuildError(
      `The addon refuses the library: ${native.errorMessage()}. Run "npm run build".`,
    );

  pack();
  const { size } = fs.statSync(ARCHIVE);
  const summary = `${ARCHIVE} is ${(size / 1e6).toFixed(1)} MB`;
  if (size >= MOST_BYTES)
    throw new BuildError(
      `${summary}, and must be under ${MOST_BYTES / 1e6}. Name fewer with --arch.`,
    );
  console.log(`${summary}. On the GPU's host:\n\n  tar -xzf ${NAME}.tar.gz && ${NAME}/run`);
}

main().catch((error) => {
  const isUsage = /^ERR_PARSE_ARGS/.test(error.code ?? "");
  console.error(error instanceof BuildError || isUsage ? error.message : error);
  process.exitCode = 1;
});
