"""Clover terms and their site operators."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arguments import checked
from ._arrays import REAL, Array, ArrayLibrary, Shape, Spinors, dtype_for
from ._backend import native, unwrap
from ._field import Field
from ._objects import Immutable
from ._ranks import on_all_ranks, without_messages
from ._staging import Staging
from .gauge import Gauge
from .lattice import Lattice


def _shapes(lattice: Lattice) -> list[Shape]:
    """The shape of a clover array, or those of Grid's two."""
    return [(*lattice.site_shape(), reals) for reals in lattice.convention._native.clover_reals()]


@on_all_ranks
@checked
class Clover(Field, Immutable):
    """The Hermitian clover matrix C of each site, identity included, from links.

    Its `precision` is by default theirs, or any of a `Spinor`. Its array is real, with the packing
    of the lattice's convention in the last axis. Its site operators have a = 2 kappa mu.
    """

    _native: native.Clover

    def __init__(
        self, gauge: Gauge, *, kappa: float, csw: float, precision: str | None = None
    ) -> None:
        links = unwrap("gauge", gauge, native.Gauge)
        self._lattice = gauge.lattice
        self._native = native.Clover(links, precision or gauge.precision, kappa, csw)

    @classmethod
    def from_packed(
        cls,
        packed: Array | tuple[Array, Array],
        lattice: Lattice,
        *,
        kappa: float,
        precision: str = "f64",
    ) -> Clover:
        """Any Hermitian blocks. Grid's are a pair of float64 arrays on the host."""
        settings = (unwrap("lattice", lattice, native.Lattice), precision, kappa)
        shapes = _shapes(lattice)
        if len(shapes) == 1:
            tensor = lattice._borrow("packed", packed, REAL, shapes[0])
            return cls._wrap(lattice, native.Clover.from_packed(*settings, tensor))
        if not isinstance(packed, tuple) or len(packed) != 2:
            raise TypeError(
                f"in Grid's convention, packed is a pair of arrays, of the shapes {shapes}"
            )
        diagonal = lattice._borrow("the diagonal", packed[0], ("float64",), shapes[0])
        triangle = lattice._borrow("the triangle", packed[1], ("float64",), shapes[1])
        return cls._wrap(lattice, native.Clover.from_split(*settings, diagonal, triangle))

    def to_split(self) -> tuple[Any, Any]:
        """Grid's two arrays, of NumPy."""
        shapes = _shapes(self._lattice)
        if len(shapes) != 2:
            raise ValueError("only Grid's convention has two arrays: use to_array")
        with self._lattice._on_all_ranks():
            diagonal, triangle = (ArrayLibrary().empty(self.device, it, "float64") for it in shapes)
        self._native.export_split(diagonal[1], triangle[1])
        return diagonal[0], triangle[0]

    @property
    def shape(self) -> Shape:
        return _shapes(self._lattice)[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(dtype_for(self.precision, REAL))

    @property
    def precision(self) -> str:
        """How it is stored."""
        return self._native.precision()

    def twist(self, mu: float) -> SiteOperator:
        """T = C + i a gamma5."""
        return self._operator("twist", mu)

    def twist_inverse(self, mu: float) -> SiteOperator:
        """The inverse of T, solved at each site as it is applied."""
        return self._operator("twist-inverse", mu)

    def stored_inverse(self, mu: float) -> SiteOperator:
        """The inverse of T, through a stored inverse of C^2 + a^2."""
        return self._operator("stored-inverse", mu)

    def twist_product(self, mu: float) -> SiteOperator:
        """(1 + i a gamma5) C."""
        return self._operator("twist-product", mu)

    def log_det(self, mu: float, sites: str = "all") -> float:
        """The sum of ln det(C^2 + a^2) over these sites, which counts two flavours."""
        return self._native.log_det(mu, sites)

    def _operator(self, name: str, mu: float) -> SiteOperator:
        operator = self._native.site_operator(name, mu)
        return SiteOperator(operator, Staging(self._lattice, self.precision))


@on_all_ranks
@checked
class SiteOperator(Immutable):
    """An operator that acts on each site alone, from the methods of a `Clover`."""

    @without_messages
    def __init__(self, operator: native.SiteOperator, staging: Staging) -> None:
        self._native = operator
        self._staging = staging
        self._lattice = staging.lattice

    @without_messages
    def adjoint(self) -> SiteOperator:
        """The adjoint, which is the same operator at -mu."""
        return SiteOperator(self._native.adjoint(), self._staging)

    def apply(
        self, psi: Spinors, *, sites: str | None = None, out: Spinors | None = None
    ) -> Spinors:
        """The operator times `psi`, as in `Dirac.apply`. Here `out` may be `psi` itself."""
        with self._staging.call() as call:
            field = call.input("psi", psi, sites)
            image = call.output(psi, out, field.batch, field.sites)
            self._native.apply(field._native, image._native)
            return call.result(psi, out, image)
