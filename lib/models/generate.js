"use strict";
// Continues a batch of prompts, a token at a time.

const { Tensor, noGrad } = require("..");
const { requireFunction, wholeNumber } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { requireOptions } = require("../engine/options");
const { KeyValueCache } = require("./cache");
const { alongIds, beside, tokenRows } = require("./inputs");
const { tokenChooser } = require("./sampling");
const { Settings } = require("./settings");

/** @import { Module, Tensor as T } from "../types" */
/** @import { GenerateOptions, Ids } from "../types/models" */
/** @import { LanguageModel } from "./decoder" */

const OPTIONS = [
  ...["attentionMask", "maxNewTokens", "eosTokenId", "padTokenId", "onToken"],
  ...["temperature", "topK", "topP", "repetitionPenalty"],
];
const DEFAULT_NEW_TOKENS = 20;
/** Settings that would change even the greedy tokens. */
const NOT_IMPLEMENTED = {
  num_beams: 1,
  min_length: 0,
  min_new_tokens: 0,
  no_repeat_ngram_size: 0,
  bad_words_ids: [],
  suppress_tokens: [],
  begin_suppress_tokens: [],
  sequence_bias: null,
  forced_bos_token_id: null,
  forced_eos_token_id: null,
  stop_strings: null,
};

/** @param {T} tensor */
const rowsOf = (tensor) => /** @type {number[][]} */ (tensor.val());

/**
 * Each token's position, which counts no padding.
 * @param {string} op
 * @param {number[][]} mask
 */
function positionsUnder(op, mask) {
  return mask.map((row, i) => {
    if (row.at(-1) === 0) {
      const advice = 'Pad prompts on the left, as encodeBatch does with { paddingSide: "left" }.';
      throw failure("VALUE", op, `row ${i} of attentionMask ends in padding. ${advice}`);
    }
    let count = 0;
    return row.map((isToken) => (isToken ? count++ : 0));
  });
}

/**
 * Runs a step with no graph and no dropout, and leaves the modes as they were.
 * @template Result
 * @param {Module[]} modules
 * @param {() => Result} step
 */
function evaluating(modules, step) {
  const training = modules.filter((it) => it.training);
  for (const module of training) module.training = false;
  try {
    return noGrad(step);
  } finally {
    for (const module of training) module.training = true;
  }
}

/**
 * @param {string} op
 * @param {LanguageModel} model
 * @param {GenerateOptions} options
 */
function rulesFrom(op, { generationConfig: saved }, options) {
  requireOptions(op, options, OPTIONS);
  new Settings(saved, "the model's generationConfig", op).requireOnly(NOT_IMPLEMENTED);
  const { eosTokenId = saved.eos_token_id, repetitionPenalty = saved.repetition_penalty } = options;
  const { maxNewTokens = saved.max_new_tokens ?? DEFAULT_NEW_TOKENS, onToken = () => {} } = options;
  requireFunction(op, "onToken", onToken);
  const ends = [eosTokenId ?? []].flat().map((id) => wholeNumber(op, "eosTokenId", id, 0));
  // Some configs spell "none" as -1.
  const savedPad = saved.pad_token_id < 0 ? undefined : saved.pad_token_id;
  return {
    ends,
    pad: wholeNumber(op, "padTokenId", options.padTokenId ?? savedPad ?? ends[0] ?? 0, 0),
    count: wholeNumber(op, "maxNewTokens", maxNewTokens, 0),
    choose: tokenChooser(op, { ...options, repetitionPenalty }),
    onToken,
  };
}

/**
 * Checks everything at once, and gives the new tokens of all rows step by step.
 * @param {LanguageModel} model
 * @param {Ids} ids
 * @param {GenerateOptions} options
 */
function stream(model, ids, options, op = "stream") {
  const { ends, pad, count, choose, onToken } = rulesFrom(op, model, options);
  const { body } = model;
  const prompt = tokenRows(op, "ids", ids, body.tokenTable.weight);
  const [seen, length] = [rowsOf(prompt), prompt.shape[1]];
  const given = alongIds(op, "attentionMask", options.attentionMask, prompt);
  const mask = given && rowsOf(given);
  const isPadded = mask?.some((row) => row.includes(0));
  let positionIds = mask && isPadded ? positionsUnder(op, mask) : undefined;

  const longest = positionIds?.reduce((most, row) => Math.max(most, row[length - 1] + 1), 0);
  // The last new token is never fed back, so it needs no position.
  if ((longest ?? length) + count - 1 > body.mostPositions) {
    const tokens = `${longest ?? length} tokens and ${count} new ones`;
    throw failure("SIZE", op, `${tokens} do not fit the model's ${body.mostPositions} positions.`);
  }

  function* steps() {
    const modules = model.modules();
    const cache = new KeyValueCache(length + count);
    const hasEnded = seen.map(() => false);
    let [input, attentionMask] = [prompt, isPadded ? given : undefined];
    for (let step = 0; step < count && hasEnded.includes(false); step++) {
      const chosen = evaluating(modules, () => {
        const { lastHiddenState } = body.forward(input, { attentionMask, positionIds, cache });
        return choose(model.lm_head.forward(lastHiddenState.select(1, -1)), () => seen);
      });
      cache.length += input.shape[1];
      const tokens = chosen.map((token, row) => (hasEnded[row] ? pad : token));
      for (const [row, token] of chosen.entries()) {
        seen[row].push(token);
        hasEnded[row] ||= ends.includes(token);
      }
      // A row that has ended runs on unseen, since the pad token may have no embedding.
      input = tokenRows(op, "ids", chosen, prompt).t();
      attentionMask = attentionMask?.pad([0, 1], "constant", 1);
      positionIds = positionIds?.map((row) => [row[row.length - 1] + 1]);
      onToken([...tokens]);
      yield tokens;
    }
  }
  return steps();
}

/**
 * @param {LanguageModel} model
 * @param {Ids} ids
 * @param {GenerateOptions} options
 */
function generate(model, ids, options) {
  const prompt = beside("generate", "ids", ids, model.body.tokenTable.weight);
  const steps = [...stream(model, prompt, options, "generate")];
  const isSingle = prompt.shape.length === 1;
  const rows = rowsOf(isSingle ? prompt.unsqueeze(0) : prompt).map((row, i) =>
    row.concat(steps.map((tokens) => tokens[i])),
  );
  return new Tensor(isSingle ? rows[0] : rows, { dtype: "int32", device: prompt.device });
}

module.exports = { generate, stream };
