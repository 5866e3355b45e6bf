"""Runs a Keras script, unchanged, with Winesap as the back end."""

from __future__ import annotations

import argparse
import os

from winesap._launcher import launch
from winesap.keras import _tensorflow


def _prepare(parser: argparse.ArgumentParser) -> None:
    if not _tensorflow.is_installed():
        _tensorflow.supply()
    elif os.environ.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true"):
        parser.error("TF_USE_LEGACY_KERAS makes tf.keras run on TensorFlow; unset it")


if __name__ == "__main__":
    launch("winesap.keras", __doc__, _prepare)
