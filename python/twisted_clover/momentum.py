"""Momenta and forces."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arguments import checked
from ._arrays import COMPLEX, REAL, Array, ArrayLibrary, Shape
from ._backend import Wrapper, native, unwrap
from ._field import Field
from ._ranks import on_all_ranks
from .lattice import Lattice


@on_all_ranks
@checked
class Momentum(Field):
    """A traceless anti-Hermitian matrix on each link: the momenta P of an HMC, or a force F.

    The energy is -sum tr P^2 / 2 + S, with dU/dt = P U and dP/dt = -F. In the format "matrix",
    `values` is complex and has the shape of links. In "milc", "tmlqcd-momentum", "tmlqcd-force",
    "openqcd-momentum" and "openqcd-force" it is real, with one axis in place of the 3 x 3.
    """

    _native: native.Momentum

    def __init__(self, values: Array, lattice: Lattice, format: str = "matrix") -> None:
        self._lattice = lattice
        self._native = native.Momentum(unwrap("lattice", lattice, native.Lattice))
        shape, dtypes = self._layout(format)
        self._native.overwrite(format, lattice._borrow("values", values, dtypes, shape))

    @classmethod
    def zeros(cls, lattice: Lattice) -> Momentum:
        """A field of zeros."""
        return cls._wrap(lattice, native.Momentum(unwrap("lattice", lattice, native.Lattice)))

    def set_gaussian(self, seed: int, draw: int = 0) -> None:
        """Draws momenta with the weight exp(-kinetic_energy). Give each trajectory its own draw."""
        self._native.set_gaussian(seed, draw)

    @property
    def shape(self) -> Shape:
        return self._lattice.link_shape()

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.complex128)

    def to_array(self, like: Array | None = None, format: str = "matrix") -> Any:
        """Its values in an array of NumPy, or of the library and on the device of `like`."""
        shape, dtypes = self._layout(format)
        return self._export(ArrayLibrary(like), shape, dtypes[0], format=format)

    def kinetic_energy(self) -> float:
        """-sum tr P^2 / 2."""
        return self._native.kinetic_energy()

    def scale(self, alpha: float) -> None:
        """self = alpha self. With -1 it reverses a trajectory."""
        self._native.scale(alpha)

    def axpy(self, alpha: float, x: Momentum) -> None:
        """self = alpha x + self."""
        self._native.axpy(alpha, unwrap("x", x, native.Momentum))

    def add_gauge_force(
        self, weight: float, links: Wrapper[native.EvolvingGauge], *, beta: float, c1: float = 0.0
    ) -> None:
        """Adds `weight` times the gauge force on an `EvolvingGauge`. A step h has the weight -h."""
        self._native.add_gauge_force(weight, unwrap("links", links, native.EvolvingGauge), beta, c1)

    def add_fermion_force(self, weight: float, force: Wrapper[native.FermionForce]) -> None:
        """Adds `weight` times the sum of the terms in a `FermionForce`, which is then empty."""
        self._native.add_fermion_force(weight, unwrap("force", force, native.FermionForce))

    def _duplicate(self) -> Momentum:
        copy = Momentum.zeros(self._lattice)
        copy.axpy(1.0, self)
        return copy

    def _layout(self, format: str) -> tuple[Shape, tuple[str, str]]:
        reals = native.reals_per_link(format)
        return (self.shape, COMPLEX) if reals == 18 else ((*self.shape[:-2], reals), REAL)
