#!/usr/bin/env python3
"""Draws the speed-ups of compare.py's JSON reports as one SVG chart, on standard output.

usage: chart.py LABEL=REPORT.json ...
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

WIDTH, ROW_HEIGHT, TOP = 640, 20, 34
# Where a speed-up of 1 lies, and the distance to one of 2.
PARITY_X, OCTAVE = 300, 120
GAIN_COLOUR, LOSS_COLOUR = "#2a7ab0", "#c0502e"


def label(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bars(rows: list[tuple[str, str, float]]) -> Iterator[str]:
    for number, (setting, workload, speed_up) in enumerate(rows):
        y = TOP + number * ROW_HEIGHT
        end = PARITY_X + OCTAVE * math.log2(speed_up)
        if number == 0 or rows[number - 1][0] != setting:
            yield label(8, y + 12, setting)
        yield label(200, y + 12, workload, "end")
        yield (
            f'<rect x="{min(end, PARITY_X):.0f}" y="{y}" width="{abs(end - PARITY_X):.0f}" '
            f'height="15" fill="{GAIN_COLOUR if speed_up >= 1 else LOSS_COLOUR}"/>'
        )
        yield label(max(end, PARITY_X) + 6, y + 12, f"{speed_up:.2f}")


def main() -> None:
    rows: dict[tuple[str, str], float] = {}
    for argument in sys.argv[1:]:
        setting, _, path = argument.partition("=")
        speed_ups = json.loads(Path(path).read_text(encoding="utf-8"))["speed_ups"]
        rows.update({(setting, workload): ratio for workload, ratio in speed_ups.items()})
    if not rows:
        sys.exit(__doc__)
    height = TOP + len(rows) * ROW_HEIGHT + 6
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(8, 18, "The best peer's time over Winesap's, on a logarithmic scale"),
        *bars([(*key, ratio) for key, ratio in rows.items()]),
        f'<path d="M{PARITY_X} {TOP - 4}V{height - 4}" stroke="black"/>',
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()
