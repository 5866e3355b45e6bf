"""Connectionist temporal classification: the loss, and both decoders, all on the device."""

from __future__ import annotations

import math
from typing import NamedTuple

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.errors import UsageError
from winesap.keras._backend.core._tensors import convert_to_indices
from winesap.keras._backend.operands import Data, tensor, widened

# What fills a decoded path after its last label.
_NO_LABEL = -1


def ctc_loss(
    target: Data, output: Data, target_length: Data, output_length: Data, mask_index: int = 0
) -> Array:
    by_time = _core.permute_dims(_core.log_softmax(widened(output), -1), [1, 0, 2])
    lengths = [tensor(length, DType.int32).reshape(-1) for length in (output_length, target_length)]
    blank = mask_index + by_time.shape[-1] if mask_index < 0 else mask_index
    options = _core.CTCOptions(blank, _core.Reduction.none, False)
    return _core.ctc_loss(by_time, convert_to_indices(target), lengths[0], lengths[1], options)


def _decode_greedily(
    scores: Array, running: Array, merge_repeated: bool, blank: int
) -> tuple[Array, Array]:
    labels = tensor(ws.argmax(scores, axis=-1), DType.int32)
    kept = running & (labels != blank)
    if merge_repeated:
        kept &= labels != _core.pad(labels[:, :-1], [(0, 0), (1, 0)], _NO_LABEL)
    kept_first = _core.argsort(kept, -1, True)
    paths = _core.take_along_axis(_core.where(kept, labels, _NO_LABEL), kept_first, -1)
    total = _core.where(running, scores.max(-1), 0).sum(-1, keepdims=True)
    return _core.expand_dims(paths, 0), -total


class _Beams(NamedTuple):
    """Label sequences [batch, beams, time], and the rest as [batch, beams, 1].

    A sequence has one log-probability for the alignments that end in a blank, and one for the rest.
    """

    paths: Array
    lengths: Array
    after_blank: Array
    after_label: Array

    def total(self) -> Array:
        return _core.logaddexp(self.after_blank, self.after_label)


def _parenthood(beams: _Beams) -> Array:
    """Whether beam j is beam i and one more label, as [batch, i, j]."""
    places = _core.arange(beams.paths.shape[-1], DType.int32)
    shortened = _core.where(places == beams.lengths - 1, _NO_LABEL, beams.paths)
    same = ws.all(beams.paths[:, :, None] == shortened[:, None], axis=-1)
    return same & ((beams.lengths > 0) & (beams.total() > -math.inf)).mT


def _advance(beams: _Beams, frame: Array, blank: int) -> _Beams:
    """Each beam stays, in the blank's column, or grows by a label. The likeliest are kept."""
    batch, width, time = beams.paths.shape
    classes = _core.arange(frame.shape[-1], DType.int32)
    last = _core.take_along_axis(beams.paths, _core.maximum(beams.lengths - 1, 0), -1)
    repeats = classes == last
    grown = frame + _core.where(repeats, beams.after_blank, beams.total())

    # Growth into a sequence that is already a beam is credited to that beam.
    is_parent = _parenthood(beams)
    to_child = _core.take_along_axis(grown, _core.maximum(last, 0).mT, -1)
    inherited = _core.logsumexp(_core.where(is_parent, to_child, -math.inf), [1], True).mT
    is_credited = widened(is_parent) @ widened(repeats) > 0
    repeated = beams.after_label + _core.where(repeats, frame, -math.inf).max(-1, keepdims=True)

    stays = classes == blank
    after_blank = _core.where(stays, beams.total() + frame, -math.inf)
    after_label = _core.where(
        stays, _core.logaddexp(repeated, inherited), _core.where(is_credited, -math.inf, grown)
    )
    candidates = _core.logaddexp(after_blank, after_label).reshape(batch, -1, 1)
    best = tensor(_core.topk(candidates, width, 1, True)[1], DType.int32)
    parent, label = best // classes.size, best % classes.size
    paths, lengths = (_core.take_along_axis(x, parent, 1) for x in (beams.paths, beams.lengths))
    grows = label != blank
    return _Beams(
        _core.where(grows & (_core.arange(time, DType.int32) == lengths), label, paths),
        lengths + tensor(grows, DType.int32),
        _core.take_along_axis(after_blank.reshape(batch, -1, 1), best, 1),
        _core.take_along_axis(after_label.reshape(batch, -1, 1), best, 1),
    )


def _search_beams(
    scores: Array, running: Array, width: int, top_paths: int, blank: int
) -> tuple[Array, Array]:
    if not 1 <= top_paths <= width:
        raise UsageError(
            f"ctc_decode: `top_paths` must be from 1 to `beam_width`, which is {width}"
        )
    batch, time, _ = scores.shape
    impossible = _core.full([batch, width, 1], -math.inf, scores.dtype)
    is_first = _core.arange(width, DType.int32).reshape(width, 1) == 0
    start = _Beams(
        _core.full([batch, width, time], _NO_LABEL, DType.int32),
        _core.full([batch, width, 1], 0, DType.int32),
        _core.where(is_first, 0, impossible),
        impossible,
    )

    def turn(beams: _Beams, row: tuple[Array, Array]) -> tuple[_Beams, None]:
        frame, is_running = row
        parts = zip(_advance(beams, frame[:, None], blank), beams, strict=True)
        return _Beams(*(_core.where(is_running[:, None, None], *pair) for pair in parts)), None

    frames = _core.permute_dims(_core.log_softmax(scores, -1), [1, 0, 2])
    beams, _ = ws.scan(turn, start, (frames, running.mT))
    return _core.permute_dims(beams.paths[:, :top_paths], [1, 0, 2]), beams.total()[
        :, :top_paths, 0
    ]


def ctc_decode(
    inputs: Data,
    sequence_lengths: Data,
    strategy: str = "greedy",
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
    mask_index: int | None = 0,
) -> tuple[Array, Array]:
    scores = _core.stop_gradient(widened(inputs))
    _, time, classes = scores.shape
    blank = classes - 1 if mask_index is None else mask_index % classes
    running = _core.arange(time, DType.int32) < tensor(sequence_lengths, DType.int32).reshape(-1, 1)
    if strategy == "greedy":
        return _decode_greedily(scores, running, merge_repeated, blank)
    if strategy == "beam_search":
        return _search_beams(scores, running, beam_width, top_paths, blank)
    raise UsageError(f"Invalid strategy {strategy}; there are 'greedy' and 'beam_search'")
