"""A compiled graph on the device. It goes on the tape as one op, so the forward graph, the
backward graph and the optimizer become one program.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from winesap._core import DType
from winesap.torch._compile.segments import Segment
from winesap.torch._device.dispatch import kernel_for
from winesap.torch._device.operations import Operation


class _Graph(Operation):
    def __init__(self, segment: Segment) -> None:
        self.op, self.segment, self.fixed = "a compiled graph", segment, ()
        self.returns_first = self.in_place = False
        self.takes_data, self.draws = segment.takes_data, segment.draws
        self.writes, self.weight = (), len(segment.nodes)

    def compute(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Sequence[Any]]:
        return self.segment.compute(args), ()

    def predict(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return self.segment.models()

    def keeps_float32(self, made: Sequence[DType]) -> bool:
        """The segment has asked that of the very ops that take its floats."""
        return True


def runner(segment: Segment) -> Callable[..., Any]:
    return kernel_for(_Graph(segment), segment.takes_data)
