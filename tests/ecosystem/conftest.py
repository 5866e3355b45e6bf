"""Runs other libraries' jobs on the device that `WINESAP_DEVICE` names. See harness.py."""

import pytest

pytest.register_assert_rewrite("harness")

from harness import Jobs  # noqa: E402


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)
