#!/usr/bin/env python3
"""Times sort, top-k, running sums and sampling beside PyTorch, on the same machine.

usage: ordering.py [--gpu] [--profile]   with the winesap package and PyTorch installed

Each call is evaluated and none is read, and a round ends with a wait for the device.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import winesap as ws
from timing import measure

SHAPES = [(1_000_000,), (64, 50_257)]
MORE_SHAPES = [(16_384, 64), (4096, 1000)]


@dataclass(frozen=True)
class Op:
    name: str
    ours: Callable[[ws.Array], tuple[ws.Array, ...]]
    theirs: Callable[[torch.Tensor], Any]
    is_random: bool = False


OPS = [
    Op("sort", lambda x: (ws.sort(x), ws.argsort(x)), lambda x: torch.sort(x)),
    Op("topk 10", lambda x: tuple(ws.topk(x, 10)), lambda x: torch.topk(x, 10)),
    Op("topk 50", lambda x: tuple(ws.topk(x, 50)), lambda x: torch.topk(x, 50)),
    Op("cumsum", lambda x: (ws.cumulative_sum(x, axis=-1),), lambda x: (torch.cumsum(x, -1),)),
    Op(
        "multinomial 5",
        lambda x: (ws.random.multinomial(x, 5),),
        lambda x: torch.multinomial(x, 5),
        is_random=True,
    ),
]


def our_milliseconds(function: Callable[[ws.Array], tuple[ws.Array, ...]], x: ws.Array) -> float:
    return measure(lambda: ws.evaluate(*function(x)), ws.synchronize).ms_per_step


def launch_times(op: Op, x: ws.Array) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "profile.json")
        with ws.profile(path):
            ws.evaluate(*op.ours(x))
        events = json.loads(path.read_text())["traceEvents"]
    return "; ".join(f"{e['name']} {e['dur']:.1f} us" for e in events if "dur" in e)


def compare(op: Op, numbers: np.ndarray, peer: torch.device, profiles: bool) -> None:
    x, peer_x = ws.asarray(numbers), torch.from_numpy(numbers).to(peer)
    if not op.is_random:
        np.testing.assert_allclose(np.asarray(op.ours(x)[0]), op.theirs(peer_x)[0].cpu(), rtol=1e-4)
    wait = getattr(torch, peer.type).synchronize
    theirs = measure(lambda: op.theirs(peer_x), wait).ms_per_step
    plain, compiled = (our_milliseconds(f, x) for f in (op.ours, ws.compile(op.ours)))
    shape = "x".join(map(str, numbers.shape))
    print(
        f"| {op.name} | {shape} | {theirs:.3f} | {plain:.3f} | {plain / theirs:.2f} "
        f"| {compiled:.3f} | {compiled / theirs:.2f} |",
        flush=True,
    )
    if profiles:
        print("   ", launch_times(op, x))


def main() -> None:
    parser = argparse.ArgumentParser(description="Times ordering ops beside PyTorch.")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--profile", action="store_true", help="also print each launch's time")
    parser.add_argument("--more", action="store_true", help="also time many short rows")
    arguments = parser.parse_args()
    gpu = "cuda" if torch.cuda.is_available() else "mps"
    peer = torch.device(gpu if arguments.gpu else "cpu")
    print("| Op | Shape | PyTorch, ms | Uncompiled, ms | Ratio | Compiled, ms | Ratio |")
    print("|---|---|---|---|---|---|---|")
    with ws.device("gpu" if arguments.gpu else "cpu"):
        for shape in SHAPES + (MORE_SHAPES if arguments.more else []):
            numbers = np.random.default_rng(0).random(shape, np.float32)
            for op in OPS:
                compare(op, numbers, peer, arguments.profile)


if __name__ == "__main__":
    main()
