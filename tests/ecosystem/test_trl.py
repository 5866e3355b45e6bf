"""`SFTTrainer` with LoRA and checkpointing tracks the CPU, on two layers of SmolLM2-135M."""

import math

import pytest

from harness import assert_tracks, assert_tracks_in_16_bits

JOB = "sft_smollm.py"


def token_error(run):
    """The root mean square, against float32."""
    actual, expected = run.results["token_losses"], run.reference.results["token_losses"]
    return math.dist(actual, expected) / math.sqrt(len(expected))


def test_sft_tracks_the_cpu_in_float32_and_bfloat16(jobs):
    reference = jobs.record(JOB)
    run = jobs.follow(reference, JOB, route="import")
    assert_tracks(run)
    for name in ("loss", "entropy", "mean_token_accuracy", "num_tokens", "token_losses"):
        assert run.results[name] == pytest.approx(reference.results[name], rel=1e-4), name
    assert run.results["text"] == reference.results["text"]

    narrow = jobs.follow(reference, JOB, "--bf16")
    peer = jobs.follow(reference, JOB, "--bf16", route="plain")
    print("errors of a token's loss:", token_error(narrow), "and the peer's:", token_error(peer))
    assert token_error(narrow) <= 2 * token_error(peer)
    # A batch has 7 distinct labels, whose logits round by 1/8. Their mean errs less than one does.
    assert_tracks_in_16_bits(narrow, peer, token_error(peer) / max(reference.results["loss"]))
    for results in (run.results, narrow.results):
        assert (results["device"], results["is_restored"]) == ("winesap", True)
