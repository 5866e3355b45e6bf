#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file, in the batches of a unity build.

Most of clang-tidy's time goes into library headers, which a batch reads only once.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECKED_FOLDERS = ["src", "tests", "examples"]
BATCHED_FILE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def read_batches(build: Path) -> dict[Path, set[Path]]:
    """Each file that the build compiles, with the project's source files that are part of it."""
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    batches = {}
    for command in commands:
        unit = Path(command["file"])
        parts = BATCHED_FILE.findall(unit.read_text()) if unit.parent.name == "Unity" else [unit]
        batches[unit] = {Path(part).resolve() for part in parts}
    return batches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", default="clang-tidy")
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("paths", type=Path, nargs="*", help="check only the batches of these")
    arguments = parser.parse_args()

    paths = [path.resolve() for path in arguments.paths] or [ROOT / f for f in CHECKED_FOLDERS]
    sources = {source for path in paths for source in [path, *path.rglob("*.cpp")]}
    sources = {source for source in sources if source.suffix == ".cpp"}
    batches = {
        unit: parts for unit, parts in read_batches(arguments.build).items() if parts & sources
    }
    unchecked = sources.difference(*batches.values())
    for source in sorted(unchecked):
        print(f"{source} is in no target, so clang-tidy cannot check it", file=sys.stderr)

    def is_clean(unit: Path) -> bool:
        command = [
            arguments.clang_tidy,
            "--quiet",
            f"-p={arguments.build}",
            f"--config-file={ROOT / '.clang-tidy'}",
            # The commands are those of g++, some of whose options clang lacks.
            "--extra-arg=-Wno-unknown-warning-option",
            "--extra-arg=-Qunused-arguments",
            # The SIMD files would otherwise be read once for each instruction set.
            "--extra-arg=-DHWY_COMPILE_ONLY_STATIC",
            str(unit),
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, end="", flush=True)
        return result.returncode == 0

    largest_first = sorted(batches, key=lambda unit: -len(batches[unit]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(is_clean, largest_first))
    print(f"clang-tidy checked {len(sources) - len(unchecked)} files in {len(batches)} batches")
    return 0 if all(results) and not unchecked else 1


if __name__ == "__main__":
    sys.exit(main())
