"""Runs one workload for ../worker-process.js, which describes the protocol."""

import json
import math
import re
import resource
import sys
import time
from pathlib import Path

import torch
import torch._dynamo  # An optimizer imports this, which is no part of the memory of training.

import kernels
from models import TASKS
from step import step_of

CHECKED_ELEMENTS = 256
CHECK_STRIDE = 104729
IDLE_POLL_SECONDS = 0.01
MAX_IDLE_POLLS = 50
MAX_RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def wait_until_idle():
    """OpenMP threads spin after their last task, which would slow the next side's turn."""
    for _ in range(MAX_IDLE_POLLS):
        before = time.process_time()
        time.sleep(IDLE_POLL_SECONDS)
        if time.process_time() - before < IDLE_POLL_SECONDS / 10:
            return


def reply(message):
    wait_until_idle()
    print(json.dumps(message), flush=True)


def fingerprint(result, is_random):
    if is_random:
        return [result.mean().item(), result.square().mean().item()]
    count = result.numel()
    positions = [i * CHECK_STRIDE % count for i in range(min(count, CHECKED_ELEMENTS))]
    # JSON has no NaN or infinity.
    return [x if math.isfinite(x) else None for x in result.flatten()[positions].tolist()]


def peak_rss():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAX_RSS_UNIT_BYTES


def time_steps(step, seconds, device, rss_before):
    start = time.perf_counter()
    steps = 0
    while True:
        step()
        steps += 1
        elapsed = time.perf_counter() - start
        if elapsed >= seconds:
            break
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        elapsed = time.perf_counter() - start
    return {"steps": steps, "seconds": elapsed, "addedRssBytes": peak_rss() - rss_before}


def blas_name():
    if torch.backends.mkl.is_available():
        return "MKL"
    # A generic build takes whichever BLAS is installed, so only the loaded libraries tell.
    maps = Path("/proc/self/maps")
    if maps.exists() and "openblas" in maps.read_text():
        return "OpenBLAS"
    match = re.search(r"BLAS_INFO=(\w+)", torch.__config__.show())
    return match[1] if match else "generic"


def main():
    job = json.loads(sys.argv[1])
    torch.set_num_threads(job["threads"])
    device = torch.zeros(1, device=job.get("device", "cpu")).device
    torch.backends.cudnn.allow_tf32 = False  # As on our side.
    reply({"version": torch.__version__, "blas": blas_name()})
    if "workload" not in job:
        return

    workload = job["workload"]
    kind, config = workload["kind"], workload["config"]
    rss_before = peak_rss()
    # Only while building: a default device would slow down every op.
    with device:
        if kind in TASKS:
            task = TASKS[kind](config)
            step = step_of(task, job.get("compile"), job.get("autocast"))
        else:
            step = kernels.BUILDERS[kind](config)
    for request in map(json.loads, sys.stdin):
        if workload.get("hasDropout"):
            task.model.train(request["do"] != "check")
        if request["do"] == "check":
            reply({"values": fingerprint(step(), workload.get("isRandom"))})
        else:
            reply(time_steps(step, request["seconds"], device, rss_before))


if __name__ == "__main__":
    main()
