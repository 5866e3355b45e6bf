"""The models that `winesap train --out` saves, with the preprocessing that they were trained on."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from winesap import _core
from winesap._array import Array, Variable
from winesap._creation import asarray
from winesap._devices import DeviceLike, placed_on
from winesap._files import PathLike
from winesap.errors import ShapeError, UsageError


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def _cell(value: object, categories: Sequence[str], decimal_mark: str) -> str:
    """A value as a CSV file would hold it, so that the program's own reader can encode it."""
    if isinstance(value, str):
        return value
    written = str(value)
    if written in ("None", "nan", "<NA>", "NaT"):
        return ""
    if isinstance(value, bool | np.bool_):
        spellings = (name for name in categories if name.lower() == written.lower())
        return next(spellings, written if categories else str(int(value)))
    written = written.removesuffix(".0")
    return written if categories else written.replace(".", decimal_mark)


class SavedModel:
    """What `load_model` gives. `description` is the content of model.json.

    A model of a table takes a CSV file, a DataFrame, a dict of columns, a list of dicts, or rows in
    the order of `columns`. A model of images takes what `winesap predict` takes, a list of paths,
    PIL images, or uint8 arrays.
    """

    def __init__(self, folder: PathLike) -> None:
        self._native = _core.load_model(os.fspath(folder))
        self.description: dict[str, Any] = json.loads(Path(folder, "model.json").read_bytes())

    @property
    def task(self) -> str:
        """Either "classify", "regress" or "generate"."""
        return str(self.description["task"])

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of `predict_proba`."""
        return list(self.description["target"].get("classes", []))

    @property
    def columns(self) -> list[str]:
        """The columns of a table that the model reads."""
        return [column["name"] for column in self.description["inputs"].get("columns", [])]

    def __repr__(self) -> str:
        name, target = self.description["architecture"]["name"], self.description["target"]["name"]
        return f"<SavedModel: {name} predicting {target!r} on {self._native.device()}>"

    def predict(self, data: object) -> NDArray[Any]:
        """For each sample, the likeliest label, or the value on the target's own scale."""
        outputs = self._outputs(data)
        return (
            outputs[:, 0] if self.task == "regress" else np.array(self.classes)[outputs.argmax(1)]
        )

    def predict_proba(self, data: object) -> NDArray[np.float64]:
        """A row for each sample, with the probability of each of `classes`."""
        if self.task == "regress":
            raise UsageError("predict_proba: a regression has no classes; use predict")
        return self._outputs(data)

    def predict_files(self, path: PathLike) -> dict[str, str]:
        """The likeliest label of each photo below a folder, by its path."""
        samples = self._native.from_photos([os.fspath(path)])
        best = self._run(samples).argmax(1)
        return {file: self.classes[label] for file, label in zip(samples.files, best, strict=True)}

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        *,
        temperature: float = 0.8,
        top_k: int | None = None,
        seed: int = 0,
    ) -> str:
        """`prompt` and the `length` bytes that a gpt writes after it."""
        written = bytearray()

        # Python code runs for each byte, so Ctrl-C is noticed.
        def emit(byte: int) -> None:
            written.append(byte)

        self._native.generate(prompt, length, temperature, top_k, seed, emit)
        return prompt + written.decode(errors="replace")

    def network(self, inputs: Array) -> Array:
        """The logits, or the standardized value, of prepared inputs. It has gradients."""
        return self._native.forward(inputs)

    def parameters(self) -> list[Variable]:
        """The weights of `network`, for an optimizer."""
        return [variable for _, variable in self._native.named_parameters()]

    def _run(self, samples: _core.Samples) -> NDArray[np.float64]:
        return np.array(self._native.predict(samples)).reshape(-1, len(self.classes) or 1)

    def _outputs(self, data: Any) -> NDArray[np.float64]:
        if self.task == "generate":
            raise UsageError("this model was trained on text; use generate")
        if isinstance(data, str | os.PathLike):
            return self._run(self._native.read(os.fspath(data), _warn))
        if self.columns or hasattr(data, "keys"):
            return self._run(self._native.from_table(self._cells(data), _warn))
        if not isinstance(data, list | tuple):
            return self._run(self._native.from_pixels(self._pixels(data)))
        if all(isinstance(item, str | os.PathLike) for item in data):
            return self._run(self._native.from_photos([os.fspath(item) for item in data]))
        return np.concatenate([self._outputs(image) for image in data])

    def _pixels(self, images: Any) -> Array:
        """A batch, which may be one image."""
        pixels = np.asarray(images.convert("RGB") if hasattr(images, "convert") else images)
        sample = tuple(self.description["architecture"]["input_shape"])
        grey = sample[0] == 1 and pixels.shape == sample[1:]
        grey_batch = sample[0] == 1 and pixels.shape[1:] == sample[1:]
        if pixels.shape == sample or grey or (pixels.ndim == 3 and not grey_batch):
            pixels = pixels[np.newaxis]
        return asarray(pixels, device="cpu")

    def _by_column(self, data: Any) -> Mapping[Any, Any]:
        if hasattr(data, "keys"):
            names = data.keys()
            return {name: data[name] for name in names}
        if len(data) > 0 and isinstance(data[0], Mapping):
            names = dict.fromkeys(name for row in data for name in row)
            return {name: [row.get(name) for row in data] for name in names}
        rows = np.atleast_2d(np.asarray(data, dtype=object))
        if rows.shape[1:] != (len(self.columns),):
            raise ShapeError(f"predict: rows of shape {rows.shape[1:]} for columns {self.columns}")
        return dict(zip(self.columns, rows.T, strict=True))

    def _cells(self, data: object) -> list[tuple[str, list[str]]]:
        inputs = self.description["inputs"]
        known = {
            one["name"].lower(): one.get("categories", []) for one in inputs.get("columns", [])
        }
        mark = inputs.get("decimal_mark") or "."
        columns = []
        for name, values in self._by_column(data).items():
            categories = known.get(str(name).strip().lower(), [])
            listed = np.atleast_1d(np.asarray(values, dtype=object))
            columns.append((str(name), [_cell(value, categories, mark) for value in listed]))
        lengths = {len(cells) for _, cells in columns}
        if len(lengths) != 1 or 0 in lengths:
            raise ShapeError(
                f"predict: the columns must have one length above 0, and have {lengths}"
            )
        return columns


def load_model(folder: PathLike, /, *, device: DeviceLike | None = None) -> SavedModel:
    """Opens the folder that `winesap train --out` wrote."""
    with placed_on(device):
        return SavedModel(folder)
