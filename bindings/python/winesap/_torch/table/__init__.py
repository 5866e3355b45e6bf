"""ATen's ops in terms of Winesap's, a file to a family. Both routes use this one table."""

from winesap._torch.table import (  # noqa: F401
    activations,
    attention,
    bags,
    creation,
    distances,
    elementwise,
    indexing,
    linalg,
    losses,
    norms,
    optimizers,
    ordering,
    products,
    random,
    recurrent,
    reductions,
    spatial,
    views,
)
from winesap._torch.table.registry import TABLE, Entry, Unsupported

__all__ = ["TABLE", "Entry", "Unsupported"]
