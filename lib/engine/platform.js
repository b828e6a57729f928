"use strict";
// Names the kind of machine that a compiled addon fits.

const GLIBC_MAPPING = /\/libc(\.so\.6|-2\.\d+\.so)$/m;
const MUSL_MAPPING = /\/ld-musl-\w+\.so\.1$/m;

/**
 * Slow: Node gathers a whole diagnostic report.
 * @returns {{ commandLine: string[], glibcVersionRuntime?: string }}
 */
function reportHeader() {
  const report = /** @type {any} */ (process.report);
  const { excludeNetwork } = report;
  // Or Node would look up the host name of each open socket.
  report.excludeNetwork = true;
  try {
    return report.getReport().header;
  } finally {
    report.excludeNetwork = excludeNetwork;
  }
}

/** glibc's version, if this process runs on it and can tell. Deno would make the number up. */
function glibcVersion() {
  return process.versions.deno ? undefined : reportHeader().glibcVersionRuntime;
}

function mappedFiles() {
  try {
    return require("node:fs").readFileSync("/proc/self/maps", "latin1");
  } catch {
    // A sandbox may hide /proc.
    return "";
  }
}

function usesMusl() {
  // Deno would ask for permissions, both to read /proc and to make a report.
  if (process.versions.deno) return /** @type {any} */ (globalThis).Deno.build.env === "musl";
  const mapped = mappedFiles();
  if (GLIBC_MAPPING.test(mapped)) return false;
  return MUSL_MAPPING.test(mapped) || glibcVersion() === undefined;
}

/** Such as "linux-x64", "linux-arm64-musl" or "darwin-arm64": a folder's name in prebuilds/. */
function platformName() {
  const isMusl = process.platform === "linux" && usesMusl();
  return `${process.platform}-${process.arch}${isMusl ? "-musl" : ""}`;
}

module.exports = { glibcVersion, platformName, reportHeader };
