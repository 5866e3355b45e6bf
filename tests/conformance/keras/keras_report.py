"""Sets the results on Winesap against those on JAX and against the list of known failures."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import tomllib
from keras_results import PASSED, Result

TARGET = 0.97


@dataclass(frozen=True)
class KnownFailure:
    reason: str
    pattern: re.Pattern[str]
    in_scope: bool


def _known_failures() -> list[KnownFailure]:
    entries = tomllib.loads(Path(__file__).with_name("known_failures.toml").read_text())["failure"]
    return [
        KnownFailure(
            entry["reason"],
            re.compile("|".join(re.escape(test).replace(r"\*", ".*") for test in entry["tests"])),
            entry.get("in_scope", True),
        )
        for entry in entries
    ]


KNOWN_FAILURES = _known_failures()


def explanation(test: str) -> KnownFailure | None:
    return next((known for known in KNOWN_FAILURES if known.pattern.fullmatch(test)), None)


def is_in_scope(test: str) -> bool:
    known = explanation(test)
    return known is None or known.in_scope


def passed(results: dict[str, Result]) -> set[str]:
    return {test for test, result in results.items() if result.outcome == PASSED}


def print_failures(failed: set[str], ours: dict[str, Result]) -> bool:
    """Whether each failure is a known one."""
    known = {test: explanation(test) for test in sorted(failed)}
    for reason, count in Counter(entry.reason for entry in known.values() if entry).most_common():
        print(f"{count:6}  {reason}")
    unknown = [test for test, entry in known.items() if entry is None]
    for test in unknown:
        result = ours.get(test, Result("not collected"))
        last_line = result.detail.strip().rpartition("\n")[2]
        print(f"UNEXPECTED {test}: {result.outcome}: {last_line}")
    return not unknown


def _print_row(name: str, passes: int, failures: int) -> None:
    print(f"{name:12}{passes:8}{failures:8}{passes / max(passes + failures, 1):9.2%}")


def print_comparison(ours: dict[str, Result], jax: dict[str, Result]) -> bool:
    """Whether the target is met with no unexpected failure."""
    both = passed(ours) - (jax.keys() - passed(jax))
    # A test that has not been run on JAX is taken to pass there.
    failed = set(filter(is_in_scope, (passed(jax) | (ours.keys() - jax.keys())) - both))
    print(f"{'suite':12}{'pass':>8}{'fail':>8}{'share':>9}")
    passes, failures = (Counter(test.partition("/")[0] for test in part) for part in (both, failed))
    for suite in sorted(passes | failures):
        _print_row(suite, passes[suite], failures[suite])
    _print_row("all", len(both), len(failed))
    left_out = sum(not is_in_scope(test) for test in ours.keys() - passed(ours))
    not_on_jax = len(jax) - len(passed(jax))
    print(f"Not counted: {left_out} out of scope, and {not_on_jax} that JAX fails or skips.")
    if assumed := len(both - jax.keys()):
        needed = math.ceil(len(failed) * TARGET / (1 - TARGET))
        print(f"{assumed} of the passes were not run on JAX.")
        print(f"The target of {TARGET:.0%} holds if JAX passes {needed} of all the passes.")
    all_known = print_failures(failed, ours)
    return all_known and len(both) >= TARGET * (len(both) + len(failed)) > 0
