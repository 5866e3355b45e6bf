"""Batches on the device, from any source that Keras has an adapter for."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from keras.src.trainers.data_adapters import array_slicing
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter
from keras.src.trainers.epoch_iterator import EpochIterator
from numpy.typing import NDArray

import winesap as ws
from winesap import Array, _core
from winesap._trees import flatten, unflatten
from winesap.errors import OutOfMemoryError
from winesap.keras._backend.core import convert_to_tensor

# Fewer batches than this do not repay the compiling of a gather.
_FEWEST_RESIDENT_BATCHES = 32
# The model needs the rest, and on a Mac the host's copy of the data lies in the same memory.
_RESIDENT_SHARE_OF_MEMORY = 1 / 8
_BATCHES_IN_GATHER = 8
_LARGEST_SMALL_BATCH_BYTES = 2**20


def to_device(batch: Any) -> Any:
    def convert(x: Any) -> Any:
        is_text = isinstance(x, np.ndarray) and x.dtype.kind in "OSU"
        return x if is_text else convert_to_tensor(x)

    return ws.tree_map(convert, batch)


class _ResidentArrays:
    """Arrays that go to the device once. A batch is then gathered there, with no transfer."""

    def __init__(self, adapter: Any) -> None:
        self._count, self._batch_size = adapter._num_samples, adapter._batch_size
        self._adapter = adapter
        sources = array_slicing.convert_to_sliceable(adapter._inputs, target_backend="numpy")
        sources, self._structure = flatten(sources)
        self._columns = [convert_to_tensor(x.convert_to_numpy(x[:])) for x in sources]
        self._position = ws.Variable(ws.zeros((), dtype=ws.int32))
        self._is_flat = self._structure == flatten(tuple(sources))[1]
        self._gathers: dict[tuple[int, ...], _core.CompiledProgram] = {}

    def _order(self) -> NDArray[Any]:
        """The adapter shuffles, so the batches are those that another back end would get."""
        adapter = copy.copy(self._adapter)
        if not adapter._shuffle:
            return np.arange(self._count)
        if adapter._shuffle != "batch":
            adapter._batch_size, adapter._size = self._count, 1
        return np.concatenate(list(adapter._get_iterator(lambda _, indices: indices, 0)))

    def _gather(self, sizes: Sequence[int], arrays: Sequence[Array]) -> list[Array]:
        order, *columns = arrays
        gathered = []
        for size in sizes:
            rows = _core.take(order, _core.arange(size, ws.int32) + self._position, 0)
            self._position += size
            gathered += [_core.take(column, rows, 0) for column in columns]
        return gathered

    def _sizes(self) -> Iterator[tuple[int, ...]]:
        """The batches of each gather. Several share one, which spares the host most calls."""
        batch_bytes = sum(x.nbytes for x in self._columns) // self._count * self._batch_size
        together = _BATCHES_IN_GATHER if batch_bytes <= _LARGEST_SMALL_BATCH_BYTES else 1
        gathers, rest = divmod(self._count, self._batch_size * together)
        yield from itertools.repeat((self._batch_size,) * together, gathers)
        for start in range(0, rest, self._batch_size):
            yield (min(self._batch_size, rest - start),)

    def __iter__(self) -> Iterator[Any]:
        order = ws.asarray(self._order(), dtype=ws.int32)
        self._position.assign(0)
        width = len(self._columns)
        for sizes in self._sizes():
            if sizes not in self._gathers:
                self._gathers[sizes] = _core.CompiledProgram()
            trace = functools.partial(self._gather, sizes)
            gathered = self._gathers[sizes].run(trace, [order, *self._columns])
            for start in range(0, len(gathered), width):
                leaves = gathered[start : start + width]
                yield tuple(leaves) if self._is_flat else unflatten(self._structure, leaves)


def _should_reside(adapter: Any) -> bool:
    if not isinstance(adapter, ArrayDataAdapter) or adapter.num_batches < _FEWEST_RESIDENT_BATCHES:
        return False
    size_bytes = 0
    for x in flatten(adapter._inputs)[0]:
        dtype = getattr(x, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind not in "biuf":
            return False
        is_narrow = isinstance(dtype, np.dtype) and dtype.kind != "f" and dtype.itemsize < 4
        size_bytes += math.prod(x.shape) * (x.dtype.itemsize if is_narrow else 4)
    return size_bytes <= ws.device().memory_bytes * _RESIDENT_SHARE_OF_MEMORY


class Batches(EpochIterator):
    """Gives the first step, the last step and the batches of each execution in an epoch."""

    def __init__(self, x: Any, **options: Any) -> None:
        super().__init__(x, **options)
        self._resident: _ResidentArrays | None = None
        if _should_reside(self.data_adapter):
            with contextlib.suppress(OutOfMemoryError):
                self._resident = _ResidentArrays(self.data_adapter)

    def _get_iterator(self) -> Iterator[Any]:
        if self._resident is not None:
            return iter(self._resident)
        return map(to_device, self.data_adapter.get_numpy_iterator())

    def __next__(self) -> tuple[int, int, list[Any]]:
        """Unlike Keras's own, it does not take a short last execution for a lack of data."""
        first, last, source = next(self._epoch_iterator)
        execution = list(itertools.islice(source, self.steps_per_execution))
        if execution:
            return first, last, execution
        with self.catch_stop_iteration():
            raise StopIteration
        raise StopIteration
