#!/usr/bin/env python3
"""Checks that includes point one way: from a layer to itself or to one below it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the bottom up. Layers that share a rank may not include each other.
RANKS = [
    ["support"],
    ["platform"],
    ["graph"],
    ["ops", "ranks"],
    ["transforms"],
    ["compiler"],
    ["backend"],
    ["cpu", "gpu"],
    ["runtime"],
    ["formats"],
    ["data"],
    ["nn"],
    ["optim"],
    ["train"],
    ["models"],
    ["verify"],
    ["cli"],
]
RANK_OF = {layer: rank for rank, layers in enumerate(RANKS) for layer in layers}

# The layer of each file or folder in include/winesap.
PUBLIC_LAYERS = {
    "error": "support",
    "device": "graph",
    "dtype": "graph",
    "size": "graph",
    "tensor": "graph",
    "variable": "graph",
    "ops": "ops",
    "random": "ops",
    "autodiff": "transforms",
    "compile": "runtime",
    "distributed": "runtime",
    "limits": "runtime",
    "profile": "runtime",
    "recovery": "runtime",
    "nn": "nn",
    "optim": "optim",
    "train": "train",
    "data": "data",
    "npy": "formats",
    "safetensors": "formats",
    "winesap": "verify",
}

# Derivatives, branch conditions and guards are themselves graphs, written with the public ops.
BUILDS_GRAPHS = re.compile(r"graph/(primitives/\w+|scopes|checks)\.cpp")

# A composite's decomposition may hold a loop, or be a derivative.
DECOMPOSES = re.compile(r"ops/composites/\w+\.cpp")

INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"')


def layer_of(include_path: str) -> str | None:
    """The layer of a file, given its path as an include spells it."""
    folder, _, rest = include_path.partition("/")
    if folder == "winesap":
        return PUBLIC_LAYERS.get(re.split(r"[./]", rest)[0])
    return folder if folder in RANK_OF else None


def find_fault(source: str, included: str) -> str | None:
    """Why `source` may not include `included`, if it may not."""
    own, other = layer_of(source), layer_of(included)
    if own is None or other is None:
        return f"{included if own else source} belongs to no layer"
    if source.startswith("winesap/") and not included.startswith("winesap/"):
        return f"a public header includes {included}, which is not installed"
    if BUILDS_GRAPHS.fullmatch(source) and included.startswith("winesap/ops"):
        return None
    if DECOMPOSES.fullmatch(source) and included in ("winesap/autodiff.hpp", "winesap/compile.hpp"):
        return None
    if own != other and RANK_OF[other] >= RANK_OF[own]:
        return f"{own} includes {included}, but {other} is not below it"
    return None


def find_faults(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*.[ch]pp")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            include = INCLUDE.match(line)
            fault = include and find_fault(path.relative_to(folder).as_posix(), include[1])
            if fault:
                yield f"{path.relative_to(ROOT)}:{number}: {fault}"


def main() -> int:
    faults = [*find_faults(ROOT / "include"), *find_faults(ROOT / "src")]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
