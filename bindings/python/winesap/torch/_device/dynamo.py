"""Fits the device into `torch.compile`, without importing Dynamo before the program does.

Dynamo takes up every Python frame that starts within a compiled function. After a graph break, that
would include the device's kernels and hooks, and all that they call.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import winesap as ws
from winesap.torch._adapters.imports import when_imported
from winesap.torch._device import module
from winesap.torch._device.calls import leaves
from winesap.torch._device.memory import is_ours

_PACKAGE = f"{Path(ws.__file__).parent}{os.sep}"
# These stand in for functions of PyTorch and of libraries, or answer a question. A call from traced
# code passes through them, as it would through the original, so it breaks no graph.
_PASSED_THROUGH = tuple(
    f"{_PACKAGE}{Path('torch', part)}"
    for part in (
        *("_adapters", "_redirect"),
        *(f"_device/{name}.py" for name in ("adam", "amp", "memory", "module", "patches")),
    )
)


def _skip_own_frames(convert_frame: Any) -> None:
    types: Any = importlib.import_module("torch._dynamo.types")
    with_callees = types.FrameExecStrategy(types.FrameAction.SKIP, types.FrameAction.SKIP)
    theirs = convert_frame.CatchErrorsWrapper.__call__

    @functools.wraps(theirs)
    def convert(wrapper: Any, frame: Any, *args: Any, **kwargs: Any) -> Any:
        if frame.f_code.co_filename.startswith(_PACKAGE):
            return types.ConvertFrameReturn(frame_exec_strategy=with_callees)
        return theirs(wrapper, frame, *args, **kwargs)

    convert_frame.CatchErrorsWrapper.__call__ = convert


def _break_at_own_functions(trace_rules: Any) -> None:
    theirs = trace_rules.check_file

    @functools.wraps(theirs)
    def check_file(filename: str | None, *args: Any, **kwargs: Any) -> Any:
        if filename and filename.startswith(_PACKAGE) and not filename.startswith(_PASSED_THROUGH):
            return trace_rules.SkipResult(True, "Winesap's own functions run outside the graph")
        return theirs(filename, *args, **kwargs)

    trace_rules.check_file = check_file


def _uses_device(traced: Any, inputs: Sequence[Any]) -> bool:
    values = [node.meta.get("example_value") for node in traced.graph.nodes]
    return any(map(is_ours, leaves([*inputs, *values])))


def _take_over_from_inductor() -> None:
    """For each graph with a tensor of the device. The modes and options are Inductor's alone."""
    kind: Any = torch._TorchCompileInductorWrapper
    theirs = kind.__call__

    @functools.wraps(theirs)
    def compile_graph(wrapper: Any, traced: Any, inputs: Sequence[Any], **options: Any) -> Any:
        if not _uses_device(traced, inputs):
            return theirs(wrapper, traced, inputs, **options)
        backend = importlib.import_module("winesap.torch._compile.backend")
        return backend.compile_graph(traced, inputs)

    kind.__call__ = compile_graph


def apply() -> None:
    # A history is loaded before the first trace, and so before the back end is.
    importlib.import_module("winesap.torch._compile.resume")
    for question in (module.get_device_name, module.is_bf16_supported):
        # As by `torch.compiler.assume_constant_result`, which would import Dynamo.
        vars(question)["_dynamo_marked_constant"] = True
    _take_over_from_inductor()
    when_imported("torch._dynamo.convert_frame", _skip_own_frames)
    when_imported("torch._dynamo.trace_rules", _break_at_own_functions)
