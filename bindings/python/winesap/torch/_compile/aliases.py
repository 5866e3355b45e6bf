"""Rewrites of an ATen graph around its views, since all that leaves a segment is a copy."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

from winesap.torch._table import TABLE

aten = torch.ops.aten
# These read the storage behind a tensor, so they and the views before them are left to PyTorch.
STRIDED = (aten.as_strided.default, aten.as_strided_scatter.default, aten.as_strided_copy.default)


def is_view(node: Any) -> bool:
    if node.target is operator.getitem:
        return is_view(node.args[0])
    if node.target in (aten.lift_fresh.default,):
        return False
    return node.target is aten._unsafe_view.default or getattr(node.target, "is_view", False)


def _copy_views(graph: Graph, node: Any, reader: Node, copies: dict[Node, Node]) -> Any:
    """The chain of views that ends in `node`, once more, just before `reader`."""
    if not isinstance(node, Node) or not is_view(node):
        return node
    if node not in copies:
        source = _copy_views(graph, node.args[0], reader, copies)
        with graph.inserting_before(reader):
            copies[node] = graph.node_copy(node, lambda x: source if x is node.args[0] else x)
        if "partitioner_tag" in reader.meta:
            copies[node].meta["partitioner_tag"] = reader.meta["partitioner_tag"]
    return copies[node]


def save_less(joint: Graph) -> None:
    """Makes the backward pass take its own views, and drop the arguments that it ignores."""
    late = {x for x in joint.nodes if x.op == "placeholder" and "tangents" in str(x.target)}
    copies: dict[Node, Node] = {}
    for node in list(joint.nodes):
        if node.op != "call_function" or late.isdisjoint(node.all_input_nodes):
            continue
        late.add(node)
        for place in TABLE[node.target].ignores if node.target in TABLE else ():
            node.update_arg(place, None)
        for source in node.all_input_nodes:
            if source not in late:
                node.replace_input_with(source, _copy_views(joint, source, node, copies))


def set_views_apart(graph: Graph, visible_outputs: int) -> set[Node]:
    """The views that PyTorch must take itself, because the caller can see what they alias."""
    apart: set[Node] = set()
    for node in list(graph.nodes):
        copies: dict[Node, Node] = {}
        if node.target in STRIDED:
            node.update_arg(0, _copy_views(graph, node.args[0], node, copies))
            apart.add(node)
        elif node.op == "output":
            results = list(node.args[0])
            shown = [_copy_views(graph, x, node, copies) for x in results[:visible_outputs]]
            node.args = (shown + results[visible_outputs:],)
        apart.update(copies.values())
    for node in reversed(graph.nodes):
        if node.op == "call_function" and is_view(node) and not node.users:
            graph.erase_node(node)
    return apart


def join_write_backs(graph: Graph) -> None:
    """Makes one op of the copies into inputs that end a graph, such as each batch norm's three."""
    copies = [node for node in graph.nodes if node.target is aten.copy_.default]
    output = list(graph.nodes)[-1]
    is_plain = all(len(node.args) == 2 and not node.users for node in copies)
    if len(copies) < 2 or not is_plain:
        return
    targets, sources = ([node.args[side] for node in copies] for side in (0, 1))
    if any(x.meta["val"].device.type == "cpu" for x in (*targets, *sources)):
        return
    with graph.inserting_before(output):
        graph.call_function(aten._foreach_copy_.default, (targets, sources))
    for node in copies:
        graph.erase_node(node)
