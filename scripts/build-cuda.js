"use strict";
// Builds build-cuda/libcatniff_cuda.so with nvcc, on every core.
//
//   --arch 90,120   compute capabilities to build for; or CATNIFF_CUDA_ARCH
//   --strict        warnings are errors

const { spawn, spawnSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { parseArgs } = require("node:util");

const { writeAbi } = require("./build-abi");

const ROOT = path.join(__dirname, "..");
const LIBRARY = path.join(ROOT, "build-cuda", "libcatniff_cuda.so");
const STAMP = path.join(ROOT, "build-cuda", "sources.hash");
const OLDEST_TOOLKIT = 12;
// Code for x.0 also runs on x.y, so one entry covers a generation.
const DEFAULT_ARCHITECTURES = [70, 75, 80, 90, 100, 110, 120];

/** A failure that the user can act on, and that needs no stack trace. */
class BuildError extends Error {}

/**
 * @param {string} folder relative to the package
 * @returns {string[]} the paths of all files below it, relative to the package
 */
function filesIn(folder) {
  return fs
    .readdirSync(path.join(ROOT, folder), { withFileTypes: true })
    .flatMap((entry) => {
      const name = path.join(folder, entry.name);
      return entry.isDirectory() ? filesIn(name) : [name];
    })
    .sort();
}

/** @param {string} file relative to the package */
function read(file) {
  return fs.readFileSync(path.join(ROOT, file), "utf8");
}

/** @param {unknown} value */
function hashOf(value) {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}

function hashOfSources() {
  return hashOf(["cuda", "src/device"].flatMap(filesIn).map(read));
}

/** Whether the library was built from the sources as they are now, with whatever options. */
function isUpToDate() {
  return (
    [LIBRARY, STAMP].every(fs.existsSync) && fs.readFileSync(STAMP, "utf8") === hashOfSources()
  );
}

/**
 * @param {string} command
 * @param {string[]} args
 * @returns {Promise<void>}
 */
function execute(command, args) {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new BuildError(`This failed: ${command} ${args.join(" ")}`));
    spawn(command, args, { cwd: ROOT, stdio: "inherit" })
      .on("error", fail)
      .on("exit", (status) => (status === 0 ? resolve() : fail()));
  });
}

/**
 * Compiles the sources that changed since the last build, and links them all.
 * @param {object} plan
 * @param {string} plan.compiler
 * @param {string} [plan.launcher] a program that runs the compiler, such as ccache
 * @param {string[]} plan.folders those that hold the sources and headers
 * @param {(source: string) => string[]} plan.compileFlags
 * @param {string[]} plan.linkFlags
 * @param {string} plan.library
 */
async function buildLibrary({ compiler, launcher, folders, compileFlags, linkFlags, library }) {
  const files = [...folders, "src/device"].flatMap(filesIn);
  const headers = files.filter((file) => /\.(h|cuh|def)$/.test(file)).map(read);
  const version = spawnSync(compiler, ["--version"], { encoding: "utf8" }).stdout;
  const objectFolder = path.join(path.dirname(library), "objects");
  fs.mkdirSync(objectFolder, { recursive: true });
  writeAbi(path.join(path.dirname(library), "abi.h"));
  const includeAbi = `-I${path.relative(ROOT, path.dirname(library))}`;

  // An object is named after everything that went into it, so one that exists is up to date.
  const jobs = files
    .filter((file) => /\.(cu|cc)$/.test(file))
    .map((source) => {
      const hash = hashOf([version, compileFlags(source), headers, read(source)]);
      return { source, object: path.join(objectFolder, `${path.basename(source)}.${hash}.o`) };
    });
  const objects = jobs.map((job) => job.object);
  for (const name of fs.readdirSync(objectFolder)) {
    if (!objects.includes(path.join(objectFolder, name))) fs.rmSync(path.join(objectFolder, name));
  }

  // The element-wise table takes longest, so it starts first.
  const isTable = (/** @type {{ source: string }} */ job) => Number(job.source.includes("/map"));
  const waiting = jobs
    .filter((job) => !fs.existsSync(job.object))
    .sort((a, b) => isTable(b) - isTable(a));
  async function compileWaiting() {
    for (let job = waiting.shift(); job; job = waiting.shift()) {
      console.log(`Compiling ${job.source}`);
      const unfinished = `${job.object}.part`;
      const args = [...compileFlags(job.source), includeAbi, "-c", job.source, "-o", unfinished];
      await (launcher ? execute(launcher, [compiler, ...args]) : execute(compiler, args));
      fs.renameSync(unfinished, job.object);
    }
  }
  try {
    await Promise.all(Array.from({ length: os.availableParallelism() }, compileWaiting));
  } finally {
    waiting.length = 0;
  }

  // Renaming leaves a process that has the old library loaded undisturbed.
  await execute(compiler, ["-shared", ...objects, ...linkFlags, "-o", `${library}.part`]);
  fs.renameSync(`${library}.part`, library);
}

/** @returns {string | undefined} */
function findNvcc() {
  const { CUDA_HOME, CUDA_PATH, PATH = "" } = process.env;
  const toolkit = CUDA_HOME || CUDA_PATH;
  const folders = toolkit
    ? [path.join(toolkit, "bin")]
    : [...PATH.split(path.delimiter), "/usr/local/cuda/bin", "/opt/cuda/bin"];
  const found = folders.map((folder) => path.resolve(folder, "nvcc")).find(fs.existsSync);
  return found && fs.realpathSync(found);
}

/** @param {string} nvcc */
function requireRecentToolkit(nvcc) {
  const { stdout } = spawnSync(nvcc, ["--version"], { encoding: "utf8" });
  const release = /release (\d+)\.\d+/.exec(stdout ?? "");
  if (!release) throw new BuildError(`"${nvcc} --version" did not give a version.`);
  if (Number(release[1]) < OLDEST_TOOLKIT) {
    throw new BuildError(
      `${nvcc} is ${release[0]}, which is too old. Install CUDA 12 or 13 and set CUDA_HOME to it.`,
    );
  }
}

/**
 * @param {string} nvcc
 * @param {string | undefined} wanted such as "90" or "8.6,sm_90"
 */
function architectureFlags(nvcc, wanted) {
  const listing = spawnSync(nvcc, ["--list-gpu-arch"], { encoding: "utf8" }).stdout;
  const known = [...listing.matchAll(/^compute_(\d+)$/gm)]
    .map((match) => Number(match[1]))
    .filter((architecture) => architecture >= DEFAULT_ARCHITECTURES[0]);
  const chosen = wanted
    ? wanted.split(",").map((name) => Number(name.replace(/sm_|\./g, "")))
    : DEFAULT_ARCHITECTURES.filter((architecture) => known.includes(architecture));
  if (!chosen.every((architecture) => known.includes(architecture))) {
    throw new BuildError(`Cannot build for "${wanted}". Choose among ${known.join(", ")}.`);
  }
  // The driver compiles the PTX for a GPU that is newer than all of these.
  const newest = Math.max(...chosen);
  return [
    ...chosen.map((number) => `-gencode=arch=compute_${number},code=sm_${number}`),
    `-gencode=arch=compute_${newest},code=compute_${newest}`,
  ];
}

/** @param {{ arch?: string, strict?: boolean }} options */
async function buildCuda({ arch = process.env.CATNIFF_CUDA_ARCH, strict = false }) {
  const nvcc = findNvcc();
  if (!nvcc) {
    throw new BuildError(
      "nvcc was not found. Install the CUDA toolkit, version 12 or 13, and put nvcc on PATH or " +
        "set CUDA_HOME to the toolkit's folder.",
    );
  }
  requireRecentToolkit(nvcc);
  const sources = hashOfSources();
  const architectures = [...architectureFlags(nvcc, arch), "-Wno-deprecated-gpu-targets"];
  const flags = [
    ...["-std=c++17", "-O3", "-Isrc", "-Icuda", ...architectures],
    "-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wno-unknown-pragmas",
    ...(strict ? ["-Werror=all-warnings", "-Xcompiler=-Werror"] : []),
  ];
  // The run path lets dlopen find the toolkit's own cuBLAS. With nodelete, the runtime's threads
  // and exit handlers outlive a worker that loaded the library.
  const runPath = ["lib64", "lib"].map((name) => path.resolve(nvcc, "..", "..", name)).join(":");
  await buildLibrary({
    compiler: nvcc,
    folders: ["cuda"],
    compileFlags: () => flags,
    linkFlags: [
      ...[...architectures, "-cudart=static", "-ldl"],
      `-Xlinker=-z,nodelete,-z,defs,--exclude-libs,ALL,-rpath,${runPath}`,
    ],
    library: LIBRARY,
  });
  fs.writeFileSync(STAMP, sources);
  console.log(`Built ${LIBRARY}`);
}

/** @param {string[]} args */
async function main(args) {
  try {
    const { values } = parseArgs({
      args,
      options: { arch: { type: "string" }, strict: { type: "boolean" } },
    });
    await buildCuda(values);
  } catch (error) {
    const isUsage = /^ERR_PARSE_ARGS/.test(/** @type {{ code?: string }} */ (error).code ?? "");
    console.error(error instanceof BuildError || isUsage ? Object(error).message : error);
    process.exitCode = 1;
  }
}

// On Bun, a script that cli.js starts is not the main module.
if (require.main === module || process.argv[1] === __filename) main(process.argv.slice(2));

module.exports = { BuildError, LIBRARY, buildCuda, buildLibrary, findNvcc, isUpToDate };
