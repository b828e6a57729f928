"use strict";
// Runs the checks, and writes a line of JSON for each event. None is buffered, so the last one
// says where a crash was.

const fs = require("node:fs");

/** @param {import(".").Event} event */
function tell(event) {
  fs.writeSync(1, `${JSON.stringify(event)}\n`);
}

const { checks, without } = require("./checks").listChecks();
for (const { name, run } of checks) {
  tell({ started: name });
  try {
    run();
  } catch (error) {
    tell({ failed: `${name}: ${/** @type {Error} */ (error).message}` });
  }
}
tell({ without });
