#!/usr/bin/env python3
"""Times real models in PyTorch's ordinary loop, on the winesap device and on PyTorch's own.

The models come from transformers and timm. A name with `~` gets a new length at each step. Each
run is a process of its own; torch_jobs.py has the jobs.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from compare import FOLDER, note, print_table

TEXT_JOBS = ["bert", "bert~", "smollm", "smollm~", "lstm"]
GPU_JOBS = [*TEXT_JOBS, "resnet50", "efficientnet", "vit", "generate"]
# A CPU takes seconds for a step of the others.
CPU_JOBS = ["generate", "ppo"]
JOBS = [*GPU_JOBS, "ppo", "t5", "t5~", "lstm~", "convnext", "mobilenet"]


@dataclass(frozen=True)
class Run:
    job: str
    # cold, winesap, eager or compiled. The first only fills the cache, by its first steps.
    runner: str
    words: Sequence[str]
    cache: Path

    def start(self) -> subprocess.Popen[str]:
        # NVIDIA's driver has a cache of its own.
        caches = dict.fromkeys(
            ["WINESAP_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"], str(self.cache)
        )
        self.cache.mkdir(exist_ok=True)
        return subprocess.Popen(
            [sys.executable, str(FOLDER / "torch_jobs.py"), self.job, *self.words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **caches},
            text=True,
        )


@dataclass(frozen=True)
class Result:
    job: str
    runner: str
    first: float
    later: list[float]
    peak_bytes: int | None


def find_peer_device() -> str:
    """PyTorch's name for the kind of device that Winesap takes by default."""
    code = "import winesap; print(winesap.device().id)"
    own = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    if own.returncode != 0:
        sys.exit(f"real_models: {sys.executable} cannot use winesap: {own.stderr.splitlines()[-1]}")
    return {"cpu": "cpu", "metal": "mps", "vulkan": "cuda"}[own.stdout.strip().partition(":")[0]]


def plan_runs(job: str, arguments: argparse.Namespace, folder: Path) -> Iterator[Run]:
    own, peer = ["winesap", arguments.precision], [arguments.peer_device, arguments.precision]
    words = {"cold": [*own, "--steps=0"], "winesap": own, "eager": peer}
    # The libraries' own loops in these two never call a compiled model.
    if arguments.compiled and job not in ("generate", "ppo"):
        words["compiled"] = [*peer, "--compile"]
    return (Run(job, runner, these, folder / job) for runner, these in words.items())


def time_runs(runs: Sequence[Run]) -> Iterator[Result]:
    """They all build their models first, and are then timed one by one."""
    processes = [run.start() for run in runs]
    for process in processes:
        next((line for line in process.stdout or () if line == "ready\n"), None)
    for run, process in zip(runs, processes):
        output, _ = process.communicate("\n")
        if process.returncode == 0:
            note(f"{run.job} in {run.runner}: {output.splitlines()[-1]}")
            yield Result(run.job, run.runner, **json.loads(output.splitlines()[-1]))


def speed_ups(results: Sequence[Result], peer: str) -> dict[str, float]:
    own = {x.job: x.later[-1] for x in results if x.runner == "winesap"}
    return {x.job: x.later[-1] / own[x.job] for x in results if x.runner == peer and x.job in own}


def print_report(results: Sequence[Result], jobs: Sequence[str]) -> None:
    runners = list(dict.fromkeys(x.runner for x in results))
    timed = [runner for runner in runners if runner != "cold"]
    ratios = {peer: speed_ups(results, peer) for peer in timed if peer != "winesap"}
    firsts = {(x.job, x.runner): f"{x.first:.2f}" for x in results}
    peaks = {(x.job, x.runner): str(x.peak_bytes >> 20) for x in results if x.peak_bytes}
    steps = {(x.job, x.runner): f"{x.later[-1] * 1e3:.4g}" for x in results if x.later}
    for peer, found in ratios.items():
        steps |= {(job, f"over {peer}"): f"{ratio:.2f}" for job, ratio in found.items()}
    for title, columns, cells in (
        ("first steps, s", runners, firsts),
        ("peak memory, MiB", timed, peaks),
        ("ms a step", [*timed, *(f"over {peer}" for peer in ratios)], steps),
    ):
        rows = [[job, *(cells.get((job, column), "-") for column in columns)] for job in jobs]
        print_table([[title, *columns], *rows])
    for peer, found in ratios.items():
        if found:
            mean = statistics.geometric_mean(found.values())
            print(f"The geometric mean of the speed-ups over {peer} PyTorch is {mean:.2f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    add("--precision", choices=["f32", "bf16"], default="f32", help="bf16 is autocast")
    add("--compiled", action="store_true", help="also time torch.compile, which takes minutes")
    add("--peer-device", help="cpu, cuda or mps (the kind of Winesap's default device)")
    add("--together", type=int, default=1, metavar="N", help="jobs that build their models at once")
    add("--json", type=Path, metavar="FILE", help="also write the results there")
    arguments = parser.parse_args()
    for name in set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job {name!r}; there are {', '.join(JOBS)}")
    if arguments.together < 1:
        parser.error("--together takes a number from 1 up")
    arguments.peer_device = arguments.peer_device or find_peer_device()
    arguments.jobs = arguments.jobs or (CPU_JOBS if arguments.peer_device == "cpu" else GPU_JOBS)
    return arguments


def main() -> int:
    arguments, results, missing = parse_arguments(), [], 0
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(arguments.jobs), arguments.together):
            jobs = arguments.jobs[start : start + arguments.together]
            runs = [run for job in jobs for run in plan_runs(job, arguments, Path(folder))]
            found = list(time_runs(runs))
            results += found
            missing += len(runs) - len(found)
    print_report(results, arguments.jobs)
    if arguments.json:
        report = {"results": list(map(asdict, results)), "speed_ups": speed_ups(results, "eager")}
        arguments.json.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    if missing:
        note(f"real_models: {missing} of the runs failed")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
