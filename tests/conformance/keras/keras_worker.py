"""Runs Keras's tests on one back end in this process, and records each as it ends.

keras_worker.py BACKEND ROOT RESULTS FILE... < a JSON list of the tests to leave out
"""

from __future__ import annotations

import importlib
import json
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import keras_adapter
import pytest
from keras_results import PASSED, STARTED, Result, Results

# Processor time, so that a busy machine fails no test. The signal ends the process.
SECONDS_FOR_A_TEST = 300


class Recorder:
    """The pytest plug-in."""

    def __init__(self, backend: str, root: Path, results: Results, left_out: set[str]) -> None:
        self.backend, self.root, self.results, self.left_out = backend, root, results, left_out
        self.worst = Result(PASSED)

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module:
        def load() -> ModuleType:
            return keras_adapter.load(module_path, self.root, self.backend)

        collector = pytest.Module.from_parent(parent, path=module_path)
        vars(collector)["_getobj"] = load
        return collector

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.results.add(report.nodeid, Result("uncollected", report.longreprtext[-2000:]))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid not in self.left_out]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        self.results.add(item.nodeid, Result(STARTED))
        self.worst, start = Result(PASSED), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_TEST)
        returned = yield
        seconds = round(time.process_time() - start, 3)
        self.results.add(item.nodeid, self.worst._replace(seconds=seconds))
        return returned

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and self.worst.outcome != "failed":
            self.worst = Result(report.outcome, report.longreprtext[-4000:])


def keep_off_the_network() -> None:
    """One test posts to localhost:9000, trusting that nothing listens there."""

    def refuse(*_address: object, **_options: object) -> NoReturn:
        raise ConnectionRefusedError("Keras's tests run without a network")

    vars(socket).update(getaddrinfo=refuse, create_connection=refuse)


def main(backend: str, root: str, results: str, *files: str) -> int:
    recorder = Recorder(backend, Path(root), Results(Path(results)), set(json.load(sys.stdin)))
    keep_off_the_network()
    sources = (Path(root, file.partition("::")[0]).read_text(encoding="utf-8") for file in files)
    if find_spec("tensorflow") and any("import torch" in source for source in sources):
        # It crashes if TensorFlow has been loaded before it.
        importlib.import_module("torch")
    os.environ["KERAS_BACKEND"] = "jax"
    importlib.import_module("keras" if backend == "jax" else "winesap.keras")
    assert importlib.import_module("keras").backend.backend() == backend
    keras_adapter.supply_conftest()
    options = ["--config-file", os.devnull, "--rootdir", root, "--noconftest", "--tb=native"]
    options += ["--continue-on-collection-errors", "--assert=plain", "--no-summary", "-qq"]
    options += ["-p", "no:cacheprovider", "-p", "no:warnings", "-p", "no:unraisableexception"]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        status = pytest.main([*options, *(f"{root}/{file}" for file in files)], plugins=[recorder])
    ran = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
    return int(status not in ran)


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stdout.flush()
    # Taking down the thousands of programs that JAX has compiled would cost half a minute.
    os._exit(status)
