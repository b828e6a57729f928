"use strict";

/**
 * The entropy of a token given the one before it, in nats. No model that looks back only one
 * token can have a lower loss on this text, so beating it shows that attention is working.
 * @param {Uint16Array} tokens
 * @param {number} vocabSize
 */
function bigramEntropy(tokens, vocabSize) {
  const pairs = tokens.length - 1;
  const firstCounts = new Uint32Array(vocabSize);
  const pairCounts = new Uint32Array(vocabSize * vocabSize);
  for (let i = 0; i < pairs; i++) {
    firstCounts[tokens[i]]++;
    pairCounts[tokens[i] * vocabSize + tokens[i + 1]]++;
  }

  let surprise = 0;
  pairCounts.forEach((count, pair) => {
    if (count > 0) surprise += count * Math.log(firstCounts[Math.floor(pair / vocabSize)] / count);
  });
  return surprise / pairs;
}

module.exports = { bigramEntropy };
