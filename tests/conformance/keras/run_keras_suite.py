"""Runs Keras's own tests on Winesap, and on JAX those that did not pass, and compares."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import keras_install
import keras_report
from keras_results import PASSED, Result, Results

SUITES = (
    *("ops", "layers", "activations", "losses", "metrics", "optimizers", "models", "trainers"),
    *("callbacks", "random", "saving"),
)
STORE = keras_install.REPOSITORY / ".cache" / f"keras-suite-{keras_install.RELEASE}"
# Many tests ask JAX for the expected dtype, and nearly all their time goes to its compiler.
PEER_SETTINGS = {
    "JAX_PLATFORMS": "cpu",
    "JAX_COMPILATION_CACHE_DIR": str(STORE / "jax-kernels"),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


def files_under(root: Path, prefixes: Sequence[str]) -> list[str]:
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*_test.py"))
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in names):
            sys.exit(f"no test file of Keras starts with {prefix}; try ops/nn or layers/rnn")
    return [name for name in names if name.startswith(tuple(prefixes))]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def run(
    backend: str,
    files: Sequence[str],
    results: Results,
    environment: dict[str, str],
    left_out: Sequence[str] = (),
) -> None:
    """Runs the tests that have no result yet. After a crash, a new process takes the rest."""
    worker = [sys.executable, str(keras_install.HERE / "keras_worker.py"), backend]
    command = [*worker, str(keras_install.tests()), str(results.path), *files]
    while True:
        done = results.read()
        given = json.dumps([*done, *left_out]).encode()
        if subprocess.run(command, input=given, env=os.environ | environment).returncode == 0:
            return
        if len(results.read()) == len(done):
            sys.exit(f"the tests could not start on {backend}; see above")


def forget(results: Results, is_stale: Callable[[str, Result], bool]) -> None:
    kept = {test: result for test, result in results.read().items() if not is_stale(test, result)}
    results.replace(kept)


def run_quick_part(devices: Sequence[str]) -> bool:
    """It needs neither JAX nor TensorFlow, and each test must pass unless it is a known failure."""
    lines = (keras_install.HERE / "quick.txt").read_text().splitlines()
    files = [line for line in lines if line and not line.startswith("#")]
    path, verdicts = str(keras_install.keras_alone()), []
    for device in devices:
        results = Results(STORE / f"quick-{device}.jsonl")
        results.replace({})
        run("winesap", files, results, {"WINESAP_DEVICE": device, "PYTHONPATH": path})
        found = results.read()
        passes = keras_report.passed(found)
        print(f"{device}: {len(passes)} of {len(found)} passed")
        verdicts.append(keras_report.print_failures(found.keys() - passes, found) and bool(passes))
    return all(verdicts)


def run_whole(options: argparse.Namespace) -> bool:
    files = files_under(keras_install.tests(), options.prefixes or [f"{name}/" for name in SUITES])
    path = [str(keras_install.libraries()), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = {"PYTHONPATH": os.pathsep.join(filter(None, path)), **PEER_SETTINGS}
    ours, jax = Results(STORE / "winesap.jsonl"), Results(STORE / "jax.jsonl")

    def is_stale(test: str, result: Result) -> bool:
        kept = options.only == "new" or (options.only == "failed" and result.outcome == PASSED)
        return file_of(test) in files and not kept

    if options.only != "report":
        forget(ours, is_stale)
        run("winesap", files, ours, environment)
    if options.only != "report" and options.jax != "never":
        found = ours.read()
        left_out = [test for test in found if not keras_report.is_in_scope(test)]
        left_out += keras_report.passed(found) if options.jax == "failed" else []
        run("jax", files, jax, environment, left_out)
    chosen = (
        {test: result for test, result in results.read().items() if file_of(test) in files}
        for results in (ours, jax)
    )
    return keras_report.print_comparison(*chosen)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="only such files, as in ops/nn or layers/rnn")
    parser.add_argument(
        "--only",
        choices=("new", "failed", "report"),
        help="go on with an interrupted run, also repeat what did not pass, or run nothing",
    )
    parser.add_argument(
        "--jax",
        choices=("failed", "all", "never"),
        default="failed",
        help="which tests to run on JAX, whose results are kept (default: %(default)s)",
    )
    parser.add_argument("--quick", nargs="+", metavar="DEVICE", help="run the quick part on each")
    options = parser.parse_args()
    return int(not (run_quick_part(options.quick) if options.quick else run_whole(options)))


if __name__ == "__main__":
    sys.exit(main())
