"""Cuts an ATen graph into runs of nodes that Winesap computes, and the nodes left to PyTorch."""

from __future__ import annotations

import functools
import hashlib
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg

import winesap as ws
from winesap import _core
from winesap.torch._checks.miniature import check_on_cpu
from winesap.torch._dtypes import from_torch
from winesap.torch._strides import dense_strides, memory_order
from winesap.torch._table import TABLE, Unsupported
from winesap.torch._table.random import drawing_from
from winesap.torch._table.registry import REFUSALS, conform

_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
_SIZES: dict[Any, Callable[..., Any]] = {
    torch.ops.aten.sym_size.int: lambda x, axis: x.shape[axis],
    torch.ops.aten.sym_numel.default: lambda x: x.size,
}


def _example(value: Any) -> Any:
    """The value that a symbol had in the trace. Asking the symbol would fix it to that."""
    if not isinstance(value, _SYMBOLS):
        return value
    if value.node.hint is None:
        raise Unsupported("a size depends on the data")
    return value.node.hint


def _blank(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return _core.full([_example(n) for n in value.shape], 0, from_torch(value.dtype))
    return _example(value)


def _compute(node: Node, look_up: Callable[[Node], Any]) -> Any:
    args, kwargs = map_arg((node.args, node.kwargs), look_up)
    if node.target in TABLE:
        results = TABLE[node.target].call(node.target, args, kwargs)
        # Dynamo has guarded the checks of the meta kernel.
        check_on_cpu(node.target, args, kwargs)
        return conform(results, node.meta.get("val"))
    return _SIZES.get(node.target, node.target)(*args, **kwargs)


def tensors_of(node: Node) -> list[Any]:
    value = node.meta.get("val")
    values = value if isinstance(value, list | tuple) else [value]
    return [x for x in values if isinstance(x, torch.Tensor)]


def find_lack(node: Node, device_id: str) -> str | None:
    """Why Winesap cannot compute an op, which is empty if it has no such op, or None if it can."""
    entry = TABLE.get(node.target)
    if entry is None or entry.waits or entry.writes or "val" not in node.meta:
        return ""
    try:
        for x in (x for part in (node, *node.all_input_nodes) for x in tensors_of(part)):
            if not _core.supports(device_id, from_torch(x.dtype)):
                return f"{device_id} has no {x.dtype}"
        with drawing_from(_core.new_generator(0)):
            _compute(node, lambda source: map_aggregate(source.meta.get("val"), _blank))
    except REFUSALS as refusal:
        return str(refusal)
    return None


def decomposing_if_valid(op: Any, decomposition: Callable[..., Any]) -> Callable[..., Any]:
    """An op whose arguments the CPU would refuse stays whole, and so is left to PyTorch."""

    @functools.wraps(decomposition)
    def decompose(*args: Any, **kwargs: Any) -> Any:
        try:
            with ws.device("cpu"):
                blanks = map_aggregate((args, kwargs), _blank)
        except REFUSALS:
            return decomposition(*args, **kwargs)
        try:
            check_on_cpu(op, *blanks)
        except Unsupported:
            return NotImplemented
        return decomposition(*args, **kwargs)

    return decompose


def _takes_data(node: Node) -> bool:
    is_narrow = all(x.is_floating_point() and x.element_size() <= 4 for x in tensors_of(node))
    return node.target in TABLE and TABLE[node.target].takes_data and is_narrow


def _is_size(node: Node) -> bool:
    is_symbol = isinstance(node.meta.get("val"), _SYMBOLS)
    return node.target in _SIZES or (is_symbol and not hasattr(node.target, "_schema"))


def _is_formula(node: Node) -> bool:
    """Whether a size comes from integers alone. Python computes the others at each call."""
    values = [x.meta.get("val") for x in (node, *node.all_input_nodes)]
    return all(isinstance(x, torch.SymInt | int | torch.Tensor) for x in values)


@dataclass(eq=False)
class Segment:
    nodes: list[Node] = field(default_factory=list)
    inputs: list[Node] = field(default_factory=list)
    outputs: list[Node] = field(default_factory=list)

    def close(self) -> None:
        own = set(self.nodes)
        sources = (source for node in self.nodes for source in node.all_input_nodes)
        self.inputs = [source for source in dict.fromkeys(sources) if source not in own]
        self.outputs = [node for node in self.nodes if not own.issuperset(node.users)]

    @property
    def name(self) -> str:
        """Stands for its ops, and is the same in every process."""
        numbers = {node: f"%{number}" for number, node in enumerate(self.inputs + self.nodes)}
        ops = [(str(x.target), map_arg((x.args, x.kwargs), numbers.get)) for x in self.nodes]
        text = repr((ops, [numbers[x] for x in self.outputs]))
        # A Python function prints its address.
        return hashlib.sha256(re.sub(r" at 0x\w+", "", text).encode()).hexdigest()[:32]

    @property
    def draws(self) -> bool:
        return any(TABLE[node.target].draws for node in self.nodes if node.target in TABLE)

    @property
    def takes_data(self) -> bool:
        """Whether the floats among its inputs, which follow its sizes, may be float32 arrays."""
        own = set(self.nodes)
        floats = [x for x in self.inputs if isinstance(x.meta.get("val"), torch.SymFloat | float)]
        return all(_takes_data(user) for x in floats for user in x.users if user in own)

    def compute(self, inputs: Sequence[Any]) -> list[Any]:
        """It lets go of each value after its last use, as a long graph may start to run."""
        values = dict(zip(self.inputs, inputs, strict=True))
        uses = {node: len(node.users) for node in self.nodes}
        for node in self.nodes:
            values[node] = _compute(node, values.__getitem__)
            for source in filter(uses.__contains__, node.all_input_nodes):
                uses[source] -= 1
                if uses[source] == 0:
                    del values[source]
        return [values[node] for node in self.outputs]

    def models(self) -> list[Any]:
        """For each output that is a tensor, one with its dtype and its traced strides."""

        def model(x: Any) -> Any:
            shape, steps = (tuple(map(_example, sizes)) for sizes in (x.shape, x.stride()))
            dense = dense_strides(shape, memory_order(shape, steps))
            return torch.empty_strided(shape, dense, dtype=x.dtype, device="meta")

        values = (node.meta.get("val") for node in self.outputs)
        return [model(x) if isinstance(x, torch.Tensor) else None for x in values]


def cut(nodes: Sequence[Node], is_ours: Callable[[Node], bool]) -> list[Segment | Node]:
    """The steps that compute `nodes`, in order."""
    steps: list[Segment | Node] = []
    homes: dict[Node, Segment] = {}
    for node in nodes:
        if node.target is operator.getitem:
            segment = homes.get(node.args[0])
        elif _is_size(node):
            # Sizes cut no segment in two, unless Python needs one that is computed in it.
            segment = steps[-1] if steps and isinstance(steps[-1], Segment) else None
            if segment is not None and not _is_formula(node):
                is_inside = any(homes.get(x) is segment for x in node.all_input_nodes)
                steps.insert(len(steps) if is_inside else -1, node)
                continue
        elif is_ours(node):
            if not steps or not isinstance(steps[-1], Segment):
                steps.append(Segment())
            segment = steps[-1]
        else:
            segment = None
        if segment is None:
            steps.append(node)
        else:
            segment.nodes.append(node)
            homes[node] = segment
    for step in steps:
        if isinstance(step, Segment):
            step.close()
    return [step for step in steps if not isinstance(step, Segment) or step.outputs]
