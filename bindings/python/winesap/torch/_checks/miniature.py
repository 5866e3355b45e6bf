"""The checks that only PyTorch's CPU kernels make, by running those on a miniature of the call.

A miniature keeps the small sizes, and the order of all, so it meets the same comparisons. Where the
meta kernel refuses one, shrinking has broken it, and it shows nothing.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.torch._checks.equalities import keep_equalities
from winesap.torch._checks.meta import pin
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._table.common import current, is_symbolic
from winesap.torch._table.registry import Unsupported, has_type

Sizes = tuple[int, ...]

_LARGEST_KEPT = 8
_MOST_ELEMENTS = 2**20
# The CPU lacks some kernels for these, and mixes of them, that GPUs have.
_WIDER = {
    TO_TORCH[narrow]: wide
    for wide, narrows in (
        (torch.float32, (DType.float16, DType.bfloat16)),
        (torch.int64, (DType.uint16, DType.uint32, DType.uint64)),
    )
    for narrow in narrows
    if narrow in TO_TORCH
}
_PLACEMENT = ("device", "generator", "pin_memory")


@dataclass(frozen=True)
class _Tensor:
    dtype: torch.dtype
    rank: int


@dataclass(frozen=True)
class _Constant:
    value: object
    # As keys, 1 and 1.0 would be equal.
    kind: type


@dataclass(frozen=True)
class _Form:
    """A call without its sizes. An argument is a `_Tensor`, a `_Constant`, `int` or a tuple."""

    op: Any
    arguments: tuple[tuple[str, object], ...]

    def run(self, sizes: Sizes, device: str, integer: int = 0) -> Any:
        """Floats are 0.5, which is a probability and a divisor. Other elements are `integer`."""
        remaining = iter(sizes)

        def make(form: Any) -> Any:
            if isinstance(form, _Tensor):
                shape = [next(remaining) for _ in range(form.rank)]
                value = 0.5 if form.dtype.is_floating_point else integer
                return torch.full(shape, value, dtype=form.dtype, device=device)
            if isinstance(form, tuple):
                return list(map(make, form))
            return next(remaining) if form is int else form.value

        given = {name: make(form) for name, form in self.arguments}
        if "device" in given:
            given["device"] = torch.device(device)
        args = [given.pop(x.name) for x in self.op._schema.arguments if not x.kwarg_only]
        return self.op(*args, **given)


def _take_apart(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[_Form, list[int]]:
    sizes: list[int] = []

    def form_of(value: Any, is_size: bool) -> object:
        if isinstance(value, Array | torch.Tensor):
            dtype = TO_TORCH[value.dtype] if isinstance(value, Array) else value.dtype
            sizes.extend(value.shape)
            return _Tensor(_WIDER.get(dtype, dtype), value.ndim)
        if isinstance(value, list | tuple):
            return tuple(form_of(item, is_size) for item in value)
        if is_size and value is not None:
            sizes.append(value)
            return int
        value = _WIDER.get(value, value) if isinstance(value, torch.dtype) else current(value)
        return _Constant(value, type(value))

    arguments = []
    for place, (name, default, is_size) in enumerate(_parameters(op)):
        value = args[place] if place < len(args) else kwargs.get(name, default)
        arguments.append((name, form_of(None if name in _PLACEMENT else value, is_size)))
    return _Form(op, tuple(arguments)), sizes


@functools.cache
def _parameters(op: Any) -> list[tuple[str, object, bool]]:
    """The name and the default of each, and whether its integers are sizes."""
    arguments = op._schema.arguments
    return [(x.name, x.default_value, has_type(x.real_type, ("SymIntType",))) for x in arguments]


@functools.cache
def _is_checked(op: Any) -> bool:
    """PyTorch's inner ops trust their callers, and may overrun a miniature. Views need no help."""
    name = op._schema.name.partition("::")[2]
    is_inner = name.startswith(("_", "native_")) or "backward" in name
    # GPUs count integers too, which the CPU refuses, and the meta kernel makes its other checks.
    return op.namespace == "aten" and not (is_inner or op.is_view or name == "histc")


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """`catch_warnings` makes Python forget which warnings it has shown, so that they come again.
    And two threads within it at once may leave all warnings ignored.
    """
    filters: Any = warnings.filters
    ignore_all = "ignore", None, Warning, None, 0
    filters.insert(0, ignore_all)
    try:
        yield
    finally:
        # Another thread may have reset them.
        with contextlib.suppress(ValueError):
            filters.remove(ignore_all)


@contextlib.contextmanager
def _unnoticed(op: Any) -> Iterator[None]:
    """No tracer sees what runs within it, and the program's random numbers stay the same."""
    with _disable_current_modes(), torch._C._DisableAutocast(), _without_warnings():
        state = torch.get_rng_state() if torch.Tag.nondeterministic_seeded in op.tags else None
        try:
            yield
        finally:
            if state is not None:
                torch.set_rng_state(state)


def _error_on_cpu(form: _Form, sizes: Sizes) -> str | None:
    """An index must be 0 and a divisor must not, so an error counts if it comes with 0 and 1."""
    message = None
    for integer in (0, 1):
        try:
            form.run(sizes, "cpu", integer)
        except (RuntimeError, ValueError, IndexError) as error:
            # To lack a dtype is a refusal, and to lack the whole op is none.
            if isinstance(error, NotImplementedError) and "implemented for '" not in str(error):
                return None
            message = message or str(error)
        else:
            return None
    return message


@functools.lru_cache(maxsize=4096)
def _is_refused(form: _Form, miniature: Sizes) -> bool:
    with _unnoticed(form.op):
        try:
            # These are the meta kernels that Dynamo and the shape rules follow.
            with enable_python_dispatcher():
                results = tree_leaves(form.run(miniature, "meta"))
        except Exception:
            return False
        is_small = all(x.numel() <= _MOST_ELEMENTS for x in results if isinstance(x, torch.Tensor))
        return is_small and _error_on_cpu(form, miniature) is not None


def _shrunk(sizes: Sequence[int]) -> Sizes:
    large = sorted({abs(size) for size in sizes if abs(size) > _LARGEST_KEPT})
    small = {size: rank for rank, size in enumerate(large, _LARGEST_KEPT + 1)}
    return tuple(_with_magnitude(size, small.get(abs(size), abs(size))) for size in sizes)


def _with_magnitude(size: int, magnitude: int) -> int:
    return -magnitude if size < 0 else magnitude


@functools.lru_cache(maxsize=4096)
def _refusal(form: _Form, sizes: Sizes) -> str | None:
    """A miniature only raises the doubt, which the true sizes then settle."""
    if not _is_refused(form, _shrunk(sizes)):
        return None
    with _unnoticed(form.op):
        return _error_on_cpu(form, sizes)


@functools.lru_cache(maxsize=4096)
def _limits(form: _Form, sizes: Sizes, moving: tuple[int, ...]) -> list[tuple[int, int]]:
    """Moves equal sizes, at the places `moving`, down and up past the others until the CPU refuses.

    Each limit is the place of another size, and a distance from that.
    """
    if _is_refused(form, _shrunk(sizes)):
        return []
    others = [place for place in range(len(sizes)) if place not in moving]
    marks = {(place, step): abs(sizes[place]) + step for place in others for step in (-1, 0, 1)}
    start, stops = abs(sizes[moving[0]]), sorted(set(marks.values()))

    def is_refused(stop: int) -> bool:
        moved = [_with_magnitude(n, stop) if i in moving else n for i, n in enumerate(sizes)]
        return _is_refused(form, _shrunk(moved))

    ways = [n for n in reversed(stops) if 2 <= n < start], [n for n in stops if n > start]
    ends = [next(filter(is_refused, way), None) for way in ways]
    return [mark for mark, stop in marks.items() if stop in ends]


def _check_present(form: _Form, sizes: Sequence[int]) -> None:
    if (reason := _refusal(form, tuple(map(current, sizes)))) is not None:
        pin(filter(is_symbolic, sizes))
        raise Unsupported(reason)


@functools.lru_cache(maxsize=4096)
def _passes_at_once(form: _Form, miniature: Sizes) -> bool:
    """Spares the meta kernel, for an op whose results have only lengths like its arguments'."""
    rank = max((_rank(argument) for _, argument in form.arguments), default=0)
    if max(miniature, default=1) ** rank > _MOST_ELEMENTS:
        return False
    with _unnoticed(form.op):
        return _error_on_cpu(form, miniature) is None


def _rank(form: object) -> int:
    """Of a tensor, of the one that a list of sizes describes, or the highest in a list."""
    if isinstance(form, tuple):
        return max([form.count(int), *map(_rank, form)])
    return form.rank if isinstance(form, _Tensor) else 0


def check_equalities(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """As `check_on_cpu`, for a call that `needs_only_equalities`. It needs no meta checks."""
    form, sizes = _take_apart(op, args, kwargs)
    if _is_checked(op) and not _passes_at_once(form, _shrunk(list(map(current, sizes)))):
        _check_present(form, sizes)
    keep_equalities(sizes)


def check_on_cpu(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Raises `Unsupported` if the CPU would refuse, and else guards sizes from where it would.

    Only the shapes and dtypes of the tensors count, so arrays may stand for them.
    """
    if not _is_checked(op):
        return
    form, sizes = _take_apart(op, args, kwargs)
    _check_present(form, sizes)
    present = tuple(map(current, sizes))
    varying = [place for place, size in enumerate(sizes) if is_symbolic(size)]

    def magnitude(place: int) -> int:
        return -sizes[place] if present[place] < 0 else sizes[place]

    for place in varying:
        moving = tuple(other for other in varying if abs(present[other]) == abs(present[place]))
        for other, step in _limits(form, present, moving):
            # The comparison becomes the guard.
            _core.is_less(*sorted((magnitude(place), magnitude(other) + step), key=current))
