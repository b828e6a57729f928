"use strict";

const os = require("node:os");

const { launchAction, onRanks } = require("./launch");

const NO_PLUGIN = { CATNIFF_MPI_LIBRARY: "absent.so" };
const ALONE = { rank: 0, worldSize: 1, localRank: 0 };
const join = (_, { init }) => init();

test.each([
  ["Open MPI's mpirun", { OMPI_COMM_WORLD_RANK: "0", OMPI_COMM_WORLD_SIZE: "2" }],
  ["MPICH's mpiexec", { PMI_RANK: "0", PMI_SIZE: "2" }],
  ["Slurm's srun", { SLURM_PROCID: "1", SLURM_STEP_NUM_TASKS: "4" }],
  ["a PMIx launcher", { PMIX_RANK: "1" }],
  ["a PMIx launcher", { PMIX_RANK: "0" }],
  ["a PMIx launcher", { PMIX_RANK: "1", SLURM_PROCID: "0", SLURM_STEP_NUM_TASKS: "1" }],
  ["Open MPI's mpirun", { OMPI_COMM_WORLD_RANK: "0" }],
  ["MPICH's mpiexec", { PMI_RANK: "0" }],
  ["MPICH's mpiexec", { PMI_RANK: "1", PMI_SIZE: "1" }],
  ["MPICH's mpiexec", { PMI_ID: "0" }],
  ["Cray's PALS", { PALS_RANKID: "0", SLURM_PROCID: "0", SLURM_STEP_NUM_TASKS: "1" }],
  ["MVAPICH's launcher", { MV2_COMM_WORLD_RANK: "0" }],
  ["MVAPICH's launcher", { MV2_COMM_WORLD_RANK: "1", MV2_COMM_WORLD_SIZE: "2" }],
  ["Slurm's srun", { SLURM_PROCID: "2" }],
])("a process from %s that MPI cannot reach is no job of its own", (launcher, env) => {
  const retry = (_, { barrier, init }) => {
    require("node:assert").throws(init);
    barrier();
  };
  const { status, stderr } = launchAction(0, retry, { env });
  expect(status).toBe(1);
  expect(stderr).toContain(`${launcher} started this process as rank`);
  expect(stderr).toContain("the launcher does not match the MPI library");
});

test.each([
  ["missing", NO_PLUGIN, /rank \d of 2, but the MPI plugin is not built/],
  ["not a library", { CATNIFF_MPI_LIBRARY: "package.json" }, /cannot load the MPI plugin/],
])("a plugin that is %s is an error with a remedy", (_, env, message) => {
  const { status, stderr, results } = launchAction(2, join, { env });
  expect(status).toBeGreaterThan(0);
  expect(stderr).toMatch(message);
  expect(stderr).toContain("npx catniff-native build-mpi");
  expect(results).toEqual([undefined, undefined]);
});

test.each([
  ["no launcher", 0, {}],
  ["mpirun -n 1", 1, {}],
  ["MPICH's mpiexec -n 1", 0, { PMI_RANK: "0", PMI_SIZE: "1" }],
  ["srun -n 1", 0, { SLURM_PROCID: "0", SLURM_STEP_NUM_TASKS: "1", PMIX_RANK: "0" }],
  ["the shell of an sbatch script", 0, { SLURM_JOB_ID: "7", SLURM_PROCID: "0", SLURM_NTASKS: "4" }],
])("%s gives a world of one that needs no plugin", (_, ranks, env) => {
  expect(onRanks(ranks, join, { env: { ...env, ...NO_PLUGIN } })).toEqual([ALONE]);
});

test("options from PyTorch's functions are refused", () => {
  const [messages] = onRanks(0, ({ Optim, Tensor }, { allGather, dataParallel, init }) => {
    const weight = Tensor.ones([1], { requiresGrad: true });
    return [
      () => init({ backend: "nccl" }),
      () => allGather(weight, { dim: 1 }),
      () => dataParallel({ weight }, new Optim.SGD([weight]), { bucketCapMb: 1 }),
    ].map((call) => {
      try {
        return call();
      } catch ({ message }) {
        return message.split(" is not an option")[0];
      }
    });
  });
  expect(messages).toEqual(['init: "backend"', 'allGather: "dim"', 'dataParallel: "bucketCapMb"']);
});

test("a rank's workers and children are worlds of one, and the job goes on", () => {
  const results = onRanks(2, async ({ Tensor }, { allReduce, init }) => {
    const { Worker } = require("node:worker_threads");
    const place = 'JSON.stringify(require("catniff-native/distributed").init())';
    const inWorker = async () => {
      const worker = new Worker(`require("node:worker_threads").parentPort.postMessage(${place})`, {
        eval: true,
      });
      return (await require("node:events").once(worker, "message"))[0];
    };
    const early = await inWorker();
    init();
    const child = require("node:child_process").execFileSync(process.execPath, ["-p", place]);
    return [
      ...[early, await inWorker(), child].map((text) => JSON.parse(text)),
      allReduce(new Tensor(1)).val(),
    ];
  });
  for (const result of results) expect(result).toEqual([ALONE, ALONE, ALONE, 2]);
});

describe("threads", () => {
  const countThreads = ({ getNumThreads, setNumThreads }, { init }, chosen) => {
    if (chosen) setNumThreads(chosen);
    const before = getNumThreads();
    init();
    return [before, getNumThreads()];
  };
  const unset = { CATNIFF_NUM_THREADS: "" };

  test("unbound ranks divide the cores", () => {
    for (const [before, after] of onRanks(2, countThreads, { env: unset }))
      expect(after).toBe(Math.max(1, Math.floor(before / 2)));
  });

  test("a count from the environment or from the script stays", () => {
    const count = os.availableParallelism();
    const env = { CATNIFF_NUM_THREADS: String(count) };
    expect(onRanks(2, countThreads, { env })[1]).toEqual([count, count]);
    expect(onRanks(2, countThreads, { env: unset, args: [count + 1] })[1]).toEqual([
      count + 1,
      count + 1,
    ]);
  });
});

test("mpiStatus() names the library without starting MPI", () => {
  const report = () => ({
    ...require("./lib/distributed/status").mpiStatus(),
    // MPI_Init loads Open MPI's components.
    hasStarted: /\/mca_\w+\.so/.test(require("node:fs").readFileSync("/proc/self/maps", "utf8")),
  });
  expect(onRanks(0, report)).toEqual([
    { ok: true, summary: expect.stringContaining("Open MPI"), hasStarted: false },
  ]);
  expect(onRanks(0, report, { env: NO_PLUGIN })[0]).toMatchObject({
    ok: false,
    remedy: expect.stringContaining("build-mpi"),
  });
});
