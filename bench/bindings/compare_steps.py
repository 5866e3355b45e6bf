#!/usr/bin/env python3
"""Times one compiled training step from several languages, which take turns.

A contender is a program that gets the hidden width of a 784-N-10 network as its argument. For each
count on its input, it takes that many steps, waits for the device, and prints the seconds.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import time
from contextlib import ExitStack

WARM_UP_ROUNDS = 20
# So that the last contender's threads have stopped spinning.
PAUSE_SECONDS = 0.005


def microseconds_a_step(process: subprocess.Popen[str], steps: int) -> float:
    assert process.stdin and process.stdout
    time.sleep(PAUSE_SECONDS)
    print(steps, file=process.stdin, flush=True)
    return float(process.stdout.readline()) / steps * 1e6


def race(programs: list[str], hidden: int, rounds: int, steps: int) -> list[list[float]]:
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        processes = [
            stack.enter_context(
                subprocess.Popen([program, str(hidden)], stdin=pipe, stdout=pipe, text=True)
            )
            for program in programs
        ]
        turns = [
            [microseconds_a_step(process, steps) for process in processes]
            for _ in range(WARM_UP_ROUNDS + rounds)
        ]
    return [list(times) for times in zip(*turns[WARM_UP_ROUNDS:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="+", metavar="NAME=PROGRAM", help="the baseline first")
    parser.add_argument("--hidden", type=int, nargs="+", default=[128, 8])
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()

    names, programs = zip(*(contender.split("=", 1) for contender in arguments.contenders))
    print(
        "| Network | Language | Median, us | Least, us | Ratio of medians |\n|---|---|---|---|---|"
    )
    for hidden in arguments.hidden:
        results = race(list(programs), hidden, arguments.rounds, arguments.steps)
        for name, times in zip(names, results):
            median = statistics.median(times)
            ratio = median / statistics.median(results[0])
            print(f"| 784-{hidden}-10 | {name} | {median:.1f} | {min(times):.1f} | {ratio:.3f} |")


if __name__ == "__main__":
    main()
