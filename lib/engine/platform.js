"use strict";
// Names the kind of machine that a compiled addon fits.

const GLIBC_MAPPING = /\/libc(\.so\.6|-2\.\d+\.so)$/m;

/** glibc's version, if this process runs on it. Slow: Node gathers a whole diagnostic report. */
function glibcVersion() {
  const report = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (
    process.report.getReport()
  );
  return report.header.glibcVersionRuntime;
}

function usesGlibc() {
  try {
    if (GLIBC_MAPPING.test(require("node:fs").readFileSync("/proc/self/maps", "latin1")))
      return true;
  } catch {
    // A sandbox may hide /proc.
  }
  return glibcVersion() !== undefined;
}

/** Such as "linux-x64", "linux-arm64-musl" or "darwin-arm64": a folder's name in prebuilds/. */
function platformName() {
  const isMusl = process.platform === "linux" && !usesGlibc();
  return `${process.platform}-${process.arch}${isMusl ? "-musl" : ""}`;
}

module.exports = { glibcVersion, platformName };
