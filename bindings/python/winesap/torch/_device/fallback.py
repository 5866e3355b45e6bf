"""The ops outside the table: taken apart by PyTorch's decompositions, or else run on its CPU."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table

import winesap as ws
from winesap._array import Array
from winesap.torch._checks.miniature import check_on_cpu
from winesap.torch._device import generators
from winesap.torch._device.calls import leaves, map_values
from winesap.torch._device.carried import has_carried, has_complex
from winesap.torch._device.composites import REWRITES
from winesap.torch._device.memory import NAME, home, is_ours
from winesap.torch._device.operations import base_name, signature
from winesap.torch._device.tape import composite
from winesap.torch._device.transfer import to_device, to_host
from winesap.torch._exchange import download, upload
from winesap.torch._strict import announce, announce_float64
from winesap.torch._table import TABLE, Unsupported
from winesap.torch._table.registry import has_type, is_composite, overloads_of


class _Decomposing(threading.local):
    """A decomposition may lead back to its own op, which then has nowhere to go but the CPU."""

    ops: tuple[Any, ...] = ()


_decomposing = _Decomposing()


@functools.cache
def functional_form(op: Any) -> Any:
    """The overload that returns what `op` writes into its first argument, or into `out`."""
    arguments = op._schema.arguments
    written = [place for place, x in enumerate(arguments) if x.alias_info and x.alias_info.is_write]
    name = base_name(op)
    if not written or not (written == [0] or all(arguments[place].is_out for place in written)):
        return None
    forms = overloads_of(name if name.endswith("__") else name.removesuffix("_"))
    plain = (form for form in forms if not form._schema.is_mutable and not form.is_view)
    return next((form for form in plain if signature(form) == signature(op)), None)


def _store(results: Any, targets: Any, resizes: bool) -> Any:
    for target, result in zip(leaves(targets), leaves(results), strict=True):
        if not torch.can_cast(result.dtype, target.dtype):
            raise RuntimeError(f"result type {result.dtype} can't be cast to {target.dtype}")
        if resizes and target.shape != result.shape:
            target.resize_(result.shape)
        target.copy_(result)


def _through_functional(op: Any, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    names = [argument.name for argument in op._schema.arguments if argument.is_out]
    targets = [kwargs[name] for name in names] or [args[0]]
    rest = {name: value for name, value in kwargs.items() if name not in names}
    if any(argument.name == "layout" for argument in functional_form(op)._schema.arguments):
        rest |= {"dtype": targets[0].dtype, "device": targets[0].device}
    _store(run(functional_form(op), args, rest), targets, resizes=bool(names))
    return None if not op._schema.returns else targets[0] if len(targets) == 1 else tuple(targets)


def has_decomposition(op: Any) -> bool:
    return op in REWRITES or op in decomposition_table


def _run_functional(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if op in TABLE or is_composite(op):
        return op(*args, **kwargs)
    if has_carried(args, kwargs):
        return run_carried(op, args, kwargs)
    outer = _decomposing.ops
    if has_decomposition(op) and op not in outer:
        try:
            check_on_cpu(op, args, kwargs)
        except Unsupported as refusal:
            return run_on_cpu(op, args, kwargs, str(refusal))
        _decomposing.ops = (*outer, op)
        try:
            with composite():
                results = (REWRITES.get(op) or decomposition_table[op])(*args, **kwargs)
        finally:
            _decomposing.ops = outer
        if results is not NotImplemented:
            return _unaliased(results, args)
    return run_on_cpu(op, args, kwargs, "")


def _unaliased(results: Any, args: Sequence[Any]) -> Any:
    """A decomposition may hand back a view, where the op promises memory of its own."""
    taken = {x.untyped_storage().data_ptr() for x in leaves(args) if is_ours(x)}

    def own(x: Any) -> Any:
        if not is_ours(x):
            return x
        is_shared = x.untyped_storage().data_ptr() in taken or 0 in x.stride()
        return x.clone() if is_shared else x.detach()

    return map_values(own, results)


def run_unlisted(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    run = functools.partial(_run_unlisted, op)
    return run_drawing(op, run, *args, **kwargs) if takes_generator(op) else run(*args, **kwargs)


def _run_unlisted(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not op._schema.is_mutable:
        return _run_functional(op, args, kwargs)
    if op in REWRITES:
        return REWRITES[op](*args, **kwargs)
    if functional_form(op) is not None:
        return _through_functional(op, _run_functional, args, kwargs)
    if has_carried(args, kwargs):
        return run_carried(op, args, kwargs)
    return run_on_cpu(op, args, kwargs, "")


def run_refused(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], reason: str) -> Any:
    """For an op of the table, with arguments that its entry does not take."""
    if not isinstance(op, torch._ops.OpOverload):
        raise Unsupported(reason)  # It stands for several ops, which its caller may run one by one.
    results = REWRITES[op](*args, **kwargs) if op in REWRITES else NotImplemented
    return run_on_cpu(op, args, kwargs, reason) if results is NotImplemented else results


def run_carried(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """For an op on dtypes that the device only holds."""
    if has_complex(args, kwargs):
        return run_on_cpu(op, args, kwargs, "complex numbers")
    results = run_on_cpu(op, args, kwargs)
    announce_float64(op, home())
    return results


def run_drawing(op: Any, kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """For an op that takes a generator. With one of the CPU, it gives the CPU's very numbers."""
    given = next((x for x in (*args, *kwargs.values()) if isinstance(x, torch.Generator)), None)
    if given is None:
        return kernel(*args, **kwargs)
    state = generators.state_of(given)
    if state is None:
        return run_on_cpu(op, args, kwargs)
    args, kwargs = map_values(lambda x: None if x is given else x, (args, kwargs))
    with generators.using(state):
        return kernel(*args, **kwargs)


@functools.cache
def takes_generator(op: Any) -> bool:
    return any(has_type(x.type, ("GeneratorType",)) for x in op._schema.arguments)


def _draws_for_device(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    is_random = torch.Tag.nondeterministic_seeded in op.tags
    return is_random and not any(isinstance(x, torch.Generator) for x in leaves((args, kwargs)))


def _compute_on_host(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """PyTorch has some ops for GPUs alone, such as the cell of an LSTM. Winesap's CPU has those."""
    entry = TABLE.get(op)
    has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CPU")
    if has_kernel or entry is None or entry.writes or entry.draws:
        return op(*args, **kwargs)
    with ws.device("cpu"):
        arrays = map_values(lambda x: upload(x) if torch.is_tensor(x) else x, (args, kwargs))
        results = entry.call(op, *arrays)
    return map_values(lambda x: download(x) if isinstance(x, Array) else x, results)


def _written(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[Any]:
    """The table knows of writes that a schema does not, as to a batch norm's statistics."""
    undeclared = TABLE[op].writes if op in TABLE else ()
    for place, argument in enumerate(op._schema.arguments):
        if place in undeclared or (argument.alias_info and argument.alias_info.is_write):
            given = args[place] if place < len(args) else kwargs.get(argument.name)
            yield from filter(is_ours, leaves(given))


def run_on_cpu(
    op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], lack: str | None = None
) -> Any:
    """`lack` is None where the caller's own arguments have asked for the CPU."""
    copies = {id(x): to_host(x) for x in leaves((args, kwargs)) if is_ours(x)}

    def on_host(value: object) -> object:
        is_our_device = isinstance(value, torch.device) and value.type == NAME
        return torch.device("cpu") if is_our_device else copies.get(id(value), value)

    device = kwargs.get("device")
    stays = device is not None and device.type != NAME
    draws = not stays and _draws_for_device(op, args, kwargs)
    # First, so that bad arguments get PyTorch's own error and no word of a lack.
    with generators.seeding_the_cpu() if draws else contextlib.nullcontext():
        results = _compute_on_host(op, *map_values(on_host, (args, kwargs)))
    if lack is not None:
        announce(op, lack)
    originals = {}
    for tensor in _written(op, args, kwargs):
        _store(copies[id(tensor)], tensor, resizes=True)
        originals[id(copies[id(tensor)])] = tensor
    if stays:
        return results

    def on_device(value: object) -> object:
        if id(value) in originals or not isinstance(value, torch.Tensor):
            return originals.get(id(value), value)
        return to_device(value)

    return map_values(on_device, results)
