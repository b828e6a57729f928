import torch
from torch import nn
from torch.nn import functional as F

from batches import label_batches, token_batches
from step import Task

EPS = 1e-5
ROTARY_BASE = 10000


def rotate(heads, cos, sin):
    first, second = heads.chunk(2, -1)
    return heads * cos + torch.cat([-second, first], -1) * sin


class Block(nn.Module):
    def __init__(self, width, heads, hidden):
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.RMSNorm(width, EPS)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)
        self.mlp_norm = nn.RMSNorm(width, EPS)
        self.gate = nn.Linear(width, hidden, bias=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def attend(self, state, rotation, cache):
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in self.qkv(state).chunk(3, 2)
        )
        query, key = rotate(query, *rotation), rotate(key, *rotation)
        if cache:
            key = cache["key"] = torch.cat([cache["key"], key], 2)
            value = cache["value"] = torch.cat([cache["value"], value], 2)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=not cache)
        return self.output(mixed.transpose(1, 2).flatten(2))

    def forward(self, state, rotation, cache):
        state = state + self.attend(self.attention_norm(state), rotation, cache)
        normed = self.mlp_norm(state)
        return state + self.down(F.silu(self.gate(normed)) * self.up(normed))


class Llama(nn.Module):
    def __init__(self, config):
        super().__init__()
        width, heads = config["width"], config["heads"]
        self.tokens = nn.Embedding(config["vocabSize"], width)
        self.blocks = nn.ModuleList(
            Block(width, heads, config["hidden"]) for _ in range(config["layers"])
        )
        self.norm = nn.RMSNorm(width, EPS)
        self.head = nn.Linear(width, config["vocabSize"], bias=False)

        pairs = width // heads // 2
        speeds = torch.tensor([ROTARY_BASE ** -(i % pairs / pairs) for i in range(2 * pairs)])
        angles = torch.arange(config["context"])[:, None] * speeds
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, tokens, caches=None):
        start = caches[0]["key"].shape[2] if caches else 0
        rotation = [table[start : start + tokens.shape[1]] for table in (self.cos, self.sin)]
        state = self.tokens(tokens)
        for i, block in enumerate(self.blocks):
            state = block(state, rotation, caches and caches[i])
        return self.head(self.norm(state))


def predict_tokens(model, shape, vocab_size, optimizer_class):
    def loss(tokens, targets):
        return F.cross_entropy(model(tokens).flatten(0, 1), targets.flatten())

    batches = zip(token_batches(shape, vocab_size), label_batches(shape, vocab_size))
    return Task(model, batches, loss, optimizer_class)


def task(config):
    shape = [config["batch"], config["context"]]
    return predict_tokens(Llama(config), shape, config["vocabSize"], torch.optim.AdamW)
