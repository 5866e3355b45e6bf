"""`Trainer` and Lightning on two ranks, beside one process on the CPU that has the whole batch."""

import json

import pytest

from harness import TOLERANCES, assert_on_device


def assert_ranks_track(run):
    """Each rank's loss is that of its own samples, and their mean is the whole batch's."""
    assert_on_device(run)
    others = json.loads((run.folder / "steps-1.json").read_text())
    for first, second, whole in zip(run.steps, others, run.reference.steps, strict=True):
        assert first["losses"] != second["losses"]
        mean = (sum(first["losses"]) + sum(second["losses"])) / 2
        assert mean == pytest.approx(sum(whole["losses"]), rel=TOLERANCES["loss"])
        for name in ("gradient", "update"):
            assert first["gaps"][name] == second["gaps"][name] <= TOLERANCES[name]
    print("worst gaps:", {name: run.worst(name) for name in ("gradient", "update")})


def test_trainer_tracks_one_process(jobs):
    job = "trainer_ranks.py", "--accumulate", 2
    reference = jobs.record(*job)
    run = jobs.follow(reference, *job, ranks=2)
    assert_ranks_track(run)
    for name in ("losses", "eval_accuracy", "eval_sentences"):
        assert run.results[name] == pytest.approx(reference.results[name], rel=1e-4)


def test_trainer_ends_with_the_same_weights_on_all_ranks_and_after_resuming(jobs):
    run = jobs.run("trainer_ranks.py", "--resume", ranks=2, route="import")
    assert_on_device(run)
    assert run.results["weights"] == run.results["resumed"] == run.results["weights"][:1] * 2


def test_lightning_tracks_one_process(jobs):
    job = "lightning_classifier.py", "--precision", "32-true"
    reference = jobs.record(*job)
    run = jobs.follow(reference, *job, ranks=2)
    assert_ranks_track(run)
    for name in ("val_loss", "val_accuracy", "loaded"):
        assert run.results[name] == pytest.approx(reference.results[name], rel=1e-4)
