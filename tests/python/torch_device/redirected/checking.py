"""What the checks need of the device's true name, which they must not spell themselves."""

import pytest
import torch
from winesap.torch._redirect import names


def plain_name():
    return "winesap"


def is_here(x):
    return repr(x.device) == "device(type='winesap', index=0)"


def run_as(module, code, file="<string>", **values):
    """The `answer` that this code gets in a module of that name."""
    scope = {"__name__": module, "torch": torch, **values}
    exec(compile(code, file, "exec"), scope)
    return scope["answer"]


@pytest.fixture
def no_aliases():
    """As in a script that has not yet named a device."""
    names._used.clear()
