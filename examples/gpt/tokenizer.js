"use strict";

// Every symbol widens the output layer, so the rarest of a huge alphabet share one token.
const MAX_VOCAB_SIZE = 4096;
const RARE_SYMBOL = "\ufffd";

/**
 * Gives each code point a token, the commonest first.
 * @param {string} text
 * @returns {{ symbols: string[], tokens: Uint16Array }} `symbols[token]` is that token's text
 */
function tokenize(text) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  let length = 0;
  for (const symbol of text) {
    counts.set(symbol, (counts.get(symbol) ?? 0) + 1);
    length++;
  }

  const ranked = [...counts].sort((a, b) => b[1] - a[1]).map(([symbol]) => symbol);
  const rareToken = MAX_VOCAB_SIZE - 1;
  const symbols =
    ranked.length > MAX_VOCAB_SIZE ? [...ranked.slice(0, rareToken), RARE_SYMBOL] : ranked;

  const tokenOf = new Map(symbols.map((symbol, token) => [symbol, token]));
  const tokens = new Uint16Array(length);
  let position = 0;
  for (const symbol of text) tokens[position++] = tokenOf.get(symbol) ?? rareToken;
  return { symbols, tokens };
}

module.exports = { tokenize };
