"""`torch.compile(model, backend="winesap")`. The package's entry point names `compile_graph`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, decomposition_table
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import default_partition
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

import winesap as ws
from winesap import _core
from winesap.errors import UsageError
from winesap.torch._checks.repairs import repair_meta_kernels
from winesap.torch._compile import aliases, host, resume
from winesap.torch._compile.segments import (
    Segment,
    cut,
    decomposing_if_valid,
    find_lack,
    tensors_of,
)
from winesap.torch._strict import announce, announce_float64, strictly
from winesap.torch._table import TABLE, Unsupported
from winesap.torch._table.vision import add_torchvision_ops

repair_meta_kernels()

_NAMESPACES = ("aten", "prims", "torchvision", "winesap")


@dataclass(frozen=True)
class _Options:
    strict: bool = False
    device: str | None = None


@functools.cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    """For what the table lacks. Beyond the core's, they may lead to ops that it lacks too."""
    others = {
        op: function
        for op, function in decomposition_table.items()
        if getattr(op, "namespace", None) == "aten"
        and not (op._schema.is_mutable or op.is_view or torch.Tag.core in op.tags)
    }
    every = others | dict(core_aten_decompositions())
    return {
        op: decomposing_if_valid(op, function)
        for op, function in every.items()
        if op not in TABLE and op not in aliases.STRIDED
    }


class _CompiledGraph:
    """Of the graph's outputs, the user sees the first `visible`. With `saves`, the others only go
    to the backward graph.
    """

    def __init__(self, module: GraphModule, options: _Options, visible: int, saves: bool) -> None:
        graph = module.graph
        self._options = options
        resume.graphs.add(self)
        self._apart = aliases.set_views_apart(graph, visible)
        self._on_host = _device_type(graph) == "cpu"
        aliases.join_write_backs(graph)
        self._inputs = [node for node in graph.nodes if node.op == "placeholder"]
        self._constants = {
            node: operator.attrgetter(node.target)(module)
            for node in graph.nodes
            if node.op == "get_attr"
        }
        self._outputs = list(graph.nodes)[-1].args[0]
        saved = set(self._outputs[visible:]) - set(self._outputs[:visible]) if saves else set()
        self._device = self._choose_device()
        with self._device:
            steps = cut([x for x in graph.nodes if x.op == "call_function"], self._is_ours)
        self._steps: list[tuple[Any, Any]] = [(step, self._runner(step, saved)) for step in steps]

    def _choose_device(self) -> ws.Device:
        if self._on_host:
            return ws.device(self._options.device or ws.device())
        from winesap.torch._device.memory import home

        return home()

    def _is_ours(self, node: Node) -> bool:
        if node in self._apart or getattr(node.target, "namespace", None) not in _NAMESPACES:
            return False
        operands = [x for source in node.all_input_nodes for x in tensors_of(source)]
        if not self._on_host:
            # What is left out goes through the device's own dispatch, which knows more ways.
            placed = [*tensors_of(node), *(x for x in operands if x.ndim)]
            on_device = bool(placed) and all(x.device.type != "cpu" for x in placed)
            return on_device and find_lack(node, self._device.id) is None
        lack = find_lack(node, self._device.id)
        is_work = tensors_of(node) and any(x.ndim for x in (*tensors_of(node), *operands))
        if lack is not None and is_work and not aliases.is_view(node):
            self._announce(node, lack)
        return lack is None

    def _announce(self, node: Node, lack: str) -> None:
        dtypes = {x.dtype for part in (node, *node.all_input_nodes) for x in tensors_of(part)}
        if torch.float64 in dtypes and not _core.supports(self._device.id, ws.float64):
            announce_float64(node.target, self._device)
            return
        with strictly(self._options.strict):
            announce(node.target, lack)

    def _runner(self, step: Segment | Node, saved: set[Node]) -> Callable[..., Any] | None:
        if not isinstance(step, Segment):
            return None
        if self._on_host:
            return host.HostRunner(step, self._device, saved)
        from winesap.torch._device.compiled import runner

        return runner(step)

    def _leave_to_pytorch(self, node: Any, values: dict[Node, Any]) -> None:
        look_up = (lambda x: host.with_elements(values[x])) if self._on_host else values.__getitem__
        positional, named = map_arg((node.args, node.kwargs), look_up)
        with strictly(self._options.strict):
            values[node] = node.target(*positional, **named)

    def __call__(self, args: list[Any]) -> Any:
        values = dict(zip(self._inputs, args, strict=True)) | self._constants
        args.clear()
        for step, run in self._steps:
            if run is None:
                self._leave_to_pytorch(step, values)
                continue
            try:
                values.update(zip(step.outputs, run(*map(values.get, step.inputs)), strict=True))
                continue
            except Unsupported as refusal:
                reason = str(refusal)
            # These sizes are new. If they are wrong, PyTorch raises its own error.
            for node in step.nodes:
                self._leave_to_pytorch(node, values)
            if self._on_host:
                with strictly(self._options.strict):
                    announce("a part of a compiled graph", reason)
        return [values[x] if isinstance(x, Node) else x for x in self._outputs]


def _device_type(graph: torch.fx.Graph) -> str:
    types = {x.device.type for node in graph.nodes for x in tensors_of(node)} - {"cpu"}
    if types - {"winesap"}:
        raise UsageError(
            f"the winesap back end takes tensors on the CPU or on its own device, not on {types}"
        )
    return "winesap" if types else "cpu"


def _save_draws(joint: torch.fx.Graph) -> None:
    """Checkpointing would draw them again, which PyTorch can do only on its own devices."""
    for node in joint.nodes:
        draws = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        is_here = any(x.device.type == "winesap" for x in tensors_of(node))
        if draws and is_here and "recompute" in node.meta:
            for part in (node, *(x for x in node.users if x.target is operator.getitem)):
                part.meta["recompute"] = torch.utils.checkpoint.CheckpointPolicy.MUST_SAVE


def _output_count(module: GraphModule) -> int:
    return len(list(module.graph.nodes)[-1].args[0])


def compile_graph(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Any:
    """Every `mode` means the same here. `options` may hold "strict" and "device"."""
    if unknown := set(options or {}) - {"strict", "device"}:
        raise UsageError(f"the winesap back end has the options strict and device, not {unknown}")
    chosen = _Options(**options or {})
    add_torchvision_ops()
    visible = 0

    def partition(joint: GraphModule, inputs: object, *, num_fwd_outputs: int, **rest: Any) -> Any:
        nonlocal visible
        visible = num_fwd_outputs
        aliases.save_less(joint.graph)
        _save_draws(joint.graph)
        return default_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs, **rest)

    def boxed(compiled: _CompiledGraph) -> Callable[..., Any]:
        def call(args: list[Any]) -> Any:
            return compiled(args)

        call._boxed_call = True  # type: ignore[attr-defined]
        return call

    return aot_autograd(
        fw_compiler=lambda graph, _: boxed(_CompiledGraph(graph, chosen, visible, True)),
        bw_compiler=lambda graph, _: boxed(_CompiledGraph(graph, chosen, 0, False)),
        inference_compiler=lambda graph, _: boxed(
            _CompiledGraph(graph, chosen, _output_count(graph), False)
        ),
        partition_fn=partition,
        decompositions=_decompositions(),
        keep_inference_input_mutations=any(
            isinstance(x, torch.Tensor) and x.device.type == "winesap" for x in example_inputs
        ),
    )(module, example_inputs)
