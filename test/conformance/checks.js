"use strict";
// Every case as a named check, for Jest and for child processes alike.

const { areas, libraryFor, loadCases, runCase } = require("./harness");

exports.checks = areas.flatMap((area) =>
  loadCases(area).map((testCase) => ({
    name: testCase.id,
    run: () => runCase(libraryFor(area), testCase),
  })),
);
