"""What an earlier release stored loads, and goes on as it did there.

`python test_stored_state.py FOLDER` writes such files with the release that is installed.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import winesap as ws
from winesap import nn, optim
from winesap.optim import lr_scheduler as schedules

RELEASES = sorted(x for x in (Path(__file__).parents[2] / "stored").iterdir() if x.is_dir())

RUNS = {
    "sgd": (
        lambda groups: optim.SGD(groups, 0.1, momentum=0.8, dampening=0.3),
        lambda o: schedules.SequentialLR(
            o, [schedules.LinearLR(o, 0.2, 1, 3), schedules.CosineAnnealingLR(o, 6, 0.01)], [3]
        ),
    ),
    "plain-sgd": (lambda groups: optim.SGD(groups), lambda o: schedules.OneCycleLR(o, 0.3, 8)),
    "adam": (
        lambda groups: optim.Adam(groups, amsgrad=True),
        lambda o: schedules.OneCycleLR(o, 0.1, 8),
    ),
    "adamw": (
        lambda groups: optim.AdamW(groups, 0.05, (0.8, 0.9), weight_decay=0.2),
        lambda o: schedules.LambdaLR(o, lambda epoch: 0.8**epoch),
    ),
    "rmsprop": (
        lambda groups: optim.RMSprop(groups, momentum=0.5, centered=True),
        lambda o: schedules.ReduceLROnPlateau(o, factor=0.5, patience=2),
    ),
    "adagrad": (
        lambda groups: optim.Adagrad(groups, 0.1, lr_decay=0.1),
        lambda o: schedules.StepLR(o, 2, 0.5),
    ),
    "lion": (
        lambda groups: optim.Lion(groups, 0.01),
        lambda o: schedules.CosineAnnealingWarmRestarts(o, 3),
    ),
}


class Run:
    def __init__(self, name):
        make_optimizer, make_scheduler = RUNS[name]
        model = nn.Sequential(nn.Linear(3, 4, False), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 1))
        optimizer = make_optimizer(
            [{"params": model[:2].parameters()}, {"params": model[3].parameters(), "lr": 0.02}]
        )
        self.parts = {
            "model": model,
            "optimizer": optimizer,
            "scheduler": make_scheduler(optimizer),
            "step": optimizer.compile_step(
                lambda x: ws.mean((model(x) - x[:, :1]) ** 2), accumulation_steps=2
            ),
        }

    def train(self, calls):
        scheduler = self.parts["scheduler"]
        for call in calls:
            self.parts["step"](np.sin(np.arange(15, dtype=np.float32) ** 2 + call).reshape(5, 3))
            if call % 2 == 1:
                scheduler.step(
                    *([1.0] if isinstance(scheduler, schedules.ReduceLROnPlateau) else [])
                )

    def state(self):
        parts = self.parts.items()
        return {f"{part}/{name}": x for part, one in parts for name, x in one.state_dict().items()}

    def load(self, tensors):
        for part, owner in self.parts.items():
            owner.load_state_dict(section(tensors, part))


def section(tensors, part):
    prefix = f"{part}/"
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def train_on_table(table, out, epochs):
    line = (
        f"train --model mlp --target y --hidden 4 --batch 8 --epochs {epochs} --device cpu --resume"
    )
    program = f"{sysconfig.get_path('scripts')}/winesap"
    subprocess.run([program, *line.split(), "--data", table, "--out", out], check=True)


def write_files(folder):
    for name in RUNS:
        run = Run(name)
        run.train(range(5))
        tensors = run.state()
        run.train(range(5, 14))
        tensors |= {f"continued/{key}": x for key, x in run.parts["model"].state_dict().items()}
        ws.save(folder / f"{name}.safetensors", tensors)
    rows = (f"{i % 7},{i * i % 11},{i % 7 * 0.37 - i * i % 11 * 0.21:.2f}\n" for i in range(40))
    (folder / "table.csv").write_text("a,b,y\n" + "".join(rows))
    train_on_table(folder / "table.csv", folder / "table-run", 2)
    longer = shutil.copytree(folder / "table-run", folder / "longer")
    train_on_table(folder / "table.csv", longer, 5)
    (longer / "model.safetensors").rename(folder / "table-run-continued.safetensors")
    shutil.rmtree(longer)


def assert_same_weights(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, 1e-4, 1e-5, err_msg=name)


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_state_dicts(release, name, device):
    stored = ws.load(release / f"{name}.safetensors")
    first, second = Run(name), Run(name)
    first.load(stored)
    first.train(range(5, 9))
    # Saved again, it must still be the same run.
    second.load(first.state())
    second.train(range(9, 14))
    assert_same_weights(second.parts["model"].state_dict(), section(stored, "continued"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_run_of_the_program(release, tmp_path):
    out = shutil.copytree(release / "table-run", tmp_path / "run")
    before = (out / "metrics.csv").read_text()
    table = (release / "table.csv").read_text().splitlines()
    (tmp_path / "other.csv").write_text("\n".join([table[0], *reversed(table[1:])]))
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        train_on_table(tmp_path / "other.csv", out, 5)
    train_on_table(release / "table.csv", out, 5)
    assert (out / "metrics.csv").read_text().startswith(before)
    expected = ws.load(release / "table-run-continued.safetensors")
    assert_same_weights(ws.load(out / "model.safetensors"), expected)


if __name__ == "__main__":
    with ws.device("cpu"):
        write_files(Path(sys.argv[1]))
