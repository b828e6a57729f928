"use strict";

// Usage: node bench/markdown.js RESULTS.json...
// Prints the results that `npm run bench -- --json` saved, as one table for the docs.

const { loadGroups } = require("./results");
const { figure } = require("./table");

/** @param {string[]} cells */
const line = (...cells) => `| ${cells.join(" | ")} |`;

/** @param {import("./results").GroupResults[]} groups */
function markdownTable(groups) {
  const rows = groups.flatMap(({ title, results, geometricMeans }) => {
    const means = [geometricMeans?.pytorch, geometricMeans?.compiled].map((mean) =>
      mean ? `**${figure(mean, "x")}**` : "",
    );
    const heading = line(`**${title}**${means[0] && ", geometric mean"}`, "", "", ...means, "");
    return [
      heading,
      ...results.map(({ name, timings: { native, pytorch }, speedups }) =>
        line(
          name,
          figure(native?.ms),
          figure(pytorch?.ms),
          figure(speedups.pytorch, "x"),
          figure(speedups.compiled, "x"),
          pytorch?.variant ?? "",
        ),
      ),
    ];
  });
  return [
    line("Workload", "Ours, ms", "PyTorch, ms", "Speedup", "Under `compile`", "Fastest PyTorch"),
    line("---", "--:", "--:", "--:", "--:", "---"),
    ...rows,
  ].join("\n");
}

if (require.main === module) console.log(markdownTable(loadGroups(process.argv.slice(2))));

module.exports = { markdownTable };
