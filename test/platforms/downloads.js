"use strict";
// Fetches packages from their registries, once, and resolves to the folder that each is unpacked in.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { succeed } = require("./programs");

const USER_CACHE = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");
const CACHE = path.join(USER_CACHE, "catniff-native", "runtimes");

const started = new Map();

function cached(name, fill) {
  const folder = path.join(CACHE, name.replace(/[^\w.-]+/g, "-").replace(/^-/, ""));
  // This is written last, so a download that was cut short is made again.
  const marker = path.join(folder, "complete");
  async function fetch() {
    if (fs.existsSync(marker)) return folder;
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(CACHE, { recursive: true });
    const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-download-"));
    try {
      await fill(folder, cwd);
    } finally {
      fs.rmSync(cwd, { recursive: true });
    }
    fs.writeFileSync(marker, "");
    return folder;
  }
  if (!started.has(name)) started.set(name, fetch());
  return started.get(name);
}

function fromConda(spec) {
  const channel = ["--override-channels", "-c", "conda-forge"];
  return cached(spec, (folder) =>
    succeed(["micromamba", "create", "-y", "-q", "-p", folder, ...channel, spec]),
  );
}

/** `npm install` would refuse another platform's package. */
function fromNpm(spec) {
  return cached(spec, async (folder, cwd) => {
    const tarball = (await succeed(["npm", "pack", "--silent", spec], { cwd })).trim();
    fs.mkdirSync(folder);
    await succeed(["tar", "-xzf", tarball, "--strip-components=1", "-C", folder], { cwd });
  });
}

function fromPypi(spec, platform) {
  const options = ["--no-deps", "--no-compile", "--only-binary=:all:", `--platform=${platform}`];
  return cached(`${spec}-${platform}`, (folder) =>
    succeed(["python3", "-m", "pip", "install", "--quiet", ...options, "--target", folder, spec]),
  );
}

/** From any release and architecture, through this machine's mirror. Its own lists are left alone. */
function fromDebian(release, names, architectures) {
  return cached(`${release}-${names}-${architectures}`, async (folder, cwd) => {
    const list = ["apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)"];
    const mirror = (await succeed(list)).split("\n").find((uri) => uri.endsWith("/debian/"));
    if (!mirror) throw new Error(`${names} comes from Debian, but apt has no mirror of Debian.`);
    const source = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]";
    fs.writeFileSync(path.join(cwd, "sources.list"), `${source} ${mirror} ${release} main\n`);
    fs.mkdirSync(path.join(cwd, "lists", "partial"), { recursive: true });
    const settings = [
      ...architectures.map((architecture) => `APT::Architectures::=${architecture}`),
      ...[`Dir::Etc::SourceList=${cwd}/sources.list`, "Dir::Etc::SourceParts=/dev/null"],
      ...[`Dir::State::Lists=${cwd}/lists`, "Dir::State::status=/dev/null", `Dir::Cache=${cwd}`],
    ];
    const apt = ["apt-get", "-qq", ...settings.flatMap((setting) => ["-o", setting])];
    await succeed([...apt, "update"]);
    const wanted = names.flatMap((name) => architectures.map((each) => `${name}:${each}`));
    await succeed([...apt, "download", ...wanted], { cwd });
    for (const file of fs.readdirSync(cwd).filter((name) => name.endsWith(".deb")))
      await succeed(["dpkg-deb", "--extract", file, folder], { cwd });
  });
}

module.exports = { fromConda, fromDebian, fromNpm, fromPypi };
