"""The parts of an HMC that stay on the device from step to step."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import checked
from ._arrays import Array
from ._backend import native, unwrap
from ._objects import Handle, Sealed
from ._ranks import on_all_ranks, without_messages
from .dirac import Dirac
from .gauge import Gauge
from .lattice import Lattice
from .momentum import Momentum


@on_all_ranks
@checked
class EvolvingGauge(Handle):
    """SU(3) links that change in place, from a copy of `gauge`, reunitarised if it needs to be."""

    def __init__(self, gauge: Gauge) -> None:
        self._native = native.EvolvingGauge(unwrap("gauge", gauge, native.Gauge, "f64"))
        self._lattice = gauge.lattice

    @property
    def gauge(self) -> Gauge:
        """The links as they are now, without a copy. Assign an earlier one after a rejection."""
        return Gauge._wrap(self._lattice, self._native.gauge())

    @gauge.setter
    def gauge(self, gauge: Gauge) -> None:
        self._native.set_gauge(unwrap("gauge", gauge, native.Gauge, "f64"))

    def update(self, step: float, momentum: Momentum) -> None:
        """U = exp(step P) U."""
        self._native.update(step, unwrap("momentum", momentum, native.Momentum))

    def reunitarise(self) -> None:
        """Puts every link in SU(3) to rounding, as each update does."""
        self._native.reunitarise()

    def action(self, beta: float, c1: float = 0.0) -> float:
        """The gauge action, whose rectangles have the weight c1."""
        return self._native.action(beta, c1)

    def _duplicate(self) -> EvolvingGauge:
        return EvolvingGauge(self.gauge)


@on_all_ranks
@checked
class FermionForce(Handle):
    """A sum of fermion forces on one set of links, for `Momentum.add_fermion_force`.

    `add_fermion_force` goes over the links once for all terms. Spinors and weights are as in
    `Dirac.force`.
    """

    def __init__(self, lattice: Lattice) -> None:
        self._native = native.FermionForce(unwrap("lattice", lattice, native.Lattice))
        self._lattice = lattice

    def add_bilinear(
        self,
        dirac: Dirac,
        y: Array,
        x: Array,
        weights: ArrayLike = 1.0,
        *,
        sites: str | None = None,
    ) -> None:
        """Adds the force of sum w Re <y, M x>, or on one parity of sum w Re <y, S x>."""
        unwrap("dirac", dirac, native.Dirac, "f64")
        dirac._add_bilinear(self._native, y, x, weights, sites)

    def add_norm(
        self,
        dirac: Dirac,
        x: Array,
        weights: ArrayLike = 1.0,
        *,
        rho: float = 0.0,
        sites: str | None = None,
    ) -> None:
        """Adds the force of sum w |S x|^2, on one parity."""
        operator = unwrap("dirac", dirac, native.Dirac, "f64")
        with dirac._staging.call() as call:
            field = dirac._input(call, "x", x, sites)
            self._native.add_norm(operator, rho, dirac._weights(weights, field), field._native)

    def add_log_det(self, dirac: Dirac, weight: float = 1.0, *, sites: str = "all") -> None:
        """Adds the force of `weight` times `Dirac.log_det`."""
        self._native.add_log_det(unwrap("dirac", dirac, native.Dirac, "f64"), weight, sites)

    @without_messages
    def clear(self) -> None:
        """Drops the terms so far."""
        self._native.clear()


@checked
class Zolotarev(Sealed):
    """The best approximation of this degree to x^(-1/2), from `lowest` to `highest`.

    It is `normalisation` times R(x) = prod (x + zeros) / (x + shifts), which is also
    1 + sum residues / (x + shifts), and its largest relative error is `error`. The t of
    phi = eta + sum t (i Q + sqrt(z)) (Q^2 + z)^-1 eta, over the zeros z, are `heatbath_residues`.
    """

    normalisation: float
    error: float
    zeros: NDArray[np.float64]
    shifts: NDArray[np.float64]
    residues: NDArray[np.float64]
    heatbath_residues: NDArray[np.float64]

    def __init__(self, degree: int, lowest: float, highest: float) -> None:
        for name, value in native.zolotarev(degree, lowest, highest).items():
            setattr(self, name, np.array(value) if isinstance(value, list) else value)
