"""A U-Net with LoRA tracks the CPU, and a seeded pipeline draws the CPU's picture."""

import pytest

from harness import assert_tracks

JOB = "diffusion_lora.py"


def test_lora_tracks_the_cpu_and_a_seed_fixes_the_picture(jobs):
    reference = jobs.record(JOB, shares_draws=True)
    run = jobs.follow(reference, JOB, shares_draws=True)
    assert_tracks(run)
    assert run.results["device"] == "winesap"
    assert run.results["image"] == pytest.approx(reference.results["image"], abs=1e-4)
    first, other, again = run.results["by_seed"]
    # What has run before decides what is compiled, and so the last bit.
    assert first == pytest.approx(again, abs=1e-5)
    assert first != pytest.approx(other, abs=1e-2)
