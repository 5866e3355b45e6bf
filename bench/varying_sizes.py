#!/usr/bin/env python3
"""Times training steps with a new size at each step, beside the same steps at the mean size.

Each run starts a new model, and times all its steps from the fourth on, compiles included.
"""

from __future__ import annotations

import winesap.keras

# isort: split
import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import winesap as ws
from numpy.typing import NDArray
from winesap import nn

UNTIMED_STEPS = 3
VOCABULARY = 1000

Batch = tuple[NDArray[Any], NDArray[Any]]
# Gives the seconds that the timed steps took.
Trainer = Callable[[list[Batch], int], float]


class Encoder(nn.Module):
    def __init__(self, width: int) -> None:
        self.tokens, self.positions = nn.Embedding(VOCABULARY, width), nn.Embedding(4096, width)
        layer = nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, 2), nn.Linear(width, 2)

    def forward(self, tokens: ws.Array) -> ws.Array:
        x = self.tokens(tokens) + self.positions(ws.arange(tokens.shape[1]))
        logits: ws.Array = self.head(self.encoder(x, src_key_padding_mask=tokens == 0).mean(1))
        return logits


def train_compiled(batches: list[Batch], width: int) -> float:
    model = Encoder(width)
    step = ws.optim.AdamW(model.parameters(), 1e-4).compile_step(
        lambda x, y: nn.functional.cross_entropy(model(x), y)
    )
    for number, (x, y) in enumerate(batches):
        if number == UNTIMED_STEPS:
            ws.synchronize()
            start = time.perf_counter()
        step(ws.asarray(x), ws.asarray(y))
    ws.synchronize()
    return time.perf_counter() - start


def keras_transformer(width: int) -> keras.Model:
    layers, tokens = keras.layers, keras.Input((None,), dtype="int32")
    x = layers.Embedding(VOCABULARY, width, mask_zero=True)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
        hidden = layers.Dense(4 * width, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    return keras.Model(tokens, layers.Dense(2)(layers.GlobalAveragePooling1D()(x)))


def keras_lstm(width: int) -> keras.Model:
    layers = keras.layers
    embedding = layers.Embedding(VOCABULARY, width, mask_zero=True)
    return keras.Sequential([keras.Input((None,)), embedding, layers.LSTM(width), layers.Dense(2)])


def keras_cnn(width: int) -> keras.Model:
    layers, model = keras.layers, keras.Sequential([keras.Input((None, None, 3))])
    for filters in (width // 8, width // 4, width // 2):
        model.add(layers.Conv2D(filters, 3, padding="same", use_bias=False))
        model.add(layers.BatchNormalization())
        model.add(layers.ReLU())
        model.add(layers.MaxPooling2D())
    model.add(layers.GlobalAveragePooling2D())
    model.add(layers.Dense(2))
    return model


def fitting(make_model: Callable[[int], keras.Model]) -> Trainer:
    def train(batches: list[Batch], width: int) -> float:
        model = make_model(width)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile("adam", loss, metrics=["accuracy"])
        model.fit(iter_of(batches[:UNTIMED_STEPS]), steps_per_epoch=UNTIMED_STEPS, **quiet)
        timed, start = batches[UNTIMED_STEPS:], time.perf_counter()
        model.fit(iter_of(timed), steps_per_epoch=len(timed), **quiet)
        return time.perf_counter() - start

    quiet = {"verbose": 0, "shuffle": False}
    return train


def iter_of(batches: list[Batch]) -> Iterator[Batch]:
    """Keras takes a generator, and no other iterator."""
    yield from batches


TRAINERS: dict[str, Trainer] = {
    "compile-transformer": train_compiled,
    "keras-transformer": fitting(keras_transformer),
    "keras-lstm": fitting(keras_lstm),
    "keras-cnn": fitting(keras_cnn),
}


def make_batches(workload: str, batch: int, sizes: list[int]) -> list[Batch]:
    generator = np.random.default_rng(0)

    def inputs(size: int) -> NDArray[Any]:
        if workload == "keras-cnn":
            return generator.random((batch, size, size, 3), np.float32)
        return generator.integers(1, VOCABULARY, (batch, size), np.int32)

    return [(inputs(size), generator.integers(0, 2, batch, np.int32)) for size in sizes]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(TRAINERS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sizes", type=int, nargs=2, default=[65, 127], metavar=("LEAST", "MOST"))
    parser.add_argument("--batch", type=int, help="32 on a GPU, and 8 on the CPU")
    parser.add_argument("--width", type=int, help="256 on a GPU, and 64 on the CPU")
    parser.add_argument("--steps", type=int, help="200 on a GPU, and 60 on the CPU")
    options = parser.parse_args()
    on_cpu = ws.device(options.device).kind == "cpu"
    options.batch = options.batch or (8 if on_cpu else 32)
    options.width = options.width or (64 if on_cpu else 256)
    options.steps = options.steps or (60 if on_cpu else 200)
    if unknown := set(options.workloads) - TRAINERS.keys():
        parser.error(f"there is no workload {unknown.pop()}")
    if options.steps <= UNTIMED_STEPS:
        parser.error(f"it takes more than {UNTIMED_STEPS} steps")
    return options


def main() -> None:
    options = read_options()
    least, most = options.sizes
    varying = np.random.default_rng(1).integers(least, most + 1, options.steps).tolist()
    fixed = [round(np.mean(varying[UNTIMED_STEPS:]))] * options.steps
    print(f"| Workload on {options.device} | Size {fixed[0]}, ms | {least} to {most}, ms ", end="")
    print("| Ratio | Traces |\n|---|---|---|---|---|")
    for workload in options.workloads or TRAINERS:
        times = []
        for sizes in (fixed, varying):
            batches, traces = make_batches(workload, options.batch, sizes), ws.compile_stats()
            with ws.device(options.device):
                seconds = TRAINERS[workload](batches, options.width)
            times.append(1e3 * seconds / (options.steps - UNTIMED_STEPS))
        count = ws.compile_stats()["traces"] - traces["traces"]
        figures = f"{times[0]:.2f} | {times[1]:.2f} | {times[1] / times[0]:.2f} | {count}"
        print(f"| {workload} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
