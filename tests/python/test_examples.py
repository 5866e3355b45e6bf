"""The examples run as their headers say, at a small size."""

from __future__ import annotations

import json
import re
import runpy
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
import winesap as ws

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"


def run_example(monkeypatch: pytest.MonkeyPatch, name: str, *arguments: object) -> None:
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_image_classifier_learns(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    clothes = ws.data.load_images("fashion-mnist")
    arrays: dict[str, ws.Array] = {}
    for split, (images, labels) in (("train", clothes.train[:1920]), ("test", clothes.test[:500])):
        arrays |= {f"x_{split}": ws.round(images * 255).astype(ws.uint8), f"y_{split}": labels}
    ws.save(tmp_path / "few.npz", arrays)
    weights = tmp_path / "weights.safetensors"
    run_example(
        monkeypatch,
        "image_classifier.py",
        "--data",
        tmp_path / "few.npz",
        "--epochs",
        3,
        "--out",
        weights,
    )
    assert float(capsys.readouterr().out.split()[-1]) > 0.7
    assert "0.1.running_mean" in ws.load(weights)


def test_the_notebook_runs_and_its_model_cell_does_not_leak(tmp_path: Path) -> None:
    notebook = nbformat.reads((EXAMPLES / "table_regression.ipynb").read_text("utf-8"), 4)
    (model_cell,) = (cell.source for cell in notebook.cells if cell.id == "model")
    # With the collector off, a model that only a cycle keeps would show.
    measure = (
        "import gc, psutil; gc.disable()\n"
        "print([ws.memory_stats()['current_bytes'], psutil.Process().memory_info().rss])"
    )
    shorter = model_cell.replace("trange(20", "trange(2").replace("128", "1024")
    notebook.cells += [nbformat.v4.new_code_cell(source) for source in [shorter, measure] * 6]
    nbclient.NotebookClient(
        notebook, timeout=300, resources={"metadata": {"path": tmp_path}}
    ).execute()

    shown = {cell.id: json.dumps(cell.get("outputs")) for cell in notebook.cells}
    assert "20/20" in shown["model"]
    assert "image/png" in shown["curve"]
    assert float(re.findall(r"held-out rows: ([-\d.]+)", shown["result"])[0]) > 0.97
    device_bytes, process_bytes = zip(
        *(json.loads(cell.outputs[0].text) for cell in notebook.cells if cell.source == measure),
        strict=True,
    )
    assert len(set(device_bytes)) == 1
    assert process_bytes[-1] - process_bytes[1] < device_bytes[0]
