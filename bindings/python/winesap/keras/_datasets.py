"""Folders of images without TensorFlow.

Keras still checks the arguments, finds the files and splits them. Only the `tf.data` pipeline at
the end is replaced, by a `PyDataset` with the methods that scripts call on such a dataset.
"""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Callable, Iterator, Sequence, Set
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from keras.src import tree
from keras.src.trainers.data_adapters.py_dataset_adapter import PyDataset
from keras.src.utils import image_dataset_utils

import winesap as ws
from winesap.errors import DataError, UsageError
from winesap.keras._backend.core import convert_to_numpy, convert_to_tensor

_MOST_WORKERS = 4

# An element is known by the number of its image, and a batch by the tuple of its elements' keys.
Key: TypeAlias = "int | tuple[Key, ...]"
# The keys of one pass over the given images. Without the flag, each shuffle makes its first order.
Order: TypeAlias = Callable[[Set[int], bool], list[Key]]


def _images_in(keys: Sequence[Key]) -> frozenset[int]:
    return frozenset(tree.flatten(keys))


def _first_image(key: Key) -> int:
    return _first_image(key[0]) if isinstance(key, tuple) else key


def _own_tensor(x: Any) -> ws.Array:
    """A handle of its own, so that item assignment cannot reach a cached element."""
    return copy.copy(convert_to_tensor(x))


class Dataset(PyDataset):
    """Elements that are made on the CPU, on a few threads during `fit`.

    The order of a pass is kept apart from the loading of an element. So no pass disturbs another,
    and a part of the images can be shuffled and batched again without the rest.
    """

    def __init__(self, images: Set[int], order: Order, load: Callable[[Any], Any]) -> None:
        super().__init__(workers=min(os.cpu_count() or 1, _MOST_WORKERS))
        self._images, self._order, self._load = images, order, load
        self.on_epoch_end()

    def _element(self, key: Key) -> Any:
        with ws.device("cpu"):
            element = ws.tree_map(_own_tensor, self._load(key))
            ws.evaluate(element)
        return element

    def __len__(self) -> int:
        return len(self._epoch_keys)

    def __getitem__(self, index: int) -> Any:
        return self._element(self._epoch_keys[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._element, self._order(self._images, True))

    def on_epoch_end(self) -> None:
        self._epoch_keys = self._order(self._images, True)

    def as_numpy_iterator(self) -> Iterator[Any]:
        return (ws.tree_map(convert_to_numpy, element) for element in self)

    def batch(self, batch_size: int, drop_remainder: bool = False) -> Dataset:
        if batch_size < 1:
            raise UsageError(f"batch: `batch_size` must be at least 1, and is {batch_size}")

        def order(images: Set[int], reshuffles: bool) -> list[Key]:
            keys = self._order(images, reshuffles)
            stop = len(keys) - len(keys) % batch_size * drop_remainder
            return [tuple(keys[start : start + batch_size]) for start in range(0, stop, batch_size)]

        def load(keys: Sequence[Key]) -> Any:
            return tree.map_structure(lambda *xs: np.stack(xs), *map(self._element, keys))

        return Dataset(self._images, order, load)

    def map(self, map_func: Callable[..., Any], num_parallel_calls: object = None) -> Dataset:
        def load(key: Key) -> Any:
            element = self._element(key)
            return map_func(*element) if isinstance(element, tuple) else map_func(element)

        return Dataset(self._images, self._order, load)

    def shuffle(
        self,
        buffer_size: object = None,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
    ) -> Dataset:
        """All elements change places, whatever the buffer's size."""
        generator = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
        # By rank, a part keeps the first order of the whole: skip(3).skip(1) is skip(4).
        ranks = generator.permutation(max(self._images, default=0) + 1)

        def order(images: Set[int], reshuffles: bool) -> list[Key]:
            keys = self._order(images, reshuffles)
            if reshuffles and reshuffle_each_iteration is not False:
                return [keys[place] for place in generator.permutation(len(keys))]
            return sorted(keys, key=lambda key: ranks[_first_image(key)])

        return Dataset(self._images, order, self._load)

    def _part(self, part: slice) -> Dataset:
        """Always the images of that part of the first order, so that parts never mix."""
        return Dataset(_images_in(self._order(self._images, False)[part]), self._order, self._load)

    def take(self, count: int) -> Dataset:
        return self._part(slice(len(self) if count < 0 else count))

    def skip(self, count: int) -> Dataset:
        return self._part(slice(len(self) if count < 0 else count, None))

    def cache(self) -> Dataset:
        """Keeps the elements in memory, and so also keeps their first order."""
        kept = {key: _images_in([key]) for key in self._order(self._images, False)}

        def order(images: Set[int], reshuffles: bool) -> list[Key]:
            return [key for key, own in kept.items() if own <= images]

        return Dataset(self._images, order, functools.cache(self._element))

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

    dataset = Dataset(frozenset(range(len(image_paths))), lambda images, _: [*sorted(images)], load)
    return dataset.shuffle(seed=seed) if shuffle else dataset


def replace_tf_data() -> None:
    image_dataset_utils._paths_and_labels_to_dataset_tf = _images
    image_dataset_utils.tf = SimpleNamespace(data=SimpleNamespace(AUTOTUNE=-1))
