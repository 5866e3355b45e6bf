"""Times PyTorch's training loop on the winesap device, beside what it should match.

    python bench/torch_routes.py [--program build/winesap] [--device gpu] [WORKLOAD...]

A compiled `resnet18` or `gpt` is set against `winesap bench`, and any other workload, uncompiled,
against PyTorch's eager mode on its own GPU. Each runs in a process of its own, since PyTorch has
only one accelerator at a time.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time

from timing import Action, measure

COMPILED = ("resnet18", "gpt")
# Both of PyTorch's forms of Adam for GPUs. `foreach` is its default.
ADAMS = ("fused", "foreach")
HOST_STEPS = 3


def make_step(workload: str, adam: str, device: str) -> Action:
    import torch
    from torch_peer import make_problem

    torch.manual_seed(0)
    problem = make_problem(workload)
    model = torch.nn.Sequential(*problem.layers).to(device)
    inputs, targets = problem.inputs.to(device), problem.targets.to(device)
    optimizer = torch.optim.Adam(model.parameters(), **{adam: True})
    if workload in COMPILED:
        # By function and not by name, so that this works where the package is not installed.
        from winesap._torch_backend import compile_graph

        model = torch.compile(model, backend=compile_graph)

    def step() -> None:
        optimizer.zero_grad()
        problem.loss(model(inputs), targets).backward()
        optimizer.step()

    return step


def time_here(workload: str, where: str) -> None:
    """Prints the times of one workload with each Adam, as JSON."""
    import torch
    from torch_peer import find_device

    wait: Action
    if where == "winesap":
        import winesap.torch

        winesap.torch.set_strict(True)
        device, wait = where, winesap.torch.synchronize
    else:
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        device, _, wait = find_device(where != "cpu")
    times = {}
    for adam in ADAMS:
        step = make_step(workload, adam, device)
        timing = measure(step, wait)
        start = time.perf_counter()
        for _ in range(HOST_STEPS):
            step()
        host_ms = (time.perf_counter() - start) / HOST_STEPS * 1e3
        wait()
        times[adam] = (timing.ms_per_step, host_ms, timing.first_step_seconds)
    print(json.dumps(times))


def output_of(command: list[str], device: str) -> str:
    environment = os.environ | {"WINESAP_DEVICE": device}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout


def compare(workload: str, program: str, device: str) -> None:
    def in_pytorch(where: str) -> dict[str, list[float]]:
        command = [sys.executable, __file__, workload, "--time-on", where]
        return dict(json.loads(output_of(command, device)))

    ours = in_pytorch("winesap")
    if workload in COMPILED:
        route, peer = "compiled", "winesap bench"
        report = json.loads(output_of([program, "bench", workload, "--json"], device))
        theirs = {adam: [report[0]["ms_per_step"]] for adam in ADAMS}
    else:
        route, peer = "uncompiled", "PyTorch eager"
        theirs = in_pytorch("cpu" if device == "cpu" else "gpu")
    for adam in ADAMS:
        (ms, host_ms, first), other = ours[adam], theirs[adam][0]
        print(
            f"{workload}, {route}, {adam} Adam: {ms:.3f} ms a step (host {host_ms:.3f} ms, "
            f"first step {first:.1f} s); {peer} {other:.3f} ms; ratio {ms / other:.2f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Times PyTorch's loop on the winesap device.")
    parser.add_argument("workloads", nargs="*", default=["cnn", *COMPILED])
    parser.add_argument("--program", default="build/winesap")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--time-on", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for workload in arguments.workloads:
        if arguments.time_on:
            time_here(workload, arguments.time_on)
        else:
            compare(workload, arguments.program, arguments.device)


if __name__ == "__main__":
    main()
