"use strict";
// Finding and loading the MPI plugin. Nothing here starts MPI.

const fs = require("node:fs");
const path = require("node:path");

const DEFAULT_LIBRARY = path.join(__dirname, "..", "..", "build-mpi", "libcatniff_mpi.so");
const BUILD_ADVICE =
  'Build it with "npx catniff-native build-mpi" ("npm run build:mpi" in a checkout), which needs mpicc (on Debian, from libopenmpi-dev and openmpi-bin).';

/**
 * Loads the plugin if it can. The summary names the MPI library, or else says what is wrong.
 * @returns {{ ok: boolean, summary: string, remedy: string | undefined }}
 */
function mpiStatus() {
  if (process.platform !== "linux") {
    const summary = "this library supports MPI only on Linux";
    return { ok: false, summary, remedy: "Run the program as one process, with no launcher." };
  }
  const chosen = process.env.CATNIFF_MPI_LIBRARY;
  const library = chosen ? path.resolve(chosen) : DEFAULT_LIBRARY;
  if (!fs.existsSync(library)) {
    const summary = `the MPI plugin is not built${chosen ? ` at ${library}, which CATNIFF_MPI_LIBRARY names` : ""}`;
    return { ok: false, summary, remedy: BUILD_ADVICE };
  }
  const { native } = require("../engine/native");
  const name = native.loadTransport(library);
  if (typeof name === "string")
    return { ok: true, summary: name.replace(/\s+/g, " "), remedy: undefined };
  const summary = `cannot load the MPI plugin ${library}: ${native.errorMessage()}`;
  return { ok: false, summary, remedy: BUILD_ADVICE };
}

module.exports = { mpiStatus };
