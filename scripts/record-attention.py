"""Records PyTorch's attention, with masks, biases, grouped heads and a cache.

Usage: python scripts/record-attention.py
"""

import json
from math import inf

import torch
from recording import leaf, normal, record, write_fixture
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def attention(query, key, value_depth=2, **options):
    """Takes the shapes of the query and the key. Options that are tensors become inputs."""
    tensors = {name: it for name, it in options.items() if torch.is_tensor(it)}
    entries = [name if name in tensors else f"{name}: {json.dumps(it)}" for name, it in options.items()]

    def attend(q, k, v, *_):
        visible = torch.ones(query[-2], key[-2], dtype=torch.bool)
        if options.get("causal"):
            visible = visible.tril(key[-2] - query[-2])
        if "mask" in options:
            visible = visible & options["mask"].bool()
        terms = torch.where(visible, options.get("bias", torch.tensor(0.0)), -inf)
        scale, grouped = options.get("scale"), len(query) > 2
        return F.scaled_dot_product_attention(q, k, v, terms, scale=scale, enable_gqa=grouped)

    operands = {"q": normal(*query), "k": normal(*key), "v": normal(*key[:-1], value_depth)}
    return record(f"q.attention(k, v, {{ {', '.join(entries)} }})", attend, **operands, **tensors)


def cases():
    yield attention([3, 2], [4, 2])
    for scale in [0, -0.5, 2]:
        yield attention([2, 2], [3, 2], scale=scale, bias=normal(3))
    for queries, keys in [(3, 3), (2, 5), (1, 4), (4, 2)]:
        yield attention([queries, 2], [keys, 2], causal=True)
    left_padding = torch.tensor([[0, 0, 1], [1, 1, 1]]).view(2, 1, 1, 3)
    for queries in [1, 3]:
        yield attention([2, 4, queries, 2], [2, 2, 3, 2], 1, mask=left_padding, causal=True)
        yield attention([4, queries, 2], [2, 3, 2], bias=normal(4, queries, 3), causal=True)
        yield attention([2, queries, 2], [1, 3, 2], mask=torch.randint(2, (2, queries, 3)))
    hiding = leaf([[0.5, -inf, 1], [-inf, -inf, -inf], [-1e9, -1e9, -1e9]])
    yield {**attention([3, 2], [3, 2], bias=hiding), "tol": 1e-5}
    yield attention([2, 1, 2, 2], [2, 1, 3, 2], bias=normal(2, 1), mask=left_padding)


# Only this backend has second derivatives.
with sdpa_kernel(SDPBackend.MATH):
    write_fixture("attention", list(cases()))
