"""Each function sets up its operands and returns the call to time, as in ../catniff/kernels.js."""

import torch
from torch.nn import functional as F

from seeded import seeded_integers, seeded_uniform

OPERAND_BOUND = 3

UNARY_OPS = {
    "exp": torch.exp,
    "tanh": torch.tanh,
    "gelu": F.gelu,
    "softmax": lambda tensor: tensor.softmax(-1),
    "sort": lambda tensor: tensor.sort().values,
}


def operand(name, shape, dtype=None):
    values = seeded_uniform(name, shape, -OPERAND_BOUND, OPERAND_BOUND)
    return values.to(getattr(torch, dtype)) if dtype else values


def matmul(config):
    def factor(index, shape):
        stored = operand(f"operand.{index}", shape).to(getattr(torch, config["dtype"]))
        return stored.mT if config["transposed"][index] else stored

    a, b = factor(0, config["left"]), factor(1, config["right"])
    return lambda: a @ b


def add(config):
    a, b = operand("left", config["left"]), operand("right", config["right"])
    return lambda: a + b


def unary(config):
    tensor, op = operand("input", config["shape"], config.get("dtype")), UNARY_OPS[config["op"]]
    return lambda: op(tensor)


def layer_norm(config):
    row, dtype = config["shape"][-1:], config.get("dtype")
    tensor = operand("input", config["shape"], dtype)
    weight, bias = operand("weight", row, dtype), operand("bias", row, dtype)
    return lambda: F.layer_norm(tensor, row, weight, bias)


def cross_entropy(config):
    rows, count = config["shape"]
    logits = operand("input", [rows, count], config.get("dtype"))
    classes = seeded_integers("classes", [rows], count)
    return lambda: F.cross_entropy(logits, classes)


def sum_over(config):
    tensor, dims = operand("input", config["shape"]), config["dims"]
    return lambda: tensor.sum(dims)


def transposed_copy(config):
    tensor = operand("input", config["shape"])
    return lambda: tensor.t().contiguous()


def embedding_backward(config):
    rows, width, lookups = config["rows"], config["width"], config["lookups"]
    table = operand("table", [rows, width]).requires_grad_()
    indices = seeded_integers("indices", [lookups], rows)
    loss = (F.embedding(indices, table) * operand("upstream", [lookups, width])).sum()
    return lambda: torch.autograd.grad(loss, table, retain_graph=True)[0]


def randn(config):
    device = torch.empty(0).device
    return lambda: torch.randn(config["shape"], device=device)


BUILDERS = {
    "add": add,
    "crossEntropy": cross_entropy,
    "embeddingBackward": embedding_backward,
    "layerNorm": layer_norm,
    "matmul": matmul,
    "randn": randn,
    "sum": sum_over,
    "transposedCopy": transposed_copy,
    "unary": unary,
}
