"""Hugging Face's libraries choose the device, accept its name, and still obey other names."""

import pytest

from harness import HERE

SCRIPT = HERE / "hugging_face_choices.py"
MANUAL = {"WINESAP_TORCH_AUTO": "0"}


def assert_all_on(device, found):
    assert found == dict.fromkeys(found, device)


@pytest.mark.parametrize(
    ("route", "present", "names"),
    [("import", ["mps"], ["winesap"]), ("launcher", ["mps"], ["cuda", "cuda:0", "mps"])],
)
def test_they_choose_the_device(jobs, route, present, names):
    found = jobs.run(SCRIPT, "--names", *names, route=route, present=present).results
    for choice in ("chosen", *names):
        assert_all_on("winesap", found[choice])
    assert_all_on("cpu", found["cpu"])


def test_they_choose_it_over_cuda_when_they_were_imported_first(jobs):
    run = jobs.run(SCRIPT, "--late", "--names", "winesap:0", route="own", present=["cuda"])
    assert_all_on("winesap", run.results["chosen"] | run.results["winesap:0"])
    assert_all_on("cpu", run.results["cpu"])


def test_when_left_alone_they_use_the_cpu_and_accept_the_name(jobs):
    found = jobs.run(SCRIPT, "--names", "winesap", route="import", present=[], env=MANUAL).results
    assert_all_on("cpu", found["chosen"])
    assert_all_on("cpu", found["cpu"])
    assert_all_on("winesap", found["winesap"])


def test_under_the_launcher_their_own_choice_is_the_device(jobs):
    assert_all_on("winesap", jobs.run(SCRIPT, "--dry", env=MANUAL).results["chosen"])


def test_when_left_alone_they_choose_mps(jobs):
    assert_all_on("mps", jobs.run(SCRIPT, "--dry", route="import", env=MANUAL).results["chosen"])


def test_a_changed_transformers_refuses_only_to_choose(jobs):
    found = jobs.run(HERE / "changed_transformers.py", route="own").results
    assert (found["cpu"], found["own loop"]) == ("cpu", "winesap")
    assert "cannot be adapted to the winesap device" in found["error"]
