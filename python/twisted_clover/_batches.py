"""The axes of a batch, which the extension module knows only as a number of sources."""

from __future__ import annotations

import math
import operator
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ._arguments import wrong_type
from ._arrays import Shape

Index = int | slice | tuple[int | slice, ...]


def check_batch(name: str, found: Shape, needed: Shape) -> None:
    """Both must list the sources in one order: (6,) and (3, 2) do, but (2, 3) and (3, 2) do not."""
    ours, theirs = ({1, *accumulate(axes, operator.mul)} for axes in (needed, found))
    if math.prod(found) != math.prod(needed) or not (ours <= theirs or theirs <= ours):
        raise ValueError(f"{name} has the batch {found}, where {needed} is needed")


def doublets_in(name: str, batch: Shape) -> Shape:
    """The axes that run over doublets, unless the flavours may be anywhere but in the last one."""
    *outer, last = [length for length in batch if length > 1] or [1]
    if last % 2 or (last > 2 and 2 in outer):
        raise ValueError(
            f"{name} has the batch {batch}, but a doublet's up and down flavour must be "
            "neighbours: give them the last axis of the batch, of length 2"
        )
    return (*outer, last // 2)


def sources_at(batch: Shape, index: Index) -> NDArray[np.intp]:
    """The numbers of the sources that an index selects, in the shape of the selection."""
    parts = index if isinstance(index, tuple) else (index,)
    if len(parts) > len(batch):
        raise IndexError(f"an index is for the batch {batch} alone: numpy.asarray gives the values")
    for part in parts:
        if not isinstance(part, slice) and not hasattr(part, "__index__"):
            raise wrong_type("an index", "an integer or a slice", part)
    parts = tuple(it if isinstance(it, slice) else operator.index(it) for it in parts)
    sources = np.asarray(np.arange(math.prod(batch)).reshape(batch)[parts])
    if sources.size == 0:
        raise IndexError(f"the index {index} selects nothing of the batch {batch}")
    return sources
