"""Data sets, photos as Pillow reads them, and the profiler."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
import pytest
import winesap as ws
from PIL import Image, ImageOps

DOCS = Path(__file__).resolve().parents[3] / "docs"


@pytest.mark.parametrize("page", ["data.md", "profiler.md"])
def test_the_manual_runs(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_a_stream_gives_the_batches_of_resident_data(tmp_path: Path, device: ws.Device) -> None:
    inputs, targets = np.arange(20, dtype=np.float32).reshape(10, 2), np.arange(10)
    np.save(tmp_path / "x.npy", inputs)
    np.save(tmp_path / "y.npy", targets)
    passes = []
    for stored in (
        ws.data.Dataset(inputs, targets),
        ws.data.Dataset.stream(tmp_path / "x.npy", tmp_path / "y.npy"),
    ):
        samples = stored.augment(lambda x: -x).map(lambda x: x / 2)
        assert samples[8:][0].tolist() == [[8, 8.5], [9, 9.5]]
        loader = ws.data.Loader(samples, 4, seed=3)
        batches = [*loader, *loader]
        assert [len(y) for _, y in batches] == [4, 4, 2] * 2
        assert all(x.device == device and (-x[:, 0]).tolist() == y.tolist() for x, y in batches)
        passes.append(np.concatenate([y for _, y in batches]).tolist())
    assert passes[0] == passes[1]
    assert passes[0][:10] != passes[0][10:]
    assert sorted(passes[0][:10]) == list(range(10))


def test_a_pass_may_be_given_up_but_not_shared() -> None:
    loader = ws.data.Loader(ws.data.Dataset([1, 2, 3]), 2, shuffle=False)
    given_up = iter(loader)
    next(given_up)
    assert [batch.tolist() for batch in loader] == [[1, 2], [3]]
    with pytest.raises(ws.errors.UsageError, match="another pass"):
        next(given_up)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_photos_match_pillows(tmp_path: Path, suffix: str) -> None:
    random = np.random.default_rng(0)
    modes = ["RGB", "L", "CMYK" if suffix == "jpg" else "P", "RGB"]
    expected = []
    for orientation in range(1, 9):
        coarse = Image.fromarray(random.integers(256, size=(4, 4, 3), dtype=np.uint8))
        width, height = (int(side) for side in random.integers(12, 300, 2))
        photo = coarse.resize((width, height)).convert(modes[orientation % 4])
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x112] = orientation
        for split in ("train", "test"):
            path = tmp_path / split / str(orientation) / f"photo.{suffix}"
            path.parent.mkdir(parents=True)
            photo.save(path, exif=exif, progressive=orientation > 4)
        with Image.open(path) as stored:
            upright = ImageOps.exif_transpose(stored).convert("RGB")
        expected.append(np.asarray(ImageOps.fit(upright, (24, 24), Image.Resampling.BILINEAR)))
    images, labels = ws.data.load_images(tmp_path, side=24).test[:]
    assert labels.tolist() == list(range(8))
    # Two JPEG decoders may differ by a few levels, and Pillow rounds between its two passes.
    np.testing.assert_allclose(
        np.moveaxis(images * 255, 1, 3), expected, atol=3 if suffix == "jpg" else 1.01
    )


def test_a_profile_ends_with_its_block(tmp_path: Path, device: ws.Device) -> None:
    x = ws.asarray(np.ones((8, 8), np.float32))
    with ws.profile(tmp_path / "trace.json") as profile:
        assert (x @ x).tolist()[0][0] == 8
    assert float(x.sum()) == 64
    (kernel,) = profile.kernels
    assert (kernel.device, kernel.launches, kernel.flops) == (device.id, 1, 2 * 8**3)
    assert "GFLOP/s" in str(profile)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == [kernel.name]
    with pytest.raises(ws.errors.UsageError, match="missing"):
        ws.profile(tmp_path / "missing/trace.json").__enter__()
