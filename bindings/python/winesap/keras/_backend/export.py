"""TensorFlow's SavedModel format, which only a graph of TensorFlow's can be written in."""

from __future__ import annotations


class ExportArchive:
    def __init__(self) -> None:
        raise NotImplementedError(
            "Winesap cannot write a SavedModel; save a .keras file with model.save, "
            "and export that under the TensorFlow back end"
        )
