"use strict";
// linalg needs LAPACK from OpenBLAS. Its tests are left out where that is not installed, unless
// REQUIRE_OPENBLAS=1 makes them fail there.

const { linalg, tidy } = require("../../lib");

function isInstalled() {
  try {
    tidy(() => void linalg.inv([[1]]));
    return true;
  } catch (error) {
    if (/needs LAPACK/.test(error.message)) return false;
    throw error;
  }
}

const testsLapack = process.env.REQUIRE_OPENBLAS === "1" || isInstalled();

/** Jest's `test`, for one that needs LAPACK. */
const lapackTest = (...args) => (testsLapack ? test : test.skip)(...args);

/** Whether a snippet or a recorded expression is to be run. */
const canRun = (code) => testsLapack || !/\blinalg\./.test(code);

module.exports = { canRun, lapackTest, testsLapack };
