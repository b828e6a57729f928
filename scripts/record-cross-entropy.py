"""Records PyTorch's cross_entropy, with two orders of gradients, as conformance cases.

Usage: python scripts/record-cross-entropy.py
"""

import json
from itertools import product
from pathlib import Path

import torch
from torch.nn import functional as F

FIXTURE = Path(__file__).parent.parent / "test" / "fixtures" / "cross-entropy.json"
SHAPES = [[5], [4, 3], [2, 3, 2, 2]]

CODE = """
const loss = () => x.crossEntropy(target, { ...%s, weight: %s });
const y = loss();
y.sin().sum().backward();
const fused = x.grad;
Tensor.createGraph = true;
loss().sin().sum().backward();
x.grad.square().sum().backward();
return [y, fused, x.grad];
"""


def describe(tensor, **extra):
    dtype = "float64" if tensor.is_floating_point() else "int32"
    return {"shape": list(tensor.shape), "dtype": dtype, "data": tensor.flatten().tolist(), **extra}


def record(shape, soft, weighted, smoothing, reduction):
    class_dim = min(1, len(shape) - 1)
    x = (3 * torch.randn(shape)).round(decimals=2).requires_grad_()
    weight = (torch.rand(shape[class_dim]) + 0.5).round(decimals=2)
    options = {"labelSmoothing": smoothing, "reduction": reduction}
    if soft:
        target = torch.randn(shape).softmax(class_dim).round(decimals=2)
    else:
        target = torch.randint(shape[class_dim], shape[:class_dim] + shape[class_dim + 1 :])
        if target.numel() > 1:
            target.view(-1)[:2] = torch.tensor([0, 1 if weighted else -100])
            options.update({"ignoreIndex": 1} if weighted else {})

    y = F.cross_entropy(
        x,
        target,
        weight=weight if weighted else None,
        ignore_index=options.get("ignoreIndex", -100),
        label_smoothing=smoothing,
        reduction=reduction,
    )
    (first,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
    (second,) = torch.autograd.grad(first.square().sum(), x)
    kind = "probabilities" if soft else "indices"
    return {
        "id": f"{shape} {kind} {'weighted ' if weighted else ''}{json.dumps(options)}",
        "code": CODE % (json.dumps(options), "weight" if weighted else "undefined"),
        "in": {"x": describe(x, grad=True), "target": describe(target), "weight": describe(weight)},
        "out": [describe(result) for result in (y, first, second)],
    }


torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
settings = product(SHAPES, [False, True], [False, True], [0, 0.2], ["mean", "sum", "none"])
lines = [json.dumps(record(*setting), separators=(",", ":")) for setting in settings]
FIXTURE.write_text("[\n" + ",\n".join(lines) + "\n]\n")
