"use strict";

// Usage: node bench/chart.js RESULTS.json... > chart.svg
// Draws the speedups over PyTorch that `npm run bench -- --json` saved.

const { loadGroups } = require("./results");

const WIDTH = 760;
const LABEL_WIDTH = 270;
const ROW_HEIGHT = 18;
// The axis is logarithmic, so that twice as fast and twice as slow look alike.
const TICKS = [0.25, 0.5, 1, 2, 4, 8, 16];
const PIXELS_PER_DOUBLING = 70;
const BOLD = 'font-weight="bold"';

/** @param {string} text */
const escaped = (text) => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);

/** @param {number} speedup */
const xOf = (speedup) =>
  Math.round(LABEL_WIDTH + PIXELS_PER_DOUBLING * Math.log2(speedup / TICKS[0]));

/**
 * @param {number} x
 * @param {number} y
 * @param {string} content
 */
const text = (x, y, content, attributes = "") =>
  `<text x="${x}" y="${y}" ${attributes}>${escaped(content)}</text>`;

/**
 * @param {string} name
 * @param {number} speedup
 * @param {number} y
 */
function bar(name, speedup, y) {
  const [left, right] = [xOf(speedup), xOf(1)].sort((a, b) => a - b);
  const colour = speedup >= 1 ? "#2a7ab9" : "#d0632b";
  return [
    text(20, y, name),
    `<rect x="${left}" y="${y - 11}" width="${right - left}" height="13" fill="${colour}"/>`,
    text(right + 5, y, `${speedup.toFixed(2)}x`),
  ];
}

/** @param {import("./results").GroupResults[]} groups */
function drawChart(groups) {
  const rows = [];
  let y = 2 * ROW_HEIGHT;
  for (const { title, results, geometricMeans } of groups) {
    rows.push(text(10, (y += 1.5 * ROW_HEIGHT), title, BOLD));
    for (const { name, speedups } of results) {
      if (speedups.pytorch) rows.push(...bar(name, speedups.pytorch, (y += ROW_HEIGHT)));
    }
    const mean = geometricMeans?.pytorch;
    if (mean) rows.push(`<g ${BOLD}>`, ...bar("geometric mean", mean, (y += ROW_HEIGHT)), "</g>");
  }
  const axis = TICKS.flatMap((tick) => [
    `<path d="M${xOf(tick)} 42V${y + 6}" stroke="${tick === 1 ? "#555" : "#e3e3e3"}"/>`,
    text(xOf(tick), 36, `${tick}x`, 'text-anchor="middle"'),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + ROW_HEIGHT}" font-family="sans-serif" font-size="12">`,
    '<rect width="100%" height="100%" fill="white"/>',
    text(xOf(2), 16, "The fastest PyTorch's time over ours", `text-anchor="middle" ${BOLD}`),
    ...axis,
    ...rows,
    "</svg>",
  ].join("\n");
}

if (require.main === module) console.log(drawChart(loadGroups(process.argv.slice(2))));

module.exports = { drawChart };
