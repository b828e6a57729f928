"use strict";

const { Tensor, manualSeed, tidy } = require("../../lib");
const { fromPretrained } = require("../../lib/models");
const { KeyValueCache } = require("../../lib/models/cache");
const { tokenChooser } = require("../../lib/models/sampling");
const { failure } = require("../support/errors");
const { fixture } = require("./replay");

const PROMPT = [5, 9, 11];
let model;
beforeEach(async () => {
  model = await fromPretrained(fixture("gpt2"));
});

test("a stream, a callback and a single prompt give the same tokens", () => {
  const heard = [];
  const ids = tidy(() => model.generate(PROMPT, { onToken: ([token]) => heard.push(token) }));
  expect([ids.dtype, ids.shape]).toEqual(["int32", [23]]);
  expect(ids.val()).toEqual([...PROMPT, ...heard]);
  expect([...model.stream([PROMPT])].flat()).toEqual(heard);
  expect(model.generate([PROMPT], { maxNewTokens: 0 }).val()).toEqual([PROMPT]);
});

test("any of the model's end tokens stops it", () => {
  const first = model.generate(PROMPT).val()[3];
  model.generationConfig.eos_token_id = [259, first];
  expect(model.generate(PROMPT).val()).toEqual([...PROMPT, first]);
  expect(model.generate(PROMPT, { eosTokenId: null }).numel).toBe(23);
});

test("a model in training generates without dropout, and stays in training", () => {
  const scores = [];
  const { forward } = model.lm_head;
  model.lm_head.forward = (x) => (scores.push(x.val()), forward.call(model.lm_head, x));
  for (const mode of [false, true]) model.train(mode).generate(PROMPT, { maxNewTokens: 1 });
  expect(scores[1]).toEqual(scores[0]);
  expect(model.modules().every((it) => it.training)).toBe(true);
});

test("what cannot be done is refused before the first token", () => {
  expect(model.generate(PROMPT, { maxNewTokens: 62, eosTokenId: null }).numel).toBe(65);
  expect(() => model.stream(PROMPT, { maxNewTokens: 63 })).toThrow(failure("SIZE", /64 positions/));
  expect(() => model.stream(PROMPT, { attentionMask: [1, 1, 0] })).toThrow(/on the left/);
  expect(() => model.stream(PROMPT, { topP: 2 })).toThrow(failure("VALUE", /topP/));
  expect(() => model.stream(PROMPT, { max_new_tokens: 2 })).toThrow(/use maxNewTokens/);
  model.generationConfig.num_beams = 4;
  expect(() => model.stream(PROMPT)).toThrow(failure("VALUE", /num_beams/));
});

test.each([
  [{}, [0, 1, 0, 0]],
  [{ temperature: 1 }, [0.1, 0.4, 0.2, 0.3]],
  [{ temperature: 0.5 }, [1 / 30, 16 / 30, 4 / 30, 9 / 30]],
  [{ temperature: 1e-30 }, [0, 1, 0, 0]],
  [{ temperature: 0, topP: 0.9 }, [0, 1, 0, 0]],
  [{ topK: 2 }, [0, 4 / 7, 0, 3 / 7]],
  [{ topP: 0.75 }, [0, 4 / 9, 2 / 9, 3 / 9]],
  [{ topP: 0 }, [0, 1, 0, 0]],
  [{ topK: 3, topP: 0.75 }, [0, 4 / 7, 0, 3 / 7]],
])("with %j the tokens' chances are %j", (options, chances) => {
  manualSeed(1);
  const draws = 4000;
  const logits = new Tensor([0.1, 0.4, 0.2, 0.3]).log().expand([draws, 4]);
  const tokens = tokenChooser("generate", options)(logits);
  for (const [token, chance] of chances.entries()) {
    const share = tokens.filter((it) => it === token).length / draws;
    expect(Math.abs(share - chance)).toBeLessThanOrEqual(chance && 0.03);
  }
});

test("the cache writes in place, and keeps its contents when it grows", () => {
  const cache = new KeyValueCache(Infinity);
  const all = Tensor.randn([2, 1, 300, 2]);
  const views = all.split([3, 1, 296], 2).map((part) => {
    const [keys, values] = cache.extend(0, part, part.neg());
    cache.length += part.shape[2];
    expect(values.neg().val()).toEqual(all.narrow(2, 0, cache.length).val());
    return keys;
  });
  views[1].fill_(7);
  expect(views[0].min().item()).toBe(7);
  expect(views[2].val()).toEqual(all.val());
});
