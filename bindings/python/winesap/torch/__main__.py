"""Runs a PyTorch script that was written for cuda or mps, unchanged, on the winesap device."""

from winesap._launcher import launch
from winesap.torch import redirect

if __name__ == "__main__":
    launch("winesap.torch", __doc__, lambda parser: redirect())
