"""The other side of run.js: transformers with PEFT, or ONNX Runtime. worker.js does the same work."""

import json
import sys
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parent.parent / "pytorch"))
from worker import fingerprint, peak_rss, reply, time_steps


def language_model(config):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(config["model"], dtype=torch.float32)


def tuning(config, ids, job):
    from peft import LoraConfig, get_peft_model

    # In evaluation mode on both sides, so that dropout does not part their losses.
    model = get_peft_model(language_model(config), LoraConfig(r=8, lora_alpha=8)).eval()
    for name, factor in model.named_parameters():
        if "lora_A" in name:
            factor.data = torch.arange(factor.numel()).sin().mul(0.03).view(factor.shape)
    optimizer = torch.optim.AdamW([it for it in model.parameters() if it.requires_grad], lr=1e-4, fused=True)
    forward = torch.compile(model) if job.get("compile") else model

    def step():
        loss = forward(input_ids=ids, labels=ids, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def generation(config, ids, job):
    model = language_model(config)
    model.generation_config.eos_token_id = None
    options = {"attention_mask": torch.ones_like(ids), "max_new_tokens": config["count"], "do_sample": False}
    return torch.inference_mode()(lambda: model.generate(ids, **options))


def embedding(config, ids, job):
    import onnxruntime
    from huggingface_hub import hf_hub_download

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    session = onnxruntime.InferenceSession(hf_hub_download(config["onnx"], "onnx/model.onnx"), options)
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "token_type_ids": torch.zeros_like(ids)}
    feed = {name: it.numpy() for name, it in inputs.items()}
    return lambda: torch.from_numpy(session.run(None, feed)[0].mean(1))


def main():
    job = json.loads(sys.argv[1])
    torch.set_num_threads(job["threads"])
    reply({"version": torch.__version__})
    kind, config = job["workload"]["kind"], job["workload"]["config"]
    rss_before = peak_rss()
    ids = (torch.arange(config["batch"] * config["length"]) * 37 % 9973 + 1000).view(config["batch"], -1)
    step = {"tuning": tuning, "generation": generation, "embedding": embedding}[kind](config, ids, job)
    for request in map(json.loads, sys.stdin):
        if request["do"] == "check":
            reply({"values": fingerprint(step(), False)})
        else:
            reply(time_steps(step, request["seconds"], ids.device, rss_before))


if __name__ == "__main__":
    main()
