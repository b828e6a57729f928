"""PyTorch's side of the sweep. worker.js describes the requests, and steps.js does the same work."""

import functools
import json
import pathlib
import sys
import time
import warnings

import torch
import torch.nn.functional as F

sys.path.append(str(pathlib.Path(__file__).parent.parent / "pytorch"))
from seeded import seeded_uniform

DTYPES = {"index": torch.int64, "int32": torch.int32, "float16": torch.float16, "float64": torch.float64}


@functools.cache
def units(number, shape):
    return seeded_uniform(f"operand{number}", shape, 0, 1)


def numbers_for(number, shape, low, high):
    return units(number, tuple(shape)) * (high - low) + low


def make_tensor(number, operand, tracks):
    x = numbers_for(number, operand["shape"], operand["low"], operand["high"])
    kind = operand.get("kind")
    x = x >= 1 if kind == "mask" else x.to(DTYPES.get(kind, torch.float32))
    if "order" in operand:
        x = x.permute(operand["order"])
    return x.requires_grad_(tracks and x.is_floating_point() and not operand.get("isFixed"))


def bind(case, tracks):
    tensors = []

    def fill(arg):
        if isinstance(arg, list):
            return [fill(it) for it in arg]
        if not isinstance(arg, dict):
            return arg
        tensors.append(make_tensor(len(tensors), arg, tracks))
        return tensors[-1]

    function = eval(case["counterpart"], {"torch": torch, "F": F})
    return functools.partial(function, *fill(case["args"])), [x for x in tensors if x.requires_grad]


def first_of(result):
    return result[0] if isinstance(result, tuple) else result


def steps_of(case):
    forward, _ = bind(case, False)
    run, inputs = bind(case, True)
    output = first_of(run())
    # PyTorch records floor_divide, but cannot differentiate it.
    if not getattr(output, "requires_grad", False) or "NotImplemented" in str(output.grad_fn):
        return {"forward": forward}
    grad_output = numbers_for(-1, output.shape, 0.5, 1).to(output.dtype)

    given = grad_output.untyped_storage().data_ptr()

    def backward():
        gradients = torch.autograd.grad(first_of(run()), inputs, grad_output)
        return tuple(it.clone(memory_format=torch.contiguous_format) if is_view else it for it, is_view in zip(gradients, are_views))

    # Ours are always dense and in memory of their own, as a training step needs them to be.
    are_views = [
        it.untyped_storage().data_ptr() == given or not it.is_contiguous()
        for it in torch.autograd.grad(output, inputs, grad_output)
    ]

    return {"forward": forward, "backward": backward}


def summarize(result):
    first = first_of(result)
    if not torch.is_tensor(first):
        return [float(first)]
    sizes = first.double().flatten().abs()
    ramp = torch.arange(1, len(sizes) + 1) % 7
    return [len(sizes), sizes.mean().item(), (sizes * ramp).mean().item()]


def time_steps(step, seconds):
    start = time.perf_counter()
    steps = 0
    while True:
        count = 1 + steps // 8
        for _ in range(count):
            step()
        steps += count
        elapsed = time.perf_counter() - start
        if elapsed >= seconds:
            return {"steps": steps, "seconds": elapsed}


def reply(message):
    print(json.dumps(message), flush=True)


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(json.loads(sys.argv[1])["threads"])
    reply({"version": torch.__version__})
    steps = {}
    for request in map(json.loads, sys.stdin):
        if request["do"] == "time":
            reply(time_steps(steps[request["pass"]], request["seconds"]))
        else:
            steps = steps_of(request["case"])
            reply({name: summarize(step()) for name, step in steps.items()})


if __name__ == "__main__":
    main()
