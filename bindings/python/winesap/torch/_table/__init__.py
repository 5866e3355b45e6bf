"""ATen's ops in terms of Winesap's, a file to a family. Both routes use this one table."""

from winesap.torch._table import (  # noqa: F401
    activations,
    attention,
    bags,
    creation,
    distances,
    elementwise,
    indexing,
    linalg,
    losses,
    matmul,
    norms,
    optimizers,
    ordering,
    random,
    recurrent,
    reductions,
    spatial,
    transformer,
    views,
    vision,
)
from winesap.torch._table.registry import TABLE, Entry, Unsupported

__all__ = ["TABLE", "Entry", "Unsupported"]
