#!/usr/bin/env python3
"""Times the steps of a real `winesap train`, as the difference between a long run and a short one.

bench/real_steps.py epochs mlp cnn [--device D]    beside the same step in `winesap bench`
bench/real_steps.py ranks resnet18                 two ranks of one thread beside one
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

BATCH = 128
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2")


def report_of(*words: object) -> Any:  # noqa: ANN401
    done = subprocess.run([*map(str, words), "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def step_ms(train: list[object], length: str, short: int, long: int, rounds: int) -> float:
    def once() -> float:
        first, second = (report_of(*train, length, count) for count in (short, long))
        return float(second["seconds"] - first["seconds"]) / int(second["steps"] - first["steps"])

    return 1e3 * statistics.median(once() for _ in range(rounds))


def compare_epochs(model: str, options: argparse.Namespace) -> str:
    """With the shuffling and the test of each epoch."""
    device = "--device", options.device
    train = [options.program, "train", "--model", model, "--data", "fashion-mnist", *device]
    report_of(*train, "--epochs", 1)
    real = step_ms(train, "--epochs", 2, 2 + (options.longer or 20), options.rounds)
    pure = report_of(options.program, "bench", model, *device)[0]["ms_per_step"]
    return f"{real:.4f} ms a step in train, {pure:.4f} in bench; ratio {real / pure:.2f}"


def compare_ranks(model: str, options: argparse.Namespace) -> str:
    """On random images of CIFAR-10's size, with the same whole batch."""
    os.environ["WINESAP_THREADS"] = "1"
    random, steps = np.random.default_rng(0), 1 + (options.longer or 3)
    images = random.integers(256, size=(steps * BATCH, 3, 32, 32), dtype=np.uint8)
    labels = np.arange(len(images)) % 10
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "images.npz")
        np.savez(data, x_train=images, y_train=labels, x_test=images[:10], y_test=labels[:10])
        train = [options.program, "train", "--model", model, "--data", data, "--batch", BATCH]
        one, two = (
            step_ms([*launcher, *train, "--device", "cpu"], "--steps", 1, steps, options.rounds)
            for launcher in ((), MPIRUN)
        )
    return f"{one:.0f} ms a step on one rank, {two:.0f} on two; speed-up {one / two:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the steps of a real run.")
    parser.add_argument("kind", choices=["epochs", "ranks"])
    parser.add_argument("models", nargs="+")
    parser.add_argument("--program", default="build/winesap")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--longer", type=int, help="by how many epochs (20) or steps (3)")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    compare = compare_epochs if options.kind == "epochs" else compare_ranks
    for model in options.models:
        print(f"{model}: {compare(model, options)}", flush=True)


if __name__ == "__main__":
    main()
