"""The outcome of each test on one back end, in a file that only grows while tests run."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

PASSED = "passed"
# Written before a test runs. If nothing follows it, the test took the process down.
STARTED = "crashed"


class Result(NamedTuple):
    outcome: str
    detail: str = ""
    seconds: float = 0


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Result]:
        """The latest result of each test."""
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return {test: Result(*rest) for test, *rest in map(json.loads, lines)}

    def add(self, test: str, result: Result) -> None:
        with self.path.open("a") as file:
            print(json.dumps([test, *result]), file=file)

    def replace(self, results: dict[str, Result]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps([test, *result]) + "\n" for test, result in results.items())
        self.path.write_text("".join(lines))
