"""Records PyTorch's losses, indexing, rearranging, norms and einsum, with each of their options.

Usage: python scripts/record-ops.py
"""

import json
import re
from functools import partial
from itertools import product
from math import inf, nan

import torch
from recording import leaf, normal, record, uniform, write_fixture
from torch.nn import functional as F

REDUCTIONS = ["mean", "sum", "none"]


def camel_case(name):
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


def loss(name, x, target, orders=2, **options):
    """Options that are tensors become inputs."""
    weights = {key: it for key, it in options.items() if torch.is_tensor(it)}
    entries = [
        f"{camel_case(key)}: {key if key in weights else json.dumps(it)}"
        for key, it in options.items()
    ]
    code = f"x.{camel_case(name)}(target, {{ {', '.join(entries)} }})"
    function = partial(getattr(F, name), **options)
    inputs = {"x": x, "target": target, **weights}
    return record(code, lambda x, target, *_: function(x, target), orders, **inputs)


def factors(*shape):
    return uniform(*shape, low=0.5, high=2).detach()


def likelihoods(reduction):
    for shape in [[5], [4, 3], [2, 3, 2, 2]]:
        class_dim = min(1, len(shape) - 1)
        target = torch.randint(shape[class_dim], shape[:class_dim] + shape[class_dim + 1 :])
        if target.numel() > 1:
            target.view(-1)[:2] = torch.tensor([0, 1])
        weight = factors(shape[class_dim])
        ignored = 1 if target.numel() > 1 else -1
        for options in [{}, {"weight": weight}, {"weight": weight, "ignore_index": ignored}]:
            yield loss("nll_loss", normal(*shape), target, reduction=reduction, **options)
    yield loss("nll_loss", normal(3, 2), torch.tensor([1, -100, 0]), reduction=reduction)
    yield loss("nll_loss", normal(2, 2), torch.tensor([-100, -100]), 0, reduction=reduction)


def distances(reduction):
    for name in ["mse_loss", "l1_loss", "huber_loss"]:
        for left, right in [([], []), ([2, 3], [2, 3]), ([3, 2], [2]), ([0, 2], [0, 2])]:
            yield loss(name, normal(*left, scale=2), normal(*right), reduction=reduction)
        yield loss(name, leaf([0, 1, -1, 3]), leaf([0, 0, 0, 0]), reduction=reduction)
    for delta in [0.25, 3]:
        yield loss("huber_loss", normal(6, scale=3), normal(6), reduction=reduction, delta=delta)


def binary_losses(reduction):
    plain = partial(loss, "binary_cross_entropy", reduction=reduction)
    logits = partial(loss, "binary_cross_entropy_with_logits", reduction=reduction)
    for options in [{}, {"weight": factors(3)}, {"weight": factors(2, 1)}]:
        case = plain(uniform(2, 3, low=0.05, high=0.95), uniform(2, 3), **options)
        # PyTorch's second derivative adds 1e-12 to each divisor.
        yield {**case, "tol": 1e-9}
        for more in [{}, {"pos_weight": factors(3)}]:
            yield logits(normal(2, 3, scale=3), uniform(2, 3), **options, **more)
    yield plain(leaf([0, 0, 1, 1, 1e-60]), torch.tensor([0.0, 1, 0, 1, 1]), 1)
    for options in [{}, {"pos_weight": factors(1)}]:
        yield logits(leaf([0, 0, 0]), leaf([0, 0.3, 1]), **options)
        yield logits(leaf([800, 800, -800, -800]), torch.tensor([0.0, 1, 0, 1]), **options)


def divergences(reduction):
    divergence = partial(loss, "kl_div", reduction=reduction)
    for left, right in [([4], [4]), ([2, 3], [2, 3]), ([2, 3], [3]), ([], [])]:
        yield divergence(normal(*left), uniform(*right, low=0.05))
        yield divergence(normal(*left), normal(*right), log_target=True)
    yield divergence(normal(2, 2), torch.tensor([[0.0, 1], [0.5, 0]]))


def method(name, x, *args, orders=2, js_name=None):
    """A method of x. Arguments that are tensors become inputs."""
    names = iter(["index", "src"])
    words = [next(names) if torch.is_tensor(it) else json.dumps(it) for it in args]
    inputs = {word: it for word, it in zip(words, args) if torch.is_tensor(it)}
    code = f"x.{js_name or camel_case(name)}({', '.join(words)})"
    return record(code, lambda x, *_: getattr(x, name)(*args), orders, x=x, **inputs)


def distinct_indices(shape, dim, size):
    """No line along `dim` repeats an index, since PyTorch leaves that case open for scatter."""
    keys = torch.rand(shape[:dim] + [size] + shape[dim + 1 :])
    return keys.argsort(dim).narrow(dim, 0, shape[dim])


def indexing():
    for dim, shape in [(0, [2, 3, 2]), (1, [2, 2, 2]), (2, [1, 2, 2]), (1, [2, 0, 2])]:
        x = normal(2, 3, 2)
        repeating = torch.randint(x.shape[dim], shape[:dim] + [2 * shape[dim]] + shape[dim + 1 :])
        distinct = distinct_indices(shape, dim, x.shape[dim])
        yield method("gather", x, dim - 3, repeating)
        yield method("scatter_add", x, dim, repeating, normal(*repeating.shape))
        yield method("scatter", x, dim, distinct, normal(*shape))
        yield method("scatter", x, dim, distinct, 1.5)
        yield method("index_select", x, dim, repeating.flatten()[:4])
    for name in ["scatter", "scatter_add"]:
        yield method(name, normal(2, 3), 1, torch.tensor([[2, 0]]), normal(3, 4).detach())
        yield method(name, normal(), 0, torch.tensor(0), normal())
    for name, x in product(["gather", "index_select"], [normal(), normal(3)]):
        yield method(name, x, 0, torch.tensor(0))
    labels = torch.tensor([[0, 3], [1, 1]])
    yield record("x.oneHot()", F.one_hot, x=labels)
    yield record("x.oneHot(6)", partial(F.one_hot, num_classes=6), x=labels)


def ordering():
    tied = torch.tensor([[1, nan, 0, 1, -inf], [1, 2, 2, 0, 2]])
    for dim, flag in product([0, -1], [False, True]):
        stable = partial(torch.argsort, dim=dim, descending=flag, stable=True)
        yield record(f"x.argsort({dim}, {json.dumps(flag)})", stable, x=tied)
        yield method("topk", normal(3, 4), 2, dim, flag, js_name="topkWithIndices")
    yield method("argsort", normal(2, 4), orders=0)
    yield method("topk", normal(2, 4), 3, js_name="topkWithIndices")


def rearranging():
    for dims in [[], [0], [-1, 0], [0, 1, 2]]:
        yield method("flip", normal(2, 3, 2), dims)
    for args in [[1], [-8], [2, 1], [-7, 0], [[1, -1], [0, 1]], [[1, 1], [1, 1]]]:
        yield method("roll", normal(2, 3), *args)
    for args in [[[2, 1]], [1, 2], [[2, 1, 2]], [[0, 2]]]:
        yield method("repeat", normal(2, 2), *args)
    yield method("repeat", normal(), 3)
    for args in [[2], [9], [2, -1], [[1, 0, 4]], [[2, 1], 1]]:
        yield method("split", normal(5, 3), *args)
    yield method("split", normal(0, 2), 3)
    special = torch.tensor([0, nan, inf, -inf, 1e308])
    yield record("x.isNaN()", lambda x: x.isnan().double(), x=special)
    yield record("x.isFinite()", lambda x: x.isfinite().double(), x=special)


def norms():
    yield method("norm", normal(2, 3))
    for p in [2, "fro", 1, 0, 3, 1.5, 0.5, -1, -2.5, inf, -inf]:
        for args in [[], [1], [[0, -1], True]]:
            yield method("norm", normal(2, 2, 2, scale=2), p, *args)
        yield method("norm", leaf([[0, 0], [0, 2], [-2, 2]]), p, 1, orders=1)


EQUATIONS = {
    "ij,jk->ik": [[2, 3], [3, 2]],
    "ij,kj": [[2, 3], [2, 3]],
    "ba": [[2, 3]],
    "aB": [[2, 3]],
    "ii": [[3, 3]],
    "iji->ij": [[2, 3, 2]],
    "iii->i": [[2, 2, 2]],
    "ijij": [[2, 2, 2, 2]],
    "ij->": [[2, 3]],
    "i,i": [[3], [3]],
    "i,j": [[2], [3]],
    ",i->i": [[], [3]],
    "ij,ij->ji": [[2, 3], [2, 3]],
    "ij,jk->ki": [[2, 1], [3, 2]],
    "ij,jk->k": [[2, 0], [0, 2]],
    " b i j , b j k -> b i k ": [[2, 2, 3], [1, 3, 2]],
    "...ij,...jk": [[2, 1, 2, 2], [3, 2, 1]],
    "i...,...i->...": [[2, 3], [2, 1, 2]],
    "...i->i": [[2, 2, 3]],
    "i->...i": [[3]],
    "...ii->i...": [[3, 2, 2]],
    "bhqd,bhkd->bhqk": [[2, 1, 2, 2], [2, 1, 3, 2]],
    "bn,anm,bm->ba": [[2, 2], [3, 2, 2], [2, 2]],
    "i,j,ij": [[2], [3], [2, 3]],
    "i,i,i->": [[3], [3], [3]],
    "ab,cd,bc,da->": [[2, 2], [2, 3], [2, 2], [3, 2]],
}


def einsums():
    for equation, shapes in EQUATIONS.items():
        operands = {name: normal(*shape) for name, shape in zip("abcd", shapes)}
        code = f"Tensor.einsum({json.dumps(equation)}, {', '.join(operands)})"
        yield record(code, partial(torch.einsum, equation), **operands)


def entries():
    for args in [[1, 1, 2], [0, -2, 2], [-1, 3, 0]]:
        yield method("narrow", normal(2, 3), *args)
    for args in [[0, 1], [-1, -1]]:
        yield method("select", normal(2, 3), *args)
    yield method("unbind", normal(2, 3), 1)
    for shape, offset in product([[2], [2, 3]], [0, 1, -1]):
        yield method("diag", normal(*shape), offset)
    for args in [[2], [3, 1], [torch.tensor([2, 0, 1]), -1], [torch.tensor([2]), 0]]:
        yield method("repeat_interleave", normal(2, 3), *args)
    mask = torch.tensor([1, 0, 1])
    selected = lambda x, mask: x.masked_select(mask.bool())
    yield record("x.maskedSelect(mask)", selected, x=normal(2, 3), mask=mask)
    for x in [[[0, nan], [-0.0, 2]], 0.0, 3.0]:
        yield method("nonzero", torch.tensor(x))


def statistics():
    for x in [normal(3, 4), leaf([[2, 0, 3, -1], [0, 2, 0, 5], [2, 3, -1, 0]])]:
        for dim in [0, 1]:
            yield method("cumprod", x, dim)
    for args in [[], [1], [0, True]]:
        yield method("median", normal(3, 4), *args)
    yield method("median", leaf([1, 2, 2, 2, 5]))
    gappy = [[1, nan, 3], [nan, nan, 2], [4, 0, 6]]
    for args in [[], [1]]:
        yield method("median", torch.tensor(gappy), *args)
    yield method("median", torch.zeros(0))
    for args in [[], [1], [[0, 1], True]]:
        yield method("nanmean", leaf(gappy), *args)
    yield method("nanmean", torch.tensor([[nan, nan], [1, nan]]), 1)


def resized(shape, **options):
    spelled = ", ".join(f"{camel_case(key)}: {json.dumps(it)}" for key, it in options.items())
    code = f"x.interpolate({{ {spelled} }})"
    return record(code, partial(F.interpolate, **options), x=normal(*shape))


def interpolations():
    targets = [{"size": [5, 2]}, {"size": 1}, {"scale_factor": 2}, {"scale_factor": [1.7, 0.6]}]
    for target in [*targets, {"scale_factor": [1.2, 2.1]}]:
        yield resized([1, 1, 3, 4], **target)
        for corners in [False, True]:
            yield resized([1, 1, 3, 4], **target, mode="bilinear", align_corners=corners)
    yield resized([2, 2, 3], size=7, mode="linear")
    yield resized([1, 1, 2, 2, 2], size=[3, 1, 4], mode="trilinear")
    # Here a product in float64 would pick another element.
    positions = torch.arange(26.0, dtype=torch.float32).view(1, 1, -1)
    nearest = lambda x: F.interpolate(positions, size=22).double()
    yield record("x.interpolate({ size: 22 })", nearest, x=positions.double())


def named_paddings():
    for kernel, dilation, padding in [
        ([3, 3], 1, "same"),
        ([2, 3], 1, "same"),
        ([4, 2], [1, 3], "same"),
        ([2, 2], 1, "valid"),
        ([4], 1, "same"),
        ([3], 2, "same"),
    ]:
        name = f"conv{len(kernel)}d"
        code = f'x.{name}(w, null, 1, "{padding}", {json.dumps(dilation)})'
        convolve = partial(getattr(F, name), padding=padding, dilation=dilation)
        yield record(code, convolve, x=normal(1, 1, *[3, 4][-len(kernel) :]), w=normal(2, 1, *kernel))


families = [*product([likelihoods, distances, binary_losses], REDUCTIONS)]
families += product([divergences], [*REDUCTIONS, "batchmean"])
write_fixture("losses", [case for family, reduction in families for case in family(reduction)])
write_fixture("ops", [*indexing(), *ordering(), *rearranging(), *norms(), *einsums()])
write_fixture("selections", [*entries(), *statistics()])
write_fixture("resizing", [*interpolations(), *named_paddings()])
