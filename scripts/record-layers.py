"""Writes test/fixtures/recorded/spatial.json and test/fixtures/layers.json. Needs PyTorch."""

import json
import math
import re

import torch
import torch.nn.functional as F
from recording import leaf, normal, record, write_fixture
from torch import nn


def spelled(arguments):
    return ", ".join(json.dumps(it) for it in arguments)


def method(name, function, x, *settings, **operands):
    """x.name(...operands, ...settings), where an operand may be None."""
    names = [key if value is not None else "null" for key, value in operands.items()]
    given = {key: value for key, value in operands.items() if value is not None}
    code = f"x.{name}({', '.join(filter(None, [*names, spelled(settings)]))})"
    return record(code, lambda *_: function(x, *operands.values(), *settings), x=x, **given)


def convolutions():
    for x, w, has_bias, *settings in [
        ((2, 2, 6), (3, 2, 3), True),
        ((2, 7), (2, 2, 2), False, 2),
        ((1, 4, 8), (2, 2, 3), True, 2, 3, 2, 2),
        ((2, 1, 5), (1, 1, 1), True, [3], [1], [1]),
    ]:
        b = normal(w[0]) if has_bias else None
        yield method("conv1d", F.conv1d, normal(*x), *settings, w=normal(*w), b=b)
    for x, w, channels, *settings in [
        ((2, 2, 2, 3), (2, 1, 2, 2), 1),
        ((1, 3, 2), (1, 2, 3, 2), 0, 2, 1, 1),
        ((1, 4, 2, 2), (4, 1, 2, 3), 2, [2, 1], [0, 1], [1, 0], 2, [1, 2]),
        ((1, 1, 2, 3), (1, 1, 2, 2), 1, 1, 0, [2, 1], 1, 3),
        ((1, 1, 4, 4), (1, 1, 1, 1), 0, 3, 2),
    ]:
        b = normal(channels) if channels else None
        x, w = normal(*x), normal(*w)
        yield method("convTranspose2d", F.conv_transpose2d, x, *settings, w=w, b=b)


def pools():
    for shape, *settings in [
        ((2, 2, 4, 5), 2),
        ((1, 5, 6), 3, 2, 1),
        ((1, 5, 5), 2, None, 0, 1, True),
        ((1, 5, 5), 2, 2, 1, 1, True),
        ((1, 2, 2), 3, 2, 0, 1, True),
        ((1, 6, 7), [2, 3], [1, 2], [1, 0], [3, 2], True),
        ((1, 17, 19), 17, 1),
    ]:
        yield method("maxPool2d", F.max_pool2d, normal(*shape), *settings)
    for settings in [(2,), (3, 1, 1)]:
        yield method("maxPool2d", F.max_pool2d, leaf(torch.randint(2, (2, 4, 20))), *settings)
    for shape, *settings in [
        ((2, 2, 4, 5), 2),
        ((1, 4, 5), 3, 1, 1),
        ((1, 4, 5), 3, 1, 1, False, False),
        ((1, 6, 6), 3, 2, 1, True),
        ((1, 6, 6), 3, 2, 1, True, False),
        ((1, 5, 5), 2, 2, 1, True),
        ((1, 5, 7), [2, 3], [3, 2], [0, 1], True, True, 5),
    ]:
        yield method("avgPool2d", F.avg_pool2d, normal(*shape), *settings)
    for shape, size in [
        ((2, 2, 3, 4), 1),
        ((1, 4, 6), 2),
        ((1, 5, 7), [3, 4]),
        ((1, 2, 3), [5, 4]),
        ((2, 3, 5), [None, 2]),
    ]:
        yield method("adaptiveAvgPool2d", F.adaptive_avg_pool2d, normal(*shape), size)


def special_maxima():
    """The gradient is taken in the expression, since the sine of a NaN would hide where it goes."""
    choices = torch.tensor([math.nan, -math.inf, -math.inf, -math.inf, math.inf, 1])
    for settings in [(2,), (3, 2, 1)]:
        x = choices[torch.randint(len(choices), (2, 4, 20))]
        x[:, :2, :4] = -math.inf

        def pooled_and_gradient(x):
            x = leaf(x)
            y = F.max_pool2d(x, *settings)
            return y.detach(), *torch.autograd.grad(y.sum(), x)

        code = (
            f"{{ x = x.withGrad(true); const y = x.maxPool2d({spelled(settings)});"
            " y.backward(); return [y, x.grad]; }"
        )
        yield record(f"(() => {code})()", pooled_and_gradient, x=x)


def scans_and_pads():
    for shape, dim in [((), 0), ((40,), 0), ((2, 3, 4), 1), ((3, 2), -1)]:
        yield method("cumsum", torch.cumsum, normal(*shape) if shape else leaf(1.5), dim)
    for mode in ["reflect", "replicate"]:
        for shape, amounts in [
            ((2, 4), [3, 1]),
            ((1, 5), [-3, 4]),
            ((1, 5), [3, -4]),
            ((1, 2, 3, 3), [1, 2, 0, 1]),
            ((1, 4, 4), [-1, 2, 1, -2]),
            ((1, 2, 2, 3), [1, 0, 1, 1, 0, 1]),
        ]:
            yield method("pad", F.pad, normal(*shape), amounts, mode)
    yield method("pad", F.pad, normal(1, 2), [5, 4], "replicate")


def camel_cased(name):
    name = re.sub(r"_(ih|hh|l\d+)", lambda match: match[1].upper(), name)
    return name.replace("_reverse", "Reverse")


def flattened(results):
    if torch.is_tensor(results):
        return [results]
    return [tensor for part in results for tensor in flattened(part)]


def layer(name, arguments, shape, *states):
    """The layer's parameters are inputs of the case, which replace those that it starts with."""
    module = getattr(nn, name)(*arguments)
    parameters = {key: normal(*it.shape, scale=0.5) for key, it in module.named_parameters()}
    names = [camel_cased(key) for key in parameters]
    state = dict(zip("hc", (normal(*it) for it in states)))
    rest = {0: "", 1: ", h", 2: ", [h, c]"}[len(state)]
    made = f"new nn.{name}({spelled(arguments)})"
    if names:
        made = f"Object.assign({made}, {{ {', '.join(names)} }})"

    def run(x, *_):
        inputs = (x, tuple(state.values())) if len(state) == 2 else (x, *state.values())
        return flattened(torch.func.functional_call(module, parameters, inputs))

    inputs = {"x": normal(*shape), **state, **dict(zip(names, parameters.values()))}
    return record(f"[{made}.forward(x{rest})].flat(3)", run, **inputs)


def layers():
    yield layer("Conv1d", [2, 4, 2, 2, 1, 3, 2], (1, 2, 7))
    yield layer("ConvTranspose2d", [2, 2, [2, 1], 3, 1, 2, 2, True, [2, 1]], (1, 2, 2, 2))
    yield layer("MaxPool2d", [3, 2, 1, [1, 2], False, True], (1, 6, 6))
    yield layer("AvgPool2d", [3, 2, 1, True, False], (1, 6, 6))
    yield layer("AvgPool2d", [2, None, 0, False, True, 3], (1, 4, 4))
    yield layer("AdaptiveAvgPool2d", [[2, None]], (1, 5, 2))
    yield layer("Flatten", [], (2, 2, 3))
    yield layer("Flatten", [0, 1], (2, 2, 3))
    for name, states in [("LSTM", 2), ("GRU", 1)]:
        yield layer(name, [3, 2], (4, 2, 3))
        yield layer(name, [1, 2, 2, True, True, 0, True], (2, 3, 1), *[(4, 2, 2)] * states)
        yield layer(name, [2, 2, 3, False], (3, 2), *[(3, 2)] * states)
        yield layer(name, [1, 1, 1, True, True, 0, True], (35, 1))


def activations():
    plain = "Identity ReLU ReLU6 SELU SiLU Mish Sigmoid Tanh Softsign Hardswish GELU Softplus ELU"
    for name in plain.split():
        yield layer(name, [], (4,))
    for name, *arguments in [
        ("LeakyReLU", 0.2, False),
        ("ELU", 0.5),
        ("CELU", 2),
        ("GELU", "tanh"),
        ("Softplus", 3),
        ("Hardtanh", -0.255, 0.505),
        ("Softmax", 0),
        ("LogSoftmax", -1),
    ]:
        yield layer(name, arguments, (2, 3))
    # PyTorch's slope is a float32 sixth.
    x = normal(4).detach()
    yield record("new nn.Hardsigmoid().forward(x)", F.hardsigmoid, x=x)
    for count, shape in [(1, (4,)), (2, (3, 2)), (2, (1, 2, 2, 2))]:
        yield layer("PReLU", [count], shape)


def lookups_and_resizes():
    yield layer("Upsample", [None, 2], (1, 1, 2, 2))
    yield layer("Upsample", [[3, 4], None, "bilinear", True], (1, 1, 2, 2))
    for index in [0, -1]:
        made = f"new nn.Embedding(3, 2, {{ paddingIdx: {index} }})"
        yield record(
            f"Object.assign({made}, {{ weight }}).forward(ids)",
            lambda ids, weight: F.embedding(ids, weight, index),
            ids=torch.tensor([[0, 2], [1, 2]]),
            weight=normal(3, 2),
        )


write_fixture("spatial", [*convolutions(), *pools(), *special_maxima(), *scans_and_pads()])
write_fixture("layers", [*layers(), *activations(), *lookups_and_resizes()])
