"""The jobs of transformers and accelerate track the CPU."""

import pytest

from harness import assert_on_device, assert_tracks

JOB, STEADY = "trainer_distilbert.py", ("--dropout", 0)


def test_trainer_tracks_the_cpu(jobs):
    reference = jobs.record(JOB, *STEADY)
    for route in ("launcher", "import"):
        run = jobs.follow(reference, JOB, *STEADY, route=route)
        assert_tracks(run)
        for name in ("loss", "grad_norm", "eval_loss", "eval_accuracy"):
            assert run.results[name] == pytest.approx(reference.results[name], rel=1e-4), name


def test_a_resumed_trainer_repeats_the_unbroken_run(jobs):
    whole = jobs.run(JOB)
    resumed = jobs.run(JOB, "--resume", whole.folder / "out/checkpoint-4")
    assert_on_device(resumed)
    assert (len(whole.steps), len(resumed.steps)) == (8, 4)
    assert resumed.results == whole.results


def test_whisper_tracks_the_cpu(jobs):
    reference = jobs.record("whisper.py")
    run = jobs.follow(reference, "whisper.py")
    assert_tracks(run)
    assert run.results["tokens"] == reference.results["tokens"]
    assert run.results["loss"] == pytest.approx(reference.results["loss"], rel=1e-4)


def test_t5_tracks_the_cpu(jobs):
    reference = jobs.record("t5.py")
    run = jobs.follow(reference, "t5.py")
    assert_tracks(run)
    assert run.results["tokens"] == reference.results["tokens"]
    assert run.results["scores"] == pytest.approx(reference.results["scores"], rel=1e-4)
