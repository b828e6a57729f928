"use strict";
// A user's project, which installs what pack.js made.

const fs = require("node:fs");
const path = require("node:path");

const { platformName } = require("../../lib/engine/platform");
const { run, succeed } = require("../support/checkout");
const { TRAINING_PROGRAM, expectToTrain } = require("../support/training");
const { bare } = require("./environments");

const { scratch, checkout, tarball } = JSON.parse(process.env.PACKED);
const PREBUILT = `prebuilds/${platformName()}/catniff.node`;
const BUILT = "build/Release/catniff.node";

class Project {
  /** @param {string} name What the project calls the package. */
  constructor(name = "catniff-native") {
    const base = fs.mkdtempSync(path.join(scratch, "user-"));
    this.name = name;
    // A space in the path breaks careless scripts.
    this.folder = path.join(base, "my project");
    this.env = bare(path.join(base, "home"));
    fs.mkdirSync(this.folder);
    this.write("package.json", JSON.stringify({ name: "my-project", private: true }));
    const program = fs.readFileSync(TRAINING_PROGRAM, "utf8");
    this.write("train.js", program.replace("catniff-native", name));
  }

  /** Installs the tarball without running its scripts. */
  install(manager = "npm") {
    const source = this.name === "catniff-native" ? tarball : `${this.name}@file:${tarball}`;
    this.succeed([manager, "add", "--ignore-scripts", source]);
    return this;
  }

  write(file, text) {
    fs.writeFileSync(path.join(this.folder, file), text);
  }

  /** The real path of one of the installed package's files. */
  installed(file) {
    return path.join(fs.realpathSync(path.join(this.folder, "node_modules", this.name)), file);
  }

  run(command, env = this.env) {
    return run(command, { cwd: this.folder, env });
  }

  succeed(command, env = this.env) {
    return succeed(command, { cwd: this.folder, env });
  }

  train(env = this.env) {
    return expectToTrain(["node", "train.js"], { cwd: this.folder, env });
  }

  /** What `require` throws, after `preamble` has run. */
  loadError(preamble = "") {
    const source = `${preamble}
      try {
        require("${this.name}");
        console.log("null");
      } catch ({ code, message }) {
        console.log(JSON.stringify({ code, message }));
      }`;
    return JSON.parse(this.succeed(["node", "-e", source]));
  }

  /** Leaves only another platform's prebuilt addon. */
  losePrebuild() {
    const folder = path.dirname(this.installed(PREBUILT));
    fs.renameSync(folder, path.join(folder, "..", "aix-ppc64"));
    return this;
  }

  /** Makes the prebuilt addon ask for a glibc far newer than this machine's. */
  outdateGlibc() {
    const file = this.installed(PREBUILT);
    const bytes = fs.readFileSync(file, "latin1").replaceAll("GLIBC_2.", "GLIBC_9.");
    fs.writeFileSync(file, bytes, "latin1");
    return this;
  }
}

module.exports = { BUILT, PREBUILT, Project, checkout, scratch, tarball };
