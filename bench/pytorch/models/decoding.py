from torch import nn

from batches import token_batches
from seeded import seeded_uniform
from step import Task

from .llama import Llama


def task(config):
    batch, heads, prompt = config["batch"], config["heads"], config["prompt"]
    model = Llama(config)
    shape = [batch, heads, prompt, config["width"] // heads]
    prompt_caches = [
        {name: seeded_uniform(f"{name}.{i}", shape) for name in ("key", "value")}
        for i in range(config["layers"])
    ]

    def decode(token):
        caches = [dict(cache) for cache in prompt_caches]
        logits = model(token, caches)
        for _ in range(prompt + 1, config["context"]):
            logits = model(logits.argmax(-1), caches)
        return logits

    linears = tuple(layer for layer in model.modules() if isinstance(layer, nn.Linear))
    batches = zip(token_batches([batch, 1], config["vocabSize"]))
    return Task(model, batches, decode, narrowed=linears if config.get("bfloat16") else ())
