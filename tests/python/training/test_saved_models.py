"""`load_model` gives what the program gives."""

from __future__ import annotations

import json
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import winesap as ws
from PIL import Image


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def program(line: str) -> Any:
    words = [f"{sysconfig.get_path('scripts')}/winesap", *line.split(), "--json", "--device", "cpu"]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.filterwarnings("ignore:each missing number")
def test_a_table_in_any_form(mark: str) -> None:
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "area": random.uniform(1, 9, 60).round(3),
            "town": random.choice(["Ås", "Bø, north"], 60),
            "rooms": pd.array([None, *random.integers(5, size=59)], dtype="Int64"),
            "garden": random.random(60) < 0.5,
        }
    )
    table["price"] = 1e6 + 1000 * table.area + 5000 * table.garden
    table.to_csv("table.csv", index=False, sep=";", decimal=mark)
    program("train --model mlp --data table.csv --target price --epochs 5 --out m")
    expected = [row["prediction"] for row in program("predict m --data table.csv")]

    model = ws.load_model("m", device="cpu")
    assert (model.task, model.columns) == ("regress", ["area", "town", "rooms", "garden"])
    forms = [
        "table.csv",
        table.iloc[:, ::-1],
        table.to_dict("list"),
        table.to_dict("records"),
        table[model.columns].to_numpy(),
    ]
    for data in forms:
        np.testing.assert_allclose(model.predict(data), expected, rtol=1e-12)
    np.testing.assert_allclose(model.predict(table.iloc[3].to_dict()), expected[3:4], rtol=1e-8)
    with pytest.warns(UserWarning, match="Oslo"):
        model.predict(table.assign(town="Oslo"))
    with pytest.raises(ws.errors.DataError, match="area"):
        model.predict(table.drop(columns="area"))
    with pytest.raises(ws.errors.UsageError, match="regression"):
        model.predict_proba(table)


def test_photos_in_any_form(device: ws.Device) -> None:
    photos = {}
    for colour in ("blue", "red"):
        Path("photos", colour).mkdir(parents=True)
        for number in range(3):
            photos[f"photos/{colour}/{number}.png"] = Image.new("RGB", (9 + number, 20), colour)
    for path, photo in photos.items():
        photo.save(path)
    program("train --model mlp --data photos --image-size 4 --epochs 20 --out m")
    expected = [list(row["probabilities"].values()) for row in program("predict m --data photos")]

    model = ws.load_model("m")
    for data in (
        "photos",
        list(photos),
        list(photos.values()),
        [np.asarray(x) for x in photos.values()],
    ):
        np.testing.assert_allclose(model.predict_proba(data), expected, atol=1e-5)
    assert model.predict_files("photos") == {path: path.split("/")[1] for path in photos}
    assert model.predict(np.full((2, 7, 5, 3), (255, 0, 0), np.uint8)).tolist() == ["red", "red"]
    with pytest.raises(ws.errors.DataError, match="uint8"):
        model.predict(np.zeros((7, 5, 3)))

    blue = ws.ones((1, 3, 4, 4)) * ws.asarray([0.0, 0.0, 1.0]).reshape(3, 1, 1)
    step = ws.optim.SGD(model.parameters(), lr=0.1).compile_step(
        lambda: ws.nn.functional.cross_entropy(model.network(blue), ws.asarray([1]))
    )
    for _ in range(10):
        step()
    assert model.predict("photos/blue/0.png").tolist() == ["red"]


def test_text() -> None:
    Path("text").write_text("naïve " * 100, encoding="utf-8")
    program("train --model gpt --data text --hidden 8,1,1 --context 8 --steps 2 --out m")
    model = ws.load_model("m", device="cpu")
    assert (
        model.generate("naï", 50, seed=4)
        == program("generate m --prompt naï --length 50 --seed 4")["text"]
    )
    with pytest.raises(ws.errors.UsageError, match="generate"):
        model.predict("text")
    with pytest.raises(ws.errors.DataError, match="train --out"):
        ws.load_model(".")
