"""A compiled graph on the device. It goes on the tape as one op, so the forward graph, the
backward graph and the optimizer become one program.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from winesap.torch._compile.segments import Segment
from winesap.torch._device.dispatch import dispatch
from winesap.torch._device.operations import Operation


class _Graph(Operation):
    def __init__(self, segment: Segment) -> None:
        self.op, self.segment = "a compiled graph", segment
        self.takes_data = self.returns_first = self.in_place = False
        self.draws, self.writes, self.weight = segment.draws, (), len(segment.nodes)

    def compute(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], *, rehearsal: bool = False
    ) -> tuple[Any, Sequence[Any]]:
        return self.segment.compute(args, rehearsal), ()

    def predict(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return self.segment.models()


def runner(segment: Segment) -> Callable[..., Any]:
    return functools.partial(dispatch, _Graph(segment), False)
