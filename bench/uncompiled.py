#!/usr/bin/env python3
"""Measures what uncompiled work costs the host, and how often new shapes need new kernels.

usage: uncompiled.py [DEVICE]   with the winesap package installed
"""

from __future__ import annotations

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import winesap as ws

OPS_IN_CHAIN = 30
SHAPES = 1000


def microseconds_per_op(ops_before_a_read: int) -> float:
    """Of tiny tensors, with building, planning, running and reading all counted."""
    start_value, factor = ws.ones((4, 4)), ws.full((4, 4), 0.5)
    ws.evaluate(start_value, factor)
    rounds = []
    for _ in range(9):
        start = time.perf_counter()
        for _ in range(200):
            value = start_value
            for _ in range(ops_before_a_read // 3):
                value = ws.tanh(value * factor + start_value)
            ws.evaluate(value)
        ws.synchronize()
        rounds.append((time.perf_counter() - start) / (200 * ops_before_a_read))
    return statistics.median(rounds) * 1e6


def turns_with_new_kernels(dump: Path) -> list[int]:
    """Runs a small layer on ever different shapes. Each kernel that is compiled is dumped."""
    lengths = random.Random(0).sample(range(2, 2 + SHAPES), SHAPES)
    weight = ws.ones((48, 32))
    turns, known = [], 0
    for turn, length in enumerate(lengths, 1):
        hidden = ws.tanh(ws.ones((length, 48)) @ weight + 1)
        float(ws.sum(ws.max(hidden, axis=1)))
        count = sum(1 for _ in dump.iterdir())
        if count > known:
            turns.append(turn)
        known = count
    return turns


def main() -> None:
    with tempfile.TemporaryDirectory() as dump:
        os.environ["WINESAP_DUMP_DIR"] = dump
        with ws.device(sys.argv[1] if sys.argv[1:] else "auto"):
            turns = turns_with_new_kernels(Path(dump))
            print(f"of {SHAPES} shapes, these needed a new kernel: {turns}")
            for count in (3, OPS_IN_CHAIN):
                print(f"{microseconds_per_op(count):.2f} us an op, in chains of {count}")


if __name__ == "__main__":
    main()
