"""Lightning's trainer and Fabric, in one process."""

import os
import subprocess
import sys

import pytest

from harness import HERE, assert_tracks, assert_tracks_in_16_bits

JOB = "lightning_classifier.py"
FLOAT32 = ("--precision", "32-true")


def test_it_tracks_the_cpu_in_float32_and_in_mixed_bfloat16(jobs):
    reference = jobs.record(JOB, *FLOAT32)
    run = jobs.follow(reference, JOB, *FLOAT32, route="import")
    assert_tracks(run)
    assert run.results == pytest.approx(reference.results, rel=1e-4)
    mixed = jobs.follow(reference, JOB)
    assert_tracks_in_16_bits(mixed, jobs.follow(reference, JOB, route="plain"))
    assert mixed.worst("gradient") > 100 * run.worst("gradient"), "it has stayed in float32"


@pytest.mark.parametrize(
    ("package", "checks"),
    [
        ("lightning.pytorch", "precisions loops resuming steps_stay_whole"),
        ("pytorch_lightning", "sanity_check_draws_nothing history_survives_a_rebuilt_checkpoint"),
    ],
)
def test_the_adapter(package, checks, tmp_path):
    names = f"choices {checks} fabric redirected".split()
    ended = subprocess.run(
        [sys.executable, HERE / "lightning_checks.py", package, *names],
        cwd=tmp_path,
        env={"WINESAP_TORCH_STRICT": "1", **os.environ},
        capture_output=True,
        text=True,
        check=False,
    )
    assert ended.returncode == 0, ended.stderr[-8000:]
