"""The comparison passes a run that tracks the CPU, and no other."""

import pytest

from harness import assert_tracks


def test_only_the_same_run_on_the_device_tracks(jobs):
    reference = jobs.record("plain_loop.py", "cpu")

    def follow(*args, shares_draws=True):
        options = {"route": "import", "shares_draws": shares_draws}
        return jobs.follow(reference, "plain_loop.py", *args, **options)

    assert_tracks(follow("winesap"))
    with pytest.raises(AssertionError, match="update"):
        assert_tracks(follow("winesap", 0.0102))
    with pytest.raises(AssertionError, match="loss"):
        assert_tracks(follow("winesap", shares_draws=False))
    with pytest.raises(AssertionError, match="cpu"):
        assert_tracks(follow("cpu"))
