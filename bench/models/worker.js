"use strict";

// Our side of run.js. rival.py does the same work. Given a model's name, it only measures loading it.

const { Optim, Tensor, compile, info, noGrad, setNumThreads } = require("catniff-native");
const { fromPretrained, lora } = require("catniff-native/models");
const { check, reply, requests, time } = require("../catniff/protocol");

/** @import { PretrainedModel } from "catniff-native/models" */

/** @type {import("../worker-process").Job} */
const job = JSON.parse(process.argv[process.argv.length - 1]);

/** @type {Record<string, (model: PretrainedModel, ids: Tensor, config: any) => () => Tensor>} */
const BUILDERS = {
  tuning(model, ids) {
    const adapters = lora(model, { rank: 8 });
    for (const [name, factor] of adapters.namedParameters()) {
      if (!name.includes("lora_A")) continue;
      factor.replace(Tensor.arange(0, factor.numel).sin().mul(0.03).reshape(factor.shape));
    }
    const optimizer = new Optim.AdamW(adapters.parameters(), { lr: 1e-4 });
    return () => {
      const { loss } = model.forward(ids, { labels: ids });
      loss.backward();
      optimizer.step();
      optimizer.zeroGrad();
      return loss;
    };
  },
  generation(model, ids, { count }) {
    return () => model.generate(ids, { maxNewTokens: count, eosTokenId: null });
  },
  embedding(model, ids) {
    const attentionMask = Tensor.onesLike(ids);
    return () => noGrad(() => model.forward(ids, { attentionMask }).lastHiddenState.mean(1));
  },
};

/** @param {string} name */
async function measureLoading(name) {
  const [rssBefore, start] = [process.memoryUsage.rss(), performance.now()];
  const model = await fromPretrained(name);
  const ms = performance.now() - start;
  const weightBytes = 4 * model.parameters().reduce((sum, it) => sum + it.numel, 0);
  reply({ ms, weightBytes, addedRssBytes: process.resourceUsage().maxRSS * 1024 - rssBefore });
}

async function main() {
  if (job.threads) setNumThreads(job.threads);
  if (!job.workload) return measureLoading(process.argv[2]);
  reply(info());
  const { kind, config } = /** @type {{ kind: string, config: any }} */ (job.workload);
  const rssBefore = process.memoryUsage.rss();
  const tokens = Tensor.arange(0, config.batch * config.length)
    .mul(37)
    .remainder(9973)
    .add(1000);
  const ids = tokens.cast("int32").reshape([config.batch, config.length]);
  const plain = BUILDERS[kind](await fromPretrained(config.model), ids, config);
  const step = job.compile ? compile(plain) : plain;
  for (const request of requests())
    reply(request.do === "check" ? check(step) : time(step, request.seconds, rssBefore));
}

main();
