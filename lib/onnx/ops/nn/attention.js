"use strict";
// Attention, written out as products and a softmax.

const { Tensor } = require("../../../tensor");
const { computing, countTo } = require("../rule");

/** @import { Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */

/**
 * Which keys come after each query.
 * @param {Value} query
 * @param {Value} key
 * @param {boolean} alignsLast Whether the last query lines up with the last key, or the first ones do.
 */
function laterKeys(query, key, alignsLast) {
  const { graph } = query;
  const [rows, columns] = [query.size(-2), key.size(-2)];
  const lead = alignsLast ? columns.sub(rows) : graph.integers([0]);
  if (!rows.numbers || !columns.numbers)
    return graph.range(rows).add(lead).unsqueeze(1).lt(graph.range(columns));
  const [shape, diagonal] = [[rows.numbers[0], columns.numbers[0]], 1 + (lead.numbers?.[0] ?? 0)];
  return graph.once(`later ${shape} ${diagonal}`, () =>
    graph.constant(Tensor.ones(shape).triu(diagonal)).to("bool"),
  );
}

/**
 * The softmax of the scores that are not hidden. A query that sees no key gives zeros.
 * @type {(scores: Value, hidden: (Value | null)[], mayHideAll: boolean) => Value}
 */
function weightsOf(scores, hidden, mayHideAll) {
  const visible = hidden.reduce(
    (/** @type {Value} */ rest, mask) => (mask ? rest.unless(mask, -Infinity) : rest),
    scores,
  );
  const weights = visible.op("Softmax");
  return mayHideAll ? weights.unless(visible.reduce("Max", [-1]).eq(-Infinity), 0) : weights;
}

/** @type {(query: Value, key: Value) => Value} */
const scoresOf = (query, key) => query.op("MatMul", [key.transpose(-2, -1)]);

/** @param {Value} query */
const rootOfDepth = (query) => Math.sqrt(Number(query.shape.at(-1)));

/** @type {Rule} In catniff's meanings, the mask hides and the scale divides. */
function attentionWeights([query, key, mask], [isCausal, scale]) {
  const scores = scoresOf(query, key).div(scale ?? rootOfDepth(query));
  const hidden = [isCausal ? laterKeys(query, key, false) : null, mask?.to("bool")];
  return weightsOf(scores, hidden, Boolean(mask));
}

/**
 * Repeats each head of keys or values for its group of queries.
 * @type {(x: Value, query: Value) => Value}
 */
function ungrouped(x, query) {
  const [own, heads] = [x.shape.at(-3), query.shape.at(-3)];
  if (typeof own !== "number" || typeof heads !== "number" || own === 1 || own >= heads) return x;
  const sources = countTo(heads).map((head) => Math.floor((head * own) / heads));
  return Object.assign(x.op("Gather", [sources], { axis: -3 }), { shape: x.shape.with(-3, heads) });
}

/** @type {(isCausal: boolean) => Rule} */
function attention(isCausal) {
  return ([query, key, value, mask, bias], [scale]) => {
    const scores = scoresOf(query, ungrouped(key, query)).mul(scale ?? 1 / rootOfDepth(query));
    const hidden = [isCausal ? laterKeys(query, key, true) : null, mask?.to("bool").not()];
    const mayHideAll =
      Boolean(mask ?? bias) || (isCausal && query.shape.at(-2) !== key.shape.at(-2));
    return weightsOf(bias ? scores.add(bias) : scores, hidden, mayHideAll).op("MatMul", [
      ungrouped(value, query),
    ]);
  };
}

/** @type {Rules} */
const attentionRules = computing({
  attention: attention(false),
  causalAttention: attention(true),
  attentionWeights,
  scaledDotProductAttention: ([query, key, value, mask], args, step) =>
    attentionWeights([query, key, mask], args, step).op("MatMul", [value]),
});

module.exports = { attentionRules };
