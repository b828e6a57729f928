"use strict";
// Downloads and their faults, against servers on this machine.

const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");

const { fromPretrained, loadTokenizer } = require("../../lib/models");
const { progressPrinter } = require("../../lib/models/hub/progress");
const { models } = require("../fixtures/models/tiny.json");
const { failure } = require("../support/errors");
const { folderPerTest } = require("../support/folders");
const { isWindows, pretendToBe } = require("../support/systems");
const { expectOutputs, fixture } = require("./replay");
const { digest, send, startHub } = require("./server");

const NAME = "owner/tiny";
const WEIGHTS = fs.readFileSync(fixture("gpt2", "model.safetensors"));
const HASH = digest("sha256", WEIGHTS);
const PART = 4000;
const ENTRY = JSON.stringify(require.resolve("../../lib/models"));
const CHILD = ["-e", `require(${ENTRY}).fromPretrained("${NAME}", { onProgress: console.log })`];

const inFolder = folderPerTest();
const inCache = (...names) => inFolder("home", "hub", "models--owner--tiny", ...names);
const original = process.env;
let hub;

beforeEach(async () => {
  hub = await startHub(fixture("gpt2"));
  const others = Object.entries(original).filter(
    ([it]) => !/^(HF_|HUGGING|TRANSFORMERS_)/.test(it),
  );
  process.env = {
    ...Object.fromEntries(others),
    HF_HOME: inFolder("home"),
    HF_ENDPOINT: hub.front.url,
  };
});
afterEach(() => {
  process.env = original;
  return hub.close();
});

async function expectLoad(options) {
  expectOutputs(await fromPretrained(NAME, options), models[0], 5e-5);
}

function expectFailure(message, options) {
  return expect(fromPretrained(NAME, options)).rejects.toEqual(failure("FILE", message));
}

const partials = () => fs.readdirSync(inCache("blobs")).filter((it) => it.endsWith(".incomplete"));
const ranges = () => hub.store.requests.map(({ range }) => range);

function expectNoWeights() {
  expect(fs.readdirSync(inCache("snapshots", hub.commit))).toEqual(["config.json"]);
  expect(fs.existsSync(inCache("blobs", HASH))).toBe(false);
}

/** Sends the start of a file, and then nothing. */
function stall(request, response, bytes) {
  response.writeHead(200, { "content-length": bytes.length }).write(bytes.subarray(0, PART));
}

describe("the cache", () => {
  test("has the layout of the Python library", async () => {
    await expectLoad();
    expect(fs.readFileSync(inCache("refs", "main"), "utf8")).toBe(hub.commit);
    const link = inCache("snapshots", hub.commit, "model.safetensors");
    if (!isWindows) expect(fs.readlinkSync(link)).toBe(`../../blobs/${HASH}`);
    expect(fs.existsSync(inCache(".no_exist", hub.commit, "vocab.txt"))).toBe(true);
    expect(partials()).toEqual([]);
  });

  test("costs one request when it is current, and keeps unchanged files when it is not", async () => {
    await expectLoad();
    hub.front.requests.length = 0;
    await expectLoad();
    expect(hub.front.requests).toMatchObject([{ method: "HEAD" }]);

    const config = { ...JSON.parse(hub.files.get("config.json")), edition: 2 };
    hub.files.set("config.json", Buffer.from(JSON.stringify(config)));
    hub.commit = "b".repeat(40);
    expect((await fromPretrained(NAME)).config.edition).toBe(2);
    expect(hub.store.requests).toHaveLength(1);
    expect(
      (await fromPretrained(NAME, { revision: "a".repeat(40) })).config.edition,
    ).toBeUndefined();
  });

  test("serves offline mode, and a hub that is down", async () => {
    process.env.HF_HUB_OFFLINE = "1";
    await expectFailure(/no "config.json" in the cache .* offline mode/);
    expect(hub.front.requests).toEqual([]);
    delete process.env.HF_HUB_OFFLINE;
    await expectLoad();

    hub.answer = (request, response) => response.writeHead(503).end();
    await expectLoad();
    await expectFailure(/cannot be reached: the server says 503/, { revision: "other" });
    hub.answer = (request, response) => response.writeHead(401).end();
    await expectLoad();
    hub.front.requests.length = 0;
    process.env.HF_HUB_OFFLINE = "true";
    await expectLoad();
    expect((await loadTokenizer(NAME)).encode(" the")).toEqual([258]);
    expect(hub.front.requests).toEqual([]);
  });

  test("keeps files apart that a plain server gives the same ETag", async () => {
    hub.headers = { "x-repo-commit": "", etag: '"65a1-400"', "x-linked-etag": '"65a1-400"' };
    await expectLoad();
  });

  test("is no place to save in", async () => {
    const model = await fromPretrained(NAME);
    const save = () => model.savePretrained(inCache("snapshots", hub.commit));
    expect(save).toThrow(failure("FILE", /cache of downloads/));
  });

  test("serves processes and calls that download at once", async () => {
    const waiting = [];
    hub.sendLarge = (...args) => waiting.push(args) === 3 && waiting.forEach((it) => send(...it));
    const child = promisify(execFile)(process.execPath, CHILD, { env: process.env });
    await Promise.all([child, expectLoad(), expectLoad()]);
    expect(partials()).toEqual([]);
  });
});

describe("on Windows", () => {
  pretendToBe("win32");
  afterEach(() => jest.restoreAllMocks());

  test("the cache holds weights once, with no symbolic link", async () => {
    await expectLoad();
    const file = fs.lstatSync(inCache("snapshots", hub.commit, "model.safetensors"));
    expect([file.isFile(), file.nlink]).toEqual([true, 2]);
    expect(partials()).toEqual([]);
  });

  test("a drive with no links gets copies", async () => {
    jest.spyOn(fs, "linkSync").mockImplementation(() => {
      throw new Error("EISDIR");
    });
    await expectLoad();
  });

  test("a download truncates no file that is open for appending", async () => {
    const { open } = fs.promises;
    jest.spyOn(fs.promises, "open").mockImplementation(async (name, flags) => {
      const file = await open(name, flags);
      if (/a/.test(flags) || flags & fs.constants.O_APPEND)
        file.truncate = () => Promise.reject(new Error("EPERM"));
      return file;
    });
    await expectLoad();
  });

  test("a plain server's unchanged files are not replaced, since others may have them open", async () => {
    hub.headers = { "x-repo-commit": "" };
    await expectLoad();
    const rename = jest.spyOn(fs, "renameSync");
    await expectLoad();
    expect(rename).not.toHaveBeenCalled();
  });

  test.each(["C:\\models\\absent", "C:absent", "owner\\tiny"])(
    "%s is no repository",
    async (name) => {
      await expect(fromPretrained(name)).rejects.toEqual(failure("FILE", /neither a folder nor/));
      expect(hub.front.requests).toEqual([]);
    },
  );
});

describe("the token", () => {
  test("goes to the hub, through its own redirects, and to no other host", async () => {
    process.env.HF_TOKEN = "made-up";
    const { answer } = hub;
    hub.answer = (request, response) =>
      request.url.startsWith("/owner/")
        ? response.writeHead(307, { location: request.url.replace("owner", "renamed") }).end()
        : answer(request, response);
    await expectLoad();
    const tokensAt = ({ requests }) => new Set(requests.map((it) => it.authorization));
    expect(tokensAt(hub.front)).toEqual(new Set(["Bearer made-up"]));
    expect(tokensAt(hub.store)).toEqual(new Set([undefined]));
  });

  test("is read from the file that a login leaves, and is named by a refusal", async () => {
    fs.mkdirSync(inFolder("home"));
    fs.writeFileSync(inFolder("home", "token"), "made-up\n");
    hub.answer = (request, response) => response.writeHead(401).end();
    await expectFailure(/401.*HF_TOKEN/);
    expect(hub.front.requests).toMatchObject([{ authorization: "Bearer made-up" }]);
  });
});

describe("a download", () => {
  test("that is cut off leaves nothing that looks whole, and resumes later", async () => {
    let cut;
    hub.sendLarge = (request, response, bytes) => {
      if (request.headers.range) return response.destroy();
      stall(request, response, bytes);
      cut = () => response.destroy();
    };
    const onProgress = ({ loaded }) => loaded === PART && cut();
    await expectFailure(/cannot download "model.safetensors"/, { onProgress });
    expectNoWeights();
    hub.sendLarge = send;
    await expectLoad();
    expect(ranges()).toEqual([undefined, ...Array(3).fill(`bytes=${PART}-`)]);
    expect(partials()).toEqual([]);
  });

  test("that is killed is taken over by the next", async () => {
    hub.sendLarge = stall;
    const child = spawn(process.execPath, CHILD, { env: process.env });
    child.stdout.on(
      "data",
      (text) => String(text).includes(`loaded: ${PART}`) && child.kill("SIGKILL"),
    );
    await once(child, "close");
    expectNoWeights();
    hub.sendLarge = send;
    await expectLoad();
    expect(ranges()).toEqual([undefined, `bytes=${PART}-`]);
  });

  test("restarts if the server ignores its range", async () => {
    hub.sendLarge = (request, response, bytes) =>
      response.end(request.headers.range ? bytes : bytes.subarray(0, PART));
    await expectLoad();
    expect(ranges()).toEqual([undefined, `bytes=${PART}-`]);
  });

  test.each([
    [
      "is altered",
      (_, response, bytes) => response.end(Buffer.from(bytes).fill(0, PART)),
      /SHA-256/,
    ],
    ["is too long", (_, response, bytes) => response.end(`${bytes}more`), /more than its/],
    [
      "goes in circles",
      ({ url }, response) => response.writeHead(302, { location: url }).end(),
      /redirected/,
    ],
    ["stalls", stall, /stopped sending/],
  ])("that %s is an error", async (kind, sendLarge, message) => {
    if (kind === "stalls") {
      await expectLoad();
      fs.rmSync(inCache("blobs", HASH));
      fs.rmSync(inCache("snapshots", hub.commit, "model.safetensors"));
      process.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.05";
    }
    hub.sendLarge = sendLarge;
    await expectFailure(message);
    expect(fs.existsSync(inCache("blobs", HASH))).toBe(false);
  });

  test("does not go on without a file that it could not ask for", async () => {
    const { answer } = hub;
    hub.answer = (request, response) =>
      request.url.includes("generation")
        ? response.writeHead(500).end()
        : answer(request, response);
    await expectFailure(/generation_config.json.*500/);
  });

  test("shows a log a line for each tenth", () => {
    const lines = [];
    const print = progressPrinter(NAME, { write: (text) => lines.push(text) });
    for (let loaded = 1e6; loaded <= 1e8; loaded += 1e6) print({ file: "a", loaded, total: 1e8 });
    expect(lines).toHaveLength(11);
    expect(lines.at(-1)).toBe("Downloading owner/tiny/a: 100.0 of 100.0 MB\n");
  });
});

describe("names", () => {
  test.each(["../up", "a/../b", "a/b/c", "a--b", "a/b?c", "./absent"])(
    "%s is no repository",
    async (name) => {
      await expect(fromPretrained(name)).rejects.toEqual(failure("FILE", /neither a folder nor/));
      expect(hub.front.requests).toEqual([]);
    },
  );

  test("a revision stays in its folder", async () => {
    const load = fromPretrained(NAME, { revision: "../../up" });
    await expect(load).rejects.toEqual(failure("VALUE", /revision/));
  });

  test.each([
    ["part/1.safetensors", undefined],
    ["../../../up.safetensors", /not a file inside/],
  ])("an index may name the shard %s: %s", async (shard, message) => {
    const header = JSON.parse(WEIGHTS.subarray(8, 8 + WEIGHTS.readUInt32LE(0)));
    const names = Object.keys(header).filter((it) => it !== "__metadata__");
    const index = { weight_map: Object.fromEntries(names.map((it) => [it, shard])) };
    hub.files.delete("model.safetensors");
    hub.files.set(shard, WEIGHTS);
    hub.files.set("model.safetensors.index.json", Buffer.from(JSON.stringify(index)));
    await (message ? expectFailure(message) : expectLoad());
    expect(hub.store.requests).toHaveLength(message ? 0 : 1);
  });

  test("a commit or an ETag that is a path is not used as one", async () => {
    hub.headers = { "x-repo-commit": "../../up", etag: '"../../up"', "x-linked-etag": "../../up" };
    await expectLoad();
    expect(fs.readdirSync(inFolder("home", "hub"))).toEqual([path.basename(inCache())]);
    process.env.HF_HUB_OFFLINE = "1";
    await expectLoad();
  });
});
