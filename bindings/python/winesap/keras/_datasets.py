"""Folders of images without TensorFlow.

Keras still checks the arguments, finds the files and splits them. Only the `tf.data` pipeline at
the end is replaced, by a `PyDataset` with the methods that scripts call on such a dataset.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from keras.src import tree
from keras.src.trainers.data_adapters.py_dataset_adapter import PyDataset
from keras.src.utils import image_dataset_utils

import winesap as ws
from winesap.errors import DataError
from winesap.keras._backend.core import convert_to_numpy, convert_to_tensor

_MOST_WORKERS = 4


class Dataset(PyDataset):
    """Elements by their number. They are made on the CPU, on a few threads during `fit`."""

    def __init__(
        self, count: int, load: Callable[[int], Any], reorder: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(workers=min(os.cpu_count() or 1, _MOST_WORKERS))
        self._count, self._load, self._reorder = count, load, reorder

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        with ws.device("cpu"):
            element = ws.tree_map(convert_to_tensor, self._load(range(self._count)[index]))
            ws.evaluate(element)
        return element

    def __iter__(self) -> Iterator[Any]:
        self._reorder()
        return map(self.__getitem__, range(self._count))

    def on_epoch_end(self) -> None:
        self._reorder()

    def as_numpy_iterator(self) -> Iterator[Any]:
        return (ws.tree_map(convert_to_numpy, element) for element in self)

    def batch(self, batch_size: int, drop_remainder: bool = False) -> Dataset:
        def load(number: int) -> Any:
            places = range(self._count)[number * batch_size : (number + 1) * batch_size]
            return tree.map_structure(lambda *xs: np.stack(xs), *map(self.__getitem__, places))

        whole, rest = divmod(self._count, batch_size)
        return Dataset(whole + (rest > 0 and not drop_remainder), load, self._reorder)

    def map(self, map_func: Callable[..., Any], num_parallel_calls: object = None) -> Dataset:
        def load(number: int) -> Any:
            element = self[number]
            return map_func(*element) if isinstance(element, tuple) else map_func(element)

        return Dataset(self._count, load, self._reorder)

    def shuffle(self, buffer_size: object = None, seed: int | None = None) -> Dataset:
        """All elements change places, anew for each pass, whatever the buffer's size."""
        generator = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
        order = generator.permutation(self._count)

        def reorder() -> None:
            self._reorder()
            generator.shuffle(order)

        return Dataset(self._count, lambda number: self[order[number]], reorder)

    def take(self, count: int) -> Dataset:
        kept = self._count if count < 0 else min(count, self._count)
        return Dataset(kept, self.__getitem__, self._reorder)

    def skip(self, count: int) -> Dataset:
        skipped = self._count if count < 0 else min(count, self._count)
        return Dataset(self._count - skipped, lambda n: self[n + skipped], self._reorder)

    def cache(self) -> Dataset:
        """Keeps the elements in memory, and so also keeps the order that they have now."""
        return Dataset(self._count, functools.cache(self.__getitem__))

    def prefetch(self, buffer_size: object = None) -> Dataset:
        return self


def _targets(labels: Sequence[int], label_mode: str, classes: int) -> Callable[[int], Any]:
    numbers = np.asarray(labels, np.int32)
    if label_mode == "categorical":
        return lambda place: (np.arange(classes) == numbers[place]).astype(np.float32)
    return (numbers[:, None].astype(np.float32) if label_mode == "binary" else numbers).__getitem__


def _images(
    image_paths: Sequence[str],
    labels: Sequence[int],
    label_mode: str | None,
    num_classes: int,
    shuffle: bool,
    shuffle_buffer_size: int | None,
    seed: int | None,
    **appearance: Any,
) -> Dataset:
    target = _targets(labels, label_mode, num_classes) if label_mode else None

    def load(place: int) -> Any:
        try:
            image = image_dataset_utils._load_image_grain(image_paths[place], **appearance)
        except OSError as error:
            raise DataError(f"cannot read {image_paths[place]}: {error}; remove it") from error
        return image if target is None else (image, target(place))

    dataset = Dataset(len(image_paths), load)
    return dataset.shuffle(seed=seed) if shuffle else dataset


def replace_tf_data() -> None:
    image_dataset_utils._paths_and_labels_to_dataset_tf = _images
    image_dataset_utils.tf = SimpleNamespace(data=SimpleNamespace(AUTOTUNE=-1))
