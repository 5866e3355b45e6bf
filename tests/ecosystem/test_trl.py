"""`SFTTrainer` with LoRA and checkpointing tracks the CPU, on two layers of SmolLM2-135M."""

import pytest

from harness import assert_tracks, assert_tracks_in_16_bits

JOB = "sft_smollm.py"


def test_sft_tracks_the_cpu_in_float32_and_bfloat16(jobs):
    reference = jobs.record(JOB)
    run = jobs.follow(reference, JOB, route="import")
    assert_tracks(run)
    for name in ("loss", "entropy", "mean_token_accuracy", "num_tokens"):
        assert run.results[name] == pytest.approx(reference.results[name], rel=1e-4), name
    assert run.results["text"] == reference.results["text"]

    narrow = jobs.follow(reference, JOB, "--bf16")
    assert_tracks_in_16_bits(narrow, jobs.follow(reference, JOB, "--bf16", route="plain"))
    for results in (run.results, narrow.results):
        assert (results["device"], results["is_restored"]) == ("winesap", True)
