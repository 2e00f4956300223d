"""Everything that differs between lattice codes, and the gamma matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import checked, integer, reals, wrong_type
from ._backend import native
from ._objects import Immutable

GAMMA_NAMES: tuple[str, ...] = tuple(native.gamma_names())
"""The sixteen gamma matrices: "1", or the factors from the left, such as "xy" or "t5"."""


@checked
def gamma(name: str, basis: str = "degrand-rossi") -> NDArray[np.complex128]:
    """The 4 x 4 matrix of one of `GAMMA_NAMES`."""
    return np.array(native.gamma_matrix(name, basis))


@checked
def kappa_from_mass(mass: float) -> float:
    """The hopping parameter for a bare mass: 1 / (8 + 2 mass)."""
    return native.kappa_from_mass(mass)


@checked
@dataclass(frozen=True)
class Boundary:
    """A boundary condition of the quarks, with angles for x, y, z, t in units of pi.

    It is the whole condition, and its angles take the place of the antiperiodic sign. So
    `Boundary(theta=(0.5, 0, 0, 0))` is periodic in time: add `last_slice=(0, 0, 0, 1)` to keep the
    sign, or give a theta of 1 in time, as tmLQCD does.

    The names "periodic", "antiperiodic" and "open" serve wherever a boundary is asked for.
    """

    theta: Sequence[float] = (0.0, 0.0, 0.0, 0.0)
    """Spread evenly over the hops: exp(i pi theta / L) on each."""
    last_slice: Sequence[float] = (0.0, 0.0, 0.0, 0.0)
    """All on the hop that leaves the last slice."""
    cf: float | None = None
    """If it is given, time is open, with this improvement coefficient."""

    def __post_init__(self) -> None:
        for name in ("theta", "last_slice"):
            angles = reals(name, getattr(self, name))
            if angles.shape != (4,):
                raise ValueError(f"{name} must be four angles, for x, y, z and t")
            object.__setattr__(self, name, tuple(angles.tolist()))


_BOUNDARIES = {
    "periodic": Boundary(),
    "antiperiodic": Boundary(last_slice=(0, 0, 0, 1)),
    "open": Boundary(cf=1.0),
}


def as_boundary(boundary: Boundary | str) -> Boundary:
    if isinstance(boundary, Boundary):
        return boundary
    if not isinstance(boundary, str):
        raise wrong_type("the boundary", "a Boundary or its name", boundary)
    if boundary not in _BOUNDARIES:
        raise ValueError(f"the boundary {boundary!r} is not a Boundary or in {list(_BOUNDARIES)}")
    return _BOUNDARIES[boundary]


@checked
class Convention(Immutable):
    """The order of arrays, the gamma basis, the normalisation and the boundary of a code.

    `preset` is "default", which is that of .npy files, or "quda", "chroma", "tmlqcd", "grid" or
    "openqcd", which needs its table `ipt`. Such a name serves wherever a convention is asked for.
    The other arguments replace the preset's choice:

    - `basis`: "degrand-rossi", "tmlqcd" or "ukqcd"
    - `normalisation`: "kappa", "kappa-with-scaled-mu" or "mass"
    - `boundary`: the one that a new `Dirac` starts with
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        basis: str | None = None,
        normalisation: str | None = None,
        boundary: Boundary | str | None = None,
        ipt: ArrayLike | None = None,
    ) -> None:
        chosen = None if boundary is None else as_boundary(boundary)
        table = None if ipt is None else [integer("ipt", it) for it in np.ravel(ipt).tolist()]
        self._native = native.Convention(preset, basis, normalisation, chosen, table)
        self._preset = preset

    @property
    def basis(self) -> str:
        """The gamma basis of spinors."""
        return self._native.basis()

    @property
    def normalisation(self) -> str:
        """The factor of the operator, and the units of mu."""
        return self._native.normalisation()

    @property
    def boundary(self) -> Boundary:
        """The boundary that a new `Dirac` starts with."""
        return Boundary(**self._native.boundary())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Convention) and self._native == other._native

    def __repr__(self) -> str:
        choices = f"basis={self.basis!r}, normalisation={self.normalisation!r}"
        return f"Convention({self._preset!r}, {choices}, boundary={self.boundary})"


def as_convention(convention: Convention | str | None) -> Convention:
    if isinstance(convention, Convention):
        return convention
    if not isinstance(convention, str | None):
        raise wrong_type("the convention", "a Convention or its name", convention)
    return Convention("default" if convention is None else convention)
