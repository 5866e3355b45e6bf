"""Winesap as the back end of Keras 3.

Import this package before Keras, or run a script with `python -m winesap.keras script.py`.
"""

import importlib

from winesap.keras import _hook, _tensorflow


def _load_images_without_tensorflow() -> None:
    if not _tensorflow.is_installed():
        importlib.import_module("winesap.keras._datasets").replace_tf_data()


def _patch_keras() -> None:
    importlib.import_module("winesap.keras._patches").apply()


_hook.install()
_hook.after_import.extend([_load_images_without_tensorflow, _patch_keras])
