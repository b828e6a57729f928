"use strict";
// The lists and the name unions that follow from the tables of dtypes and ops.

const { dtypeNames, elementwiseRows, nativeOps } = require("./sources");

/** @param {string[]} names */
function union(names) {
  return names.map((name) => `"${name}"`).join(" | ");
}

function dtypeFiles() {
  return {
    "lib/types/generated/dtypes.d.ts": `// The public rows of src/device/dtypes.def.

      export type dtype = ${union(dtypeNames())};`,
  };
}

function elementwiseFiles() {
  const rows = elementwiseRows().filter(({ isPublic }) => isPublic);
  const list = (/** @type {boolean} */ isBinary) =>
    JSON.stringify(rows.filter((row) => row.isBinary === isBinary).map(({ name }) => name));
  const methods = rows.map(
    ({ name, comment, isBinary }) =>
      `${comment}${name}(${isBinary ? "other: Operand" : ""}): Tensor;`,
  );
  return {
    "lib/engine/elementwise.generated.js": `// The public rows of src/device/elementwise.def.
      "use strict";

      const UNARY = /** @type {const} */ (${list(false)});
      const BINARY = /** @type {const} */ (${list(true)});

      module.exports = { BINARY, UNARY };`,
    "lib/types/generated/elementwise.d.ts": `// The public rows of src/device/elementwise.def.

      import type { Tensor } from "../index";
      import type { Operand } from "../methods";

      export interface RowMethods {\n${methods.join("\n")}\n}`,
  };
}

function opFiles() {
  // The table loads the element-wise lists, so they have to be written first.
  const { ALIASES, FUNCTIONS, OPS } = require("../../lib/engine/ops");
  const assignments = Object.keys(FUNCTIONS).map((name) => `exports.${name} = true;`);
  return {
    "lib/functional/names.generated.js": `// Node reads these assignments to learn the names for \`import { ... }\`.
      "use strict";

      ${assignments.sort().join("\n")}`,
    "lib/types/generated/ops.d.ts": `// The names in lib/engine/ops.js and in src/binding/exports/.

      /** From a method's other name to its own. */
      export type Aliases = ${JSON.stringify(ALIASES)};

      /** From each name in the functional entry to its op's own. */
      export type Functions = ${JSON.stringify(FUNCTIONS)};

      /** The ops that a script's backend may take over. */
      export type BackendName = ${union(Object.keys(OPS).filter((name) => OPS[name].backend))};

      /** The addon's exports that give a tensor. */
      export type OpName = ${union(nativeOps())};`,
  };
}

module.exports = { dtypeFiles, elementwiseFiles, opFiles };
