"""Mesons, and the spin bilinears beneath them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import checked, integers, reals
from ._arrays import Array, check_is_array, gpu_of
from ._backend import native, unwrap
from ._ranks import on_all_ranks
from .lattice import Lattice
from .spinor import Spinor


@on_all_ranks
@checked
def meson(
    quark: Array,
    other: Array,
    sink: str = "5",
    source: str = "5",
    momenta: ArrayLike = ((0, 0, 0),),
    origin: Sequence[int] = (0, 0, 0),
    *,
    lattice: Lattice | None = None,
) -> NDArray[np.complex128]:
    """tr(sink quark source g5 other^H g5), summed with exp(-i p (x - origin)), as [momentum, t].

    Both are batches of twelve solutions, in the order 3 spin + colour of their sources. `sink` and
    `source` are among `GAMMA_NAMES`, and each momentum is (x, y, z) in units of 2 pi / L. The
    antiquark has the opposite mu of `other`, so `meson(up, up)` is the charged pion.

    Two arrays are taken in the default convention, unless their `lattice` is given.
    """
    first, second = _fields({"quark": quark, "other": other}, lattice)
    first._check_is("quark", batch=(4, 3))
    second._check_is("other", batch=(4, 3))
    return np.array(
        native.meson(first._native, second._native, sink, source, _momenta(momenta), _site(origin))
    )


@on_all_ranks
@checked
def bilinears(
    left: Array,
    right: Array,
    pairs: Sequence[Sequence[int]] | None = None,
    momenta: ArrayLike = ((0, 0, 0),),
    origin: Sequence[int] = (0, 0, 0),
    *,
    lattice: Lattice | None = None,
) -> NDArray[np.complex128]:
    """The colour sums of conj(left[i][r]) right[j][s], as [pair, momentum, t, r, s].

    Each pair is (i, j), counted through the batches; by default each source goes with its like.
    The sum of gamma[r, s] times these is that of left^H gamma right. The rest is as for `meson`.
    """
    first, second = _fields({"left": left, "right": right}, lattice)
    if pairs is None:
        second._check_is("right", batch=first.batch)
        pairs = [(source, source) for source in range(math.prod(first.batch))]
    listed, vectors = [integers("pairs", pair) for pair in pairs], _momenta(momenta)
    if any(len(pair) != 2 for pair in listed):
        raise ValueError(f"pairs must be a list of (i, j), not {pairs!r}")
    sums = native.bilinears(first._native, second._native, listed, vectors, _site(origin))
    shape = (len(listed), len(vectors), first.lattice.extents[3], 4, 4)
    return np.array(sums, np.complex128).reshape(shape)


def _fields(arguments: dict[str, Array], lattice: Lattice | None) -> list[Spinor]:
    """Arrays go to the lattice that is given, or to that of a field among them."""
    if lattice is None:
        known = [it.lattice for it in arguments.values() if isinstance(it, Spinor)]
        lattice = known[0] if known else _lattice_of(*next(iter(arguments.items())))
    unwrap("lattice", lattice, native.Lattice)
    fields: dict[int, Spinor] = {}
    for name, values in arguments.items():
        if isinstance(values, Spinor):
            values._check_is(name, sites="all", precision="f64")
            fields[id(values)] = values
        elif id(values) not in fields:
            check_is_array(name, values)
            fields[id(values)] = Spinor(values, lattice)
    return [fields[id(values)] for values in arguments.values()]


def _lattice_of(name: str, values: Array) -> Lattice:
    check_is_array(name, values)
    shape = tuple(getattr(values, "shape", ()))
    if len(shape) < 6:
        raise ValueError(f"{name} has the shape {shape}, where (..., T, Z, Y, X, 4, 3) is needed")
    return Lattice(shape[-6:-2][::-1], gpu_of(values))


def _momenta(momenta: ArrayLike) -> list[list[float]]:
    vectors = reals("momenta", momenta)
    if vectors.ndim != 2 or vectors.shape[1] != 3:
        raise ValueError(f"momenta must be a list of (x, y, z), not {momenta!r}")
    return [list(vector) for vector in vectors]


def _site(origin: Sequence[int]) -> list[int]:
    coordinates = integers("origin", origin)
    if len(coordinates) != 3:
        raise ValueError(f"origin must be three integers (x, y, z), not {origin!r}")
    return coordinates
