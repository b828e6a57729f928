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

    return Task(model, zip(token_batches([batch, 1], config["vocabSize"])), decode)
