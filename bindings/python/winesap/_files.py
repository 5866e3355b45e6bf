"""Arrays in files that NumPy, PyTorch, JAX and MLX also read and write. Nothing reads a pickle."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._devices import DeviceLike, placed_on
from winesap.errors import DataError, UsageError

PathLike: TypeAlias = str | os.PathLike[str]


class _PartialArchive(dict[str, Array]):
    """The arrays of an .npz file that has other members too. Asking for one says why not."""

    def __init__(self, arrays: dict[str, Array], left_out: dict[str, str]) -> None:
        super().__init__(arrays)
        self._left_out = left_out

    def __missing__(self, name: str) -> Array:
        if name in self._left_out:
            raise DataError(self._left_out[name])
        raise KeyError(name)


def _load_archive(path: str) -> dict[str, Array]:
    arrays, left_out = _core.load_npz(path)
    return _PartialArchive(arrays, left_out) if left_out else arrays


def _to_save(value: object) -> Array:
    # Host data has no need to visit a GPU, which may lack its dtype.
    return value if isinstance(value, Array) else asarray(value, device="cpu")


def _by_name(path: str, arrays: object) -> dict[str, Array]:
    if not isinstance(arrays, Mapping) or not all(isinstance(name, str) for name in arrays):
        raise UsageError(f"save: {path} takes a dict of arrays by name, such as a state_dict()")
    for name, value in arrays.items():
        if isinstance(value, Mapping):
            raise UsageError(f"save: {name!r} is a dict; join its keys to that name with dots")
    return {name: _to_save(value) for name, value in arrays.items()}


def save(
    file: PathLike,
    arrays: object,
    /,
    *,
    metadata: Mapping[str, str] | None = None,
    compressed: bool = False,
) -> None:
    """Writes one array to .npy, or a dict of them to .npz or .safetensors.

    The file is replaced in one step. Only .safetensors takes `metadata` and bfloat16, and only .npz
    can be `compressed`.
    """
    if isinstance(arrays, str | os.PathLike):
        raise UsageError("save: the path comes first, as in numpy.save")
    path = os.fspath(file)
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".npz", ".safetensors"):
        raise UsageError(f"save: {path} must end in .npy, .npz or .safetensors")
    if (metadata and suffix != ".safetensors") or (compressed and suffix != ".npz"):
        raise UsageError("save: metadata is for .safetensors, and compressed for .npz")
    if suffix == ".safetensors":
        _core.save_safetensors(path, _by_name(path, arrays), dict(metadata or {}))
    elif suffix == ".npz":
        _core.save_npz(path, _by_name(path, arrays), compressed)
    elif isinstance(arrays, Mapping):
        raise UsageError(f"save: {path} takes one array; a dict goes in .npz or .safetensors")
    else:
        _core.save_npy(path, _to_save(arrays))


def load(file: PathLike, /, *, device: DeviceLike | None = None) -> Any:
    """The array of an .npy file, or the dict of an .npz or .safetensors file, whatever its name."""
    path = os.fspath(file)
    try:
        with Path(path).open("rb") as stream:
            start = stream.read(256)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    # A safetensors file starts with a length, which may look like anything.
    safetensors = start[8:9] == b"{" and start[4:8] == bytes(4)
    archive = start.startswith(b"PK") and not safetensors
    if not safetensors and (start.startswith(b"\x80") or (archive and b"data.pkl" in start)):
        raise DataError(f"{path} is a pickle, which Winesap never reads; save it as safetensors")
    with placed_on(device):
        if start.startswith(b"\x93NUMPY"):
            return _core.load_npy(path)
        return _load_archive(path) if archive else _core.load_safetensors(path)
