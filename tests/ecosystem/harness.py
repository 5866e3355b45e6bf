"""Runs the scripts of jobs/, each in a fresh process and folder, and compares the runs.

    def test_it_tracks_the_cpu(jobs):
        reference = jobs.record("job.py", "--steps", 4)
        assert_tracks(jobs.follow(reference, "job.py", "--steps", 4))

| `route`    | The script runs                                  |
|------------|--------------------------------------------------|
| `launcher` | under `python -m winesap.torch`                  |
| `import`   | after `import winesap.torch`                     |
| `own`      | as it is, and imports the device itself           |
| `plain`    | on PyTorch's CPU, with no accelerator to be seen |

Two correct runs drift apart, so a run that follows starts each optimizer step from the weights and
the optimizer state that the reference had there. Tracking is judged in float32, with dropout off.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
MPIRUN += ("--mca", "pml", "ob1", "--mca", "btl", "self,vader")
TOLERANCES = {"loss": 1e-4, "gradient": 1e-2, "update": 1e-2}


@dataclass
class Run:
    # The script's working directory.
    folder: Path
    stdout: str
    stderr: str
    # For each optimizer step: its `losses`, the parameters' `devices`, the `programs` compiled so
    # far and, in a run that follows, its relative `gaps` from the reference.
    steps: list[dict]
    reference: Run | None

    @property
    def results(self):
        """The last line of JSON that the script printed."""
        return json.loads([x for x in self.stdout.splitlines() if x.startswith('{"')][-1])

    def worst(self, quantity):
        gaps = [step["gaps"][quantity] for step in self.steps]
        return max(gaps, key=lambda gap: (gap != gap, gap))


class Jobs:
    def __init__(self, folder):
        self._folder, self._count = folder, 0

    def run(self, script, *args, route="launcher", present=("mps",), env=None, **probe):
        """`present` lists the accelerators that PyTorch reports, but not on the `plain` route.

        `shares_draws=True` makes `torch.randn` and its like draw on the CPU, for any device.
        `ranks=2` runs it under mpirun. The steps are then rank 0's, and rank 1's in steps-1.json.
        """
        self._count += 1
        folder = self._folder / f"{self._count}-{route}"
        folder.mkdir()
        reference, ranks = probe.pop("reference", None), probe.pop("ranks", None)
        probe |= {"route": route, "present": [] if route == "plain" else list(present)}
        probe["follows"] = reference and str(reference.folder)
        command = [sys.executable, HERE / "probe.py", json.dumps(probe), HERE / "jobs" / script]
        command = [*MPIRUN, "-n", str(ranks), *command] if ranks else command
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if route == "plain" else {}
        ended = subprocess.run(
            [*command, *map(str, args)],
            cwd=folder,
            env={"WINESAP_TORCH_STRICT": "1", **os.environ, **hidden, **(env or {})},
            capture_output=True,
            text=True,
            check=False,
            timeout=3000,
        )
        if ended.returncode:
            raise AssertionError(
                f"{script} failed:\n{ended.stdout[-2000:]}\n{ended.stderr[-8000:]}"
            )
        steps = json.loads((folder / "steps.json").read_text())
        return Run(folder, ended.stdout, ended.stderr, steps, reference)

    def record(self, script, *args, **options):
        """A run on PyTorch's CPU that others can follow."""
        return self.run(script, *args, route="plain", records=True, **options)

    def follow(self, reference, script, *args, **options):
        return self.run(script, *args, reference=reference, **options)


def assert_on_device(run):
    assert run.steps, "no optimizer has stepped"
    assert {x for step in run.steps for x in step["devices"]} == {"winesap"}


def _assert_followed(run):
    assert_on_device(run)
    assert {x for step in run.reference.steps for x in step["devices"]} == {"cpu"}
    assert len(run.steps) == len(run.reference.steps)
    print("worst gaps:", {name: run.worst(name) for name in TOLERANCES})


def assert_tracks(run):
    _assert_followed(run)
    for name, tolerance in TOLERANCES.items():
        assert run.worst(name) <= tolerance, (name, [step["gaps"] for step in run.steps])


def assert_tracks_in_16_bits(run, peer, loss_bar=None):
    """Both follow one run in float32. The peer is PyTorch's CPU in 16 bits, and sets the bar.

    The errors of a few terms may cancel in the peer's mean by chance. `loss_bar` then replaces the
    bar for the loss, and should come from the peer's errors in the terms themselves.
    """
    _assert_followed(run)
    print("the peer's:", {name: peer.worst(name) for name in TOLERANCES})
    assert peer.reference is run.reference
    for name, tolerance in TOLERANCES.items():
        bar = loss_bar if name == "loss" and loss_bar else max(2 * peer.worst(name), tolerance)
        assert run.worst(name) <= bar, name
