"""Files go both ways between Winesap and the libraries that define their formats."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.torch
import torch
import winesap as ws

DTYPES = [
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    "bool",
    "float16",
    "float32",
    "float64",
]
SHAPES = [(), (3,), (0, 2), (2, 3, 4)]


def samples() -> dict[str, Any]:
    random = np.random.default_rng(0)
    return {
        f"{dtype}/é{shape}": random.uniform(0, 100, shape).astype(dtype)
        for dtype in DTYPES
        for shape in SHAPES
    }


def assert_same(actual: object, expected: Any) -> None:
    native = expected.astype(expected.dtype.newbyteorder("="))
    np.testing.assert_array_equal(np.asarray(actual), native, strict=True)


def test_npy_goes_both_ways(tmp_path: Path) -> None:
    path = tmp_path / "a.npy"
    for array in samples().values():
        ws.save(path, array)
        assert_same(np.load(path, mmap_mode="r" if array.size else None), array)
        swapped = array.astype(array.dtype.newbyteorder(">"))
        for version, stored in (((1, 0), array), ((2, 0), array.T), ((3, 0), swapped.T)):
            with path.open("wb") as stream:
                np.lib.format.write_array(stream, stored, version)
            assert_same(ws.load(path, device="cpu"), stored)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("arrays", [samples(), {}], ids=["full", "empty"])
def test_npz_goes_both_ways(tmp_path: Path, compressed: bool, arrays: dict[str, Any]) -> None:
    ws.save(tmp_path / "ours.npz", arrays, compressed=compressed)
    (np.savez_compressed if compressed else np.savez)(tmp_path / "theirs.npz", **arrays)
    with zipfile.ZipFile(tmp_path / "ours.npz") as archive:
        assert archive.testzip() is None
    with np.load(tmp_path / "ours.npz") as ours:
        for loaded in (ours, ws.load(tmp_path / "theirs.npz", device="cpu")):
            assert set(loaded) == set(arrays)
            for name, array in arrays.items():
                assert_same(loaded[name], array)


def test_safetensors_go_both_ways(tmp_path: Path, device: ws.Device) -> None:
    path = tmp_path / "a.safetensors"
    tensors = {
        "weight": torch.randn(2, 3),
        "half": torch.randn(3).bfloat16(),
        "count": torch.tensor(7),
    }
    safetensors.torch.save_file(tensors, path)
    loaded = ws.load(path)
    assert {array.device for array in loaded.values()} == {device}
    ws.save(path, loaded, metadata={"format": "pt"})
    torch.testing.assert_close(safetensors.torch.load_file(path), tensors, rtol=0, atol=0)


def test_other_members_leave_the_arrays_of_an_npz_readable(tmp_path: Path) -> None:
    path = tmp_path / "a.npz"
    np.savez(path, x=np.arange(3), names=np.array(["cat", "dog"]), objects=np.array([{}]))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/", "")
        archive.writestr("__MACOSX/._x.npy", "\0\5\26\7")
    loaded = ws.load(path)
    assert list(loaded) == ["x"]
    np.testing.assert_array_equal(loaded["x"], [0, 1, 2])
    for name, words in [("names", "<U3"), ("objects", "pickle")]:
        with pytest.raises(ws.errors.DataError, match=words):
            loaded[name]
    with pytest.raises(KeyError):
        loaded["y"]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_damaged_name_in_an_npz_is_refused(tmp_path: Path, copies: int) -> None:
    path = tmp_path / "a.npz"
    ws.save(path, {"weight": ws.ones(2)})
    path.write_bytes(path.read_bytes().replace(b"weight", b"\xffeight", copies))
    with pytest.raises(ws.errors.DataError, match=r"a\.npz"):
        ws.load(path)


def test_no_pickle_is_read(tmp_path: Path) -> None:
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.savez(tmp_path / "objects.npz", a=np.array([{}]))
    torch.save({"a": torch.ones(1)}, tmp_path / "new.pt")
    torch.save({"a": torch.ones(1)}, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    for path in tmp_path.iterdir():
        with pytest.raises(ws.errors.DataError, match="pickle"):
            ws.load(path)


@pytest.mark.parametrize(
    ("name", "arrays", "words"),
    [
        ("a.pt", {}, "must end in"),
        ("a.npy", {}, "one array"),
        ("a.npz", [1], "a dict of arrays"),
        ("a.safetensors", {"model": {}}, "dots"),
        ("missing/a.npy", 1, "missing"),
    ],
)
def test_a_refused_save_leaves_nothing(
    tmp_path: Path, name: str, arrays: object, words: str
) -> None:
    with pytest.raises(ws.errors.UsageError, match=words):
        ws.save(tmp_path / name, arrays)
    assert not list(tmp_path.iterdir())


def test_an_npz_with_zip64_records_opens(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for limit in ("ZIP64_LIMIT", "ZIP_FILECOUNT_LIMIT"):
        monkeypatch.setattr(zipfile, limit, 1)
    for save in (np.savez, np.savez_compressed):
        save(tmp_path / "a.npz", a=np.arange(3), b=np.ones(2, np.float32))
        assert b"PK\6\6" in (tmp_path / "a.npz").read_bytes()
        loaded = ws.load(tmp_path / "a.npz", device="cpu")
        assert {name: x.tolist() for name, x in loaded.items()} == {"a": [0, 1, 2], "b": [1, 1]}


@pytest.mark.parametrize("compressed", [False, True])
def test_no_damage_to_an_npz_changes_what_is_read(tmp_path: Path, compressed: bool) -> None:
    path, arrays = tmp_path / "a.npz", {"a": [1, 2], "b": [3]}
    ws.save(path, {name: np.array(x) for name, x in arrays.items()}, compressed=compressed)
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 3]) + whole[i + 1 :] for i in range(len(whole))]
    one_member_less = whole[:-14] + b"\1\0\1\0" + whole[-10:]
    for damaged in (*flipped, one_member_less, whole[:-1], whole[: len(whole) // 2]):
        path.write_bytes(damaged)
        try:
            loaded = ws.load(path, device="cpu")
        except ws.errors.DataError as error:
            assert "a.npz" in str(error)
        else:
            assert {name: x.tolist() for name, x in loaded.items()} == arrays
