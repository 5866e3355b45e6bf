"""The work that PyTorch has asked for and that has not started.

An op only appends a few numbers here. The graph is built when the tape is flushed, and not even
then if the same tape has come before, as it does in a training loop.
"""

from __future__ import annotations

import functools
import operator
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from winesap import _core
from winesap._array import Array
from winesap.errors import DeviceError
from winesap.torch._device.memory import BLANK, Cell, Layout, home, tensor_for
from winesap.torch._device.replay import Replay, Step, UpdateStart
from winesap.torch._program import Program, Programs

# A tape this long is cut at the end of a backward pass, so that the cuts of a loop repeat even
# with no optimizer. The other two bounds hold anywhere.
_LONG = 2000
_LONGEST = 20000
_MOST_UPLOADED_BYTES = 256 << 20
# A few ops gain too little from a recording to pay for its kernels.
_SHORTEST_RECORDING = 12
_SEED_SPACING = 0x9E3779B97F4A7C15
_backward_pass = torch._C._current_graph_task_id
_slot_of = operator.attrgetter("slot")
# Tapes are compared by the identity of their steps.
_update_start = functools.cache(UpdateStart)

# Takes whether an update was skipped, and whether the optimizer had finished it.
Conclusion = Callable[[Array, bool], None]


class Tape:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.seed, self.draws = torch.initial_seed(), 0
        self._programs = Programs()
        # Whether a backward pass has come since the last report of a bad index.
        self.has_differentiated = False
        self._composite: object = None
        self._clear()

    def _clear(self) -> None:
        self._code: list[Any] = []
        self._numbers: list[float] = []
        self._keys: list[int] = []
        self._inputs: list[Array] = []
        # The cell of each input, and the cells that the tape's work makes.
        self._sources: list[weakref.ref[Cell]] = []
        self._made: list[weakref.ref[Cell]] = []
        self._slots = self._weight = self._uploaded_bytes = 0
        self._is_cut_due = False
        self._conclude: Conclusion | None = None
        self._update_start = 0

    def append(self, step: Step, cells: Sequence[Cell], numbers: Sequence[float] | None) -> None:
        """The caller holds the lock, and goes on to give each of the step's results a cell."""
        if self._weight > _LONG:
            self._bound()
        if _backward_pass() >= 0:
            self.has_differentiated = True
        inputs, sources = self._inputs, self._sources
        for cell in cells:
            if cell.slot is None:
                inputs.append(_contents(cell) if cell.array is None else cell.array)
                sources.append(weakref.ref(cell))
                cell.slot = -len(inputs)
        self._code.append(step)
        self._code += map(_slot_of, cells)
        self._weight += step.weight
        if numbers:
            self._numbers += numbers
        if step.draws:
            self._keys.append((self.seed * _SEED_SPACING + self.draws) % 2**64)
            self.draws += 1

    def begin_update(self, gradients: Sequence[Cell], conclude: Conclusion) -> None:
        """The writes from here to the next flush are skipped together, or not at all."""
        with self.lock:
            # An optimizer's step may do no more than call that of its base class.
            if self._conclude is not None and len(self._code) > self._update_start:
                self.flush()
            self.append(_update_start(len(gradients)), gradients, None)
            self._conclude, self._update_start = conclude, len(self._code)

    @contextmanager
    def composite(self) -> Iterator[None]:
        """Within it, all ops are the parts of one."""
        with self.lock:
            outer = self._composite
            self._composite = outer or object()
            try:
                yield
            finally:
                self._composite = outer

    def maker(self) -> object:
        """The backward pass or composite op that is running, if any. The caller holds the lock."""
        number = _backward_pass()
        return self._composite if number < 0 else number

    def new_tensor(self, layout: Layout, maker: object) -> Any:
        cell = Cell(layout, None, self._slots, maker)
        self._slots += 1
        self._made.append(weakref.ref(cell))
        return tensor_for(cell)

    def overwrite(self, cell: Cell) -> None:
        cell.array, cell.slot = None, self._slots
        if cell.maker is BLANK:
            cell.maker = self.maker()
        self._slots += 1

    def _bound(self) -> None:
        if self._weight > _LONGEST:
            self.flush()
        elif not self._is_cut_due and _backward_pass() >= 0:
            self._is_cut_due = True
            torch.autograd.Variable._execution_engine.queue_callback(self.flush)

    def note_upload(self, size_bytes: int) -> None:
        """The tape keeps its inputs alive, so it may not wait while they pile up."""
        if self._uploaded_bytes > _MOST_UPLOADED_BYTES:
            self.flush()
        self._uploaded_bytes += size_bytes

    def contents(self, cell: Cell) -> Array:
        with self.lock:
            if cell.array is None:
                self.flush()
            return _contents(cell)

    def flush(self, ends_update: bool = False) -> None:
        """Starts the work whose results are still wanted, and does not wait for it."""
        with self.lock:
            sources = [reference() for reference in self._sources]
            overwritten = [i for i, cell in enumerate(sources) if cell and cell.array is None]
            written = [sources[place] for place in overwritten]
            written += filter(None, [reference() for reference in self._made])
            conclude = self._conclude
            try:
                results = self._run(overwritten, written) if written or conclude else []
            except Exception:
                # What was there before stays, and only the new tensors are lost.
                results = [self._inputs[place] for place in overwritten]
                self._settle(sources, written, results)
                raise
            self._settle(sources, written, results)
            if conclude is not None and len(results) > len(written):
                conclude(results[-1], ends_update)

    def _run(self, overwritten: list[int], written: Sequence[Any]) -> list[Array]:
        code, outputs = tuple(self._code), tuple(map(_slot_of, written))
        program = self._programs.find(
            (code, outputs, tuple(overwritten), _core.suspicion_key(self._inputs)),
            lambda: Program(Replay(code, outputs), overwritten),
        )
        record = self._weight >= _SHORTEST_RECORDING and self._programs.should_record(program)
        count = len(self._inputs)
        with home():
            try:
                if self._keys:
                    self._inputs.append(_core.import_elements(np.array(self._keys, np.uint64)))
                return program.run(self._inputs, self._numbers, record)
            finally:
                del self._inputs[count:]

    def _settle(
        self, sources: Sequence[Cell | None], written: Sequence[Any], results: Sequence[Array]
    ) -> None:
        for cell, array in zip(written, results, strict=False):
            cell.array = array
        for cell in filter(None, (*sources, *written)):
            cell.slot = None
        self._clear()


def _contents(cell: Cell) -> Array:
    if cell.array is None:
        raise DeviceError("this tensor has no elements, since the work that computed it failed")
    return cell.array


tape = Tape()
