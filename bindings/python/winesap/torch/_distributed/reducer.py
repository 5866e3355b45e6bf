"""Averages the gradients of a `DistributedDataParallel`, in the place of PyTorch's reducer.

That one copies gradients into buckets and sends each during the backward pass, which would cut the
tape at every bucket. This one makes one exchange at the end, and the compiler does the bucketing.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd.graph import get_gradient_edge

from winesap.errors import UsageError
from winesap.torch._distributed import recorded
from winesap.torch._distributed.group import ProcessGroup
from winesap.torch._distributed.work import Work


class Bucket:
    """What a communication hook gets as its `GradBucket`: the gradients of one dtype."""

    def __init__(self, index: int, is_last: bool, parameters: list[Any], flat: Any) -> None:
        self._index, self._is_last, self._parameters, self._flat = index, is_last, parameters, flat

    def index(self) -> int:
        return self._index

    def is_last(self) -> bool:
        return self._is_last

    def parameters(self) -> list[Any]:
        return self._parameters

    def buffer(self) -> Any:
        return self._flat

    def set_buffer(self, flat: Any) -> None:
        self._flat = flat

    def gradients(self) -> list[Any]:
        return recorded.parts_of(self._flat, self._parameters)


def _after_backward(callback: Callable[[], None]) -> None:
    """Calls it when the outermost backward pass ends. Reentrant checkpointing nests them."""

    def at_end() -> None:
        # Only a node of the outer pass can queue anything there.
        edges = getattr(torch._C._current_autograd_node(), "next_functions", ())
        following = next((node for node, _ in edges if node is not None), None)
        if following is None:
            callback()
            return

        def queue_once(gradients: object) -> None:
            handle.remove()
            _after_backward(callback)

        handle = following.register_prehook(queue_once)

    torch.autograd.Variable._execution_engine.queue_callback(at_end)


def _remove(handles: Sequence[Any]) -> None:
    for handle in handles:
        handle.remove()


class Reducer:
    def __init__(
        self,
        group: ProcessGroup,
        parameters: Sequence[Any],
        names: Sequence[str],
        finds_unused: bool,
    ) -> None:
        # The backward pass ends at the first layers, so theirs leave last.
        self._parameters, self._names = list(reversed(parameters)), list(reversed(names))
        self._group, self._finds_unused = group, finds_unused
        self.hook: Callable[[Bucket], Any] | None = None
        self._divisor = group.size()
        self._is_static = self._awaits_backward = False
        self._used_in_static_graph: list[int] | None = None
        # Indices of parameters: since the last forward pass, and since the last average.
        self._reached: set[int] = set()
        self._used: set[int] = set()
        self._queued_pass = -1
        # A parameter's accumulator lives only as long as something holds it.
        self._accumulators = [get_gradient_edge(x).node for x in self._parameters]
        note = functools.partial(Reducer._note, weakref.proxy(self))
        handles = [
            node.register_hook(functools.partial(note, index))
            for index, node in enumerate(self._accumulators)
        ]
        self._remove_autograd_hooks = weakref.finalize(self, _remove, handles)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"DistributedDataParallel over Open MPI has no `reducer.{name}`; leave out the option "
            "that needs it, such as `mixed_precision` or an optimizer in the backward pass"
        )

    def _note(self, index: int, inputs: object, outputs: object) -> None:
        self._used.add(index)
        if not self._awaits_backward:
            return
        self._reached.add(index)
        if self._queued_pass != torch._C._current_graph_task_id():
            self._queued_pass = torch._C._current_graph_task_id()
            _after_backward(self._end_backward)

    def _end_backward(self) -> None:
        """Several backward passes may each reach a part of the model."""
        is_whole = len(self._reached) == len(self._parameters)
        if not self._awaits_backward or not (is_whole or self._finds_unused or self._is_static):
            return
        self._awaits_backward, self._reached = False, set()
        with torch.no_grad():
            self._reduce()

    def _reduce(self) -> None:
        if self._group.size() == 1 and self.hook is None:
            return
        own = [x.grad for x in self._parameters]
        if any(x is not None and x.is_sparse for x in own):
            raise UsageError("ranks cannot average a sparse gradient; use `sparse=False`")
        pairs = list(zip(self._parameters, own, strict=True))
        gradients = [torch.zeros_like(x) if gradient is None else gradient for x, gradient in pairs]
        self._exchange(gradients)
        used = self._used_anywhere([x is not None for x in own])
        for (parameter, gradient), averaged, is_used in zip(pairs, gradients, used, strict=True):
            if gradient is None and is_used:
                parameter.grad = averaged

    def _exchange(self, gradients: list[Any]) -> None:
        if self.hook is None:
            recorded.average(self._group, gradients, self._divisor)
            return
        kinds = list(zip(*map(recorded.by_kind, (self._parameters, gradients)), strict=True))
        for index, (parameters, alike) in enumerate(kinds):
            bucket = Bucket(index, index + 1 == len(kinds), parameters, recorded.flattened(alike))
            result = self.hook(bucket).wait()
            recorded.write_back(result[0] if isinstance(result, list) else result, alike)

    def _used_anywhere(self, has_gradient: Sequence[bool]) -> list[int]:
        """A parameter that no rank has used keeps a `grad` of None, and an optimizer skips it."""
        own = [has and index in self._used for index, has in enumerate(has_gradient)]
        self._used = set()
        if self._used_in_static_graph is not None:
            return self._used_in_static_graph
        if not (self._finds_unused or self._is_static):
            return [1] * len(own)
        counts = torch.tensor(own, dtype=torch.int32, device="cpu")
        self._group.allreduce(counts)
        used: list[int] = counts.tolist()
        self._used_in_static_graph = used if self._is_static else None
        return used

    def _check_reducer_finalized(self) -> None:
        if not self._reached:
            return
        missed = [name for index, name in enumerate(self._names) if index not in self._reached]
        self._reached = set()
        raise RuntimeError(
            "DistributedDataParallel has not averaged the last gradients, as the backward pass did "
            f"not reach {', '.join(missed[:8])}{' and more' if missed[8:] else ''}; pass "
            "find_unused_parameters=True, or use every parameter in the loss"
        )

    def _rebuild_buckets(self) -> bool:
        self._check_reducer_finalized()
        return False

    def prepare_for_backward(self, outputs: object) -> None:
        self._awaits_backward = True

    def _set_static_graph(self) -> None:
        self._is_static = True

    def _ignore(self, *details: object) -> None:
        """These concern PyTorch's buckets, or when it sends them."""

    prepare_for_forward = _delay_all_reduce = _push_all_rebuilt_params = _ignore

    # The rest serves `join`, in which a rank that has run out of batches sends zeros.

    def _set_forward_pass_work_handle(self, count: Work, divides_by_size: bool) -> None:
        self._divisor = self._group.size() if divides_by_size else int(count.result()[0].item())

    def _get_zeros_like_grad_buckets(self) -> list[list[Any]]:
        return [list(map(torch.zeros_like, self._parameters))]

    def _run_comm_hook(self, zeros: list[Any]) -> Work:
        self._exchange(zeros)
        return Work(zeros)

    def _get_local_used_map(self) -> Any:
        return torch.zeros(len(self._parameters), dtype=torch.int32, device="cpu")
