#!/usr/bin/env python3
"""Times an epoch of Keras's convolutional tutorial on Winesap, JAX and PyTorch.

Each back end runs in a process of its own, with Keras's default settings, the progress bar and
the validation included. The first epoch holds the compiles, and is reported apart.
"""

from __future__ import annotations

import argparse
import gzip
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

BACKENDS = ["winesap", "jax", "torch"]


def read_split(folder: Path, prefix: str, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    def read(name: str, header_bytes: int) -> NDArray[Any]:
        content = gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    images = read("images-idx3", 16).reshape(-1, 28, 28, 1)
    return images[:count] / 255.0, read("labels-idx1", 8)[:count]


def tutorial_model(keras: ModuleType) -> Any:  # noqa: ANN401
    layers = keras.layers
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for filters in (32, 64):
        model.add(layers.Conv2D(filters, 3, activation="relu"))
        model.add(layers.MaxPooling2D(2))
    model.add(layers.Conv2D(64, 3, activation="relu"))
    model.add(layers.Flatten())
    model.add(layers.Dense(64, activation="relu"))
    model.add(layers.Dense(10))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer="adam", loss=loss, metrics=["accuracy"])
    return model


def train(backend: str, options: argparse.Namespace) -> dict[str, Any]:
    if backend == "winesap":
        importlib.import_module("winesap.keras")
    keras = importlib.import_module("keras")
    keras.utils.set_random_seed(0)
    model = tutorial_model(keras)
    starts: list[float] = []
    seconds: list[float] = []
    clock = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: starts.append(time.perf_counter()),
        on_epoch_end=lambda *_: seconds.append(time.perf_counter() - starts[-1]),
    )
    history = model.fit(
        *read_split(options.data, "train", options.samples),
        epochs=options.epochs,
        validation_data=read_split(options.data, "t10k", options.samples // 6),
        callbacks=[clock],
    )
    return {
        "backend": keras.backend.backend(),
        "version": sys.modules[backend].__version__,
        "keras": keras.__version__,
        "device": str(model.weights[0].value.device),
        "first_epoch_seconds": seconds[0],
        "epoch_seconds": statistics.median(seconds[1:]),
        "accuracy": history.history["val_accuracy"][-1],
    }


def run_apart(backend: str, device: str) -> dict[str, Any]:
    settings = {"KERAS_BACKEND": backend, "WINESAP_DEVICE": device}
    if device == "cpu":
        settings |= {"JAX_PLATFORMS": "cpu", "KERAS_TORCH_DEVICE": "cpu"}
    command = [sys.executable, __file__, *sys.argv[1:], "--only", backend]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stderr[-2000:]}\nkeras_fit: the {backend} back end failed")
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    if ("cpu" in result["device"].lower()) != (device == "cpu"):
        sys.exit(f"keras_fit: {backend} ran on {result['device']}, so the times do not compare")
    return result


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, or a GPU by Winesap's name for it")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--samples", type=int, default=60000, help="a sixth as many validate")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--only", choices=BACKENDS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.epochs < 2 or options.samples < 6:
        parser.error("it takes at least 2 epochs and 6 samples")
    if not (options.data / "train-images-idx3-ubyte.gz").exists():
        parser.error(f"{options.data} does not hold Fashion-MNIST's four files; see --data")
    return options


def main() -> None:
    options = read_options()
    if options.only:
        print(json.dumps(train(options.only, options)))
        return
    print(
        "| Back end | Device | First epoch, s | Later epochs, s | Accuracy |\n|---|---|---|---|---|"
    )
    seconds = {}
    for backend in options.backends:
        result = run_apart(backend, options.device)
        seconds[backend] = result["epoch_seconds"]
        row = "| {backend} {version}, Keras {keras} | {device} | {first_epoch_seconds:.2f} | "
        print((row + "{epoch_seconds:.3f} | {accuracy:.4f} |").format(**result), flush=True)
    ours = seconds.pop("winesap", None)
    if ours and seconds:
        peer = min(seconds, key=seconds.__getitem__)
        print(f"\nWinesap is {seconds[peer] / ours:.2f} times as fast as {peer}, the faster peer.")


if __name__ == "__main__":
    main()
