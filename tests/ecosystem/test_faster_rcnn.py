"""torchvision's Faster R-CNN, in float32 and under autocast."""

import torch

from harness import assert_tracks, assert_tracks_in_16_bits

JOB = "faster_rcnn.py"


def detections(run):
    return {name: torch.tensor(values) for name, values in run.results.items()}


def test_it_tracks_the_cpu_and_finds_the_same_boxes(jobs):
    reference = jobs.record(JOB, shares_draws=True)
    expected = detections(reference)
    assert expected["boxes"].shape == (2, 5, 4)
    run = jobs.follow(reference, JOB, shares_draws=True)
    assert_tracks(run)
    torch.testing.assert_close(detections(run), expected, rtol=1e-4, atol=1e-3)

    half = "--amp", "float16"
    mixed = jobs.follow(reference, JOB, *half, shares_draws=True)
    peer = jobs.follow(reference, JOB, *half, route="plain", shares_draws=True)
    assert_tracks_in_16_bits(mixed, peer)
    assert mixed.worst("gradient") > 100 * run.worst("gradient"), "it has stayed in float32"
    # Rounding may change the order of boxes that score alike.
    torch.testing.assert_close(detections(mixed)["scores"], expected["scores"], rtol=0.02, atol=0)
