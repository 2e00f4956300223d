"""Gauge fields, and the heatbath that makes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import checked, integer, reals, wrong_type
from ._arrays import (
    COMPLEX,
    Array,
    ArrayLibrary,
    Shape,
    Spinors,
    check_is_array,
    dtype_for,
    gpu_of,
)
from ._backend import native, unwrap
from ._field import Field
from ._files import FilePath, format_named, warn
from ._objects import Handle, Immutable
from ._ranks import on_all_ranks
from ._staging import Staging
from .convention import Convention, as_convention
from .device import Device
from .flow import FlowHistory
from .lattice import Four, Lattice, as_lattice, extents_of_links, four_numbers
from .momentum import Momentum


@checked
def read_extents(path: FilePath) -> Four:
    """The (X, Y, Z, T) of a file of links, from its header."""
    return four_numbers("the extents", native.GaugeFile(path, None, False).extents())


def _own_device(links: Array) -> Device | str | None:
    """An array of the host has none."""
    return links.device if isinstance(links, Field) else gpu_of(links)


@on_all_ranks
@checked
class Gauge(Field, Immutable):
    """A 3 x 3 matrix on each link, which never changes.

    `links` is complex, by default of the shape (T, Z, Y, X, 4, 3, 3) with the directions x, y, z,
    t. It goes to a `lattice` that is given, or to `device`: by default its own GPU, and from the
    host the default `Device`. The `precision` is "f64", which solves and forces need, "f32" or
    "fixed16". Links that are evidently in another order of axes or directions, or transposed, are
    refused.
    """

    _native: native.Gauge
    _library = ArrayLibrary()

    def __init__(
        self,
        links: Array,
        device: Device | str | None = None,
        *,
        convention: Convention | str | None = None,
        lattice: Lattice | None = None,
        precision: str = "f64",
    ) -> None:
        if lattice is None:
            check_is_array("links", links)
            extents = extents_of_links(
                tuple(getattr(links, "shape", ())), as_convention(convention)
            )
            device = _own_device(links) if device is None else device
            self._lattice = as_lattice(extents, device, convention)
        else:
            unwrap("lattice", lattice, native.Lattice)
            self._lattice = as_lattice(lattice, device, convention)
        tensor = self._lattice._borrow("links", links, COMPLEX, self._lattice.link_shape())
        self._native = native.Gauge(self._lattice._native, precision, tensor)
        self._library = ArrayLibrary(None if isinstance(links, Field) else links)

    @classmethod
    def read(
        cls,
        path: FilePath,
        device: Device | str | None = None,
        *,
        convention: Convention | str | None = None,
        lattice: Lattice | None = None,
        precision: str = "f64",
        ignore_mismatch: bool = False,
    ) -> Gauge:
        """Reads and verifies an ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or .npy file.

        A split lattice, or a file that does not state its extents, needs `lattice`. With
        `ignore_mismatch`, a wrong checksum or plaquette is only a warning.
        """
        if lattice is None:
            file = native.GaugeFile(path, None, ignore_mismatch)
        else:
            unwrap("lattice", lattice, native.Lattice)
            with lattice._on_all_ranks():
                file = native.GaugeFile(path, lattice.extents, ignore_mismatch)
        lattice = as_lattice(lattice or file.extents(), device, convention)
        gauge, messages = file.read(lattice._native, precision)
        warn(messages)
        return cls._wrap(lattice, gauge)

    @classmethod
    def random(
        cls,
        extents: Sequence[int] | Lattice,
        device: Device | str | None = None,
        *,
        seed: int = 1,
        roughness: float = 0.35,
        convention: Convention | str | None = None,
        precision: str = "f64",
    ) -> Gauge:
        """Seeded SU(3) links that are not thermalised. A roughness of 0 gives the unit field."""
        lattice = as_lattice(extents, device, convention)
        return cls._wrap(lattice, native.Gauge.random(lattice._native, precision, seed, roughness))

    @staticmethod
    def heatbath(
        extents: Sequence[int] | Lattice,
        device: Device | str | None = None,
        *,
        beta: float,
        c1: float = 0.0,
        sweeps: int = 300,
        seed: int = 1,
        convention: Convention | str | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Gauge:
        """One quenched field, after so many sweeps of a `Heatbath` from the unit field."""
        chain = Heatbath(as_lattice(extents, device, convention), beta=beta, c1=c1, seed=seed)
        return chain.run(sweeps, progress)

    def write(self, path: FilePath, format: str | None = None, *, precision: str = "f64") -> None:
        """Writes an "ildg", "nersc" or "npy" file: the one that the name ends in, or else ILDG.

        The file takes its name only once it is whole.
        """
        format = format or format_named(path, ("ildg", "nersc", "npy"))
        native.write_gauge(self._native, path, format, precision)

    @property
    def shape(self) -> Shape:
        return self._lattice.link_shape()

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(dtype_for(self.precision))

    @property
    def precision(self) -> str:
        """How it is stored."""
        return self._native.precision()

    @property
    def had_boundary_sign(self) -> bool:
        """Whether the last time links came with an antiperiodic sign, which was taken off."""
        return self._native.had_boundary_sign()

    @property
    def provenance(self) -> dict[str, str]:
        """What the links' file or heatbath says of them, which `write` passes on.

        Links from an array, or that an update has moved, have none.
        """
        return dict(self._native.provenance())

    def convert(self, precision: str) -> Gauge:
        """A copy in another precision."""
        return Gauge._wrap(self._lattice, self._native.convert(precision))

    def plaquette(self) -> float:
        """The mean of Re tr / 3 over all plaquettes."""
        return self._native.plaquette()

    def action(self, beta: float, c1: float = 0.0) -> float:
        """The gauge action, whose rectangles have the weight c1: -0.331 for Iwasaki's."""
        return self._evolving().action(beta, c1)

    def force(self, beta: float, c1: float = 0.0) -> Any:
        """The force F of `action`, with dS/dt = -sum tr(W F) for the links exp(t W) U.

        It is an array like the one that the links came from, or else of NumPy. To keep it on the
        device, use `Momentum.add_gauge_force`.
        """
        force = Momentum.zeros(self._lattice)
        force._native.add_gauge_force(1.0, self._evolving(), beta, c1)
        return force._export(self._library, force.shape, force.dtype.name)

    def ape(
        self, alpha: float, steps: int = 1, *, directions: str = "space", projection: str = "polar"
    ) -> Gauge:
        """The links after steps of U = project(U + alpha staples).

        The `directions` are "space" or "spacetime", and the `projection` onto SU(3) is "polar" or
        "largest-trace".
        """
        links = native.ape(self._in_f64(), alpha, steps, directions, projection)
        return Gauge._wrap(self._lattice, links)

    def stout(self, rho: float, steps: int = 1, *, directions: str = "spacetime") -> Gauge:
        """The links after steps of stout smearing, in "spacetime" or in "space"."""
        links = native.stout(self._in_f64(), rho, steps, directions)
        return Gauge._wrap(self._lattice, links)

    def flow(
        self,
        step: float = 0.02,
        steps: int = 400,
        c1: float = 0.0,
        *,
        progress: Callable[[int], object] | None = None,
    ) -> FlowResult:
        """The gradient flow, measured at t = 0 and after each step of third-order Runge-Kutta.

        c1 is the weight of rectangles: 0 for Wilson's flow, -1/12 for Symanzik's. A step that is
        not stable is refused. `progress` gets the count of steps after each.
        """
        links, rows = native.flow(self._in_f64(), step, steps, c1, progress)
        history = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return FlowResult(gauge=Gauge._wrap(self._lattice, links), **history)

    def smear(
        self,
        psi: Spinors,
        alpha: float,
        steps: int,
        momentum: ArrayLike = (0, 0, 0),
        *,
        slices: range | None = None,
        out: Spinors | None = None,
    ) -> Spinors:
        """psi after Gaussian steps of (psi + alpha (six shifts in space)) / (1 + 6 alpha).

        They favour the `momentum` (x, y, z), in units of 2 pi / L. Only the range of time `slices`
        is smeared; without one, those on which a source is zero are skipped. `out` may be `psi`,
        which Ctrl-C then leaves smeared in part.
        """
        links, vector = self._in_f64(), reals("momentum", momentum)
        if vector.shape != (3,):
            raise ValueError(f"momentum must be three numbers (x, y, z), not {momentum!r}")
        ends = None if slices is None else _ends_of(slices)
        with Staging(self._lattice, "f64").call() as call:
            field = call.input("psi", psi, "all")
            result = call.output(psi, out, field.batch, "all", guess=field)
            native.smear(links, result._native, alpha, steps, list(vector), ends)
            return call.result(psi, out, result)

    def shift(
        self, psi: Spinors, direction: int, sign: SupportsIndex = 1, *, out: Spinors | None = None
    ) -> Spinors:
        """U_m(x) psi(x + m) for the sign 1, or U_m(x - m)^H psi(x - m) for -1.

        The direction m is 0 to 3 for x, y, z, t. No boundary phase is applied.
        """
        if sign not in (1, -1):
            raise ValueError(f"sign is {sign!r}, but must be 1 or -1")
        with Staging(self._lattice, "f64").call() as call:
            field = call.input("psi", psi, "all")
            result = call.output(psi, out, field.batch, "all")
            field = field.copy() if result is field else field
            native.shift(self._in_f64(), direction, int(sign), field._native, result._native)
            return call.result(psi, out, result)

    def _in_f64(self) -> native.Gauge:
        return unwrap("the gauge", self, native.Gauge, "f64")

    def _evolving(self) -> native.EvolvingGauge:
        return native.EvolvingGauge(self._in_f64())


def _ends_of(slices: range) -> tuple[int, int]:
    if not isinstance(slices, range):
        raise wrong_type("slices", "a range", slices)
    if slices.step != 1:
        raise ValueError(f"slices is {slices}, but must be consecutive")
    return integer("the first slice", slices.start), integer("the end of slices", slices.stop)


@dataclass(frozen=True, eq=False, repr=False)
class FlowResult(FlowHistory):
    """The result of `Gauge.flow`: what it has measured, and the links at its end."""

    gauge: Gauge


@on_all_ranks
@checked
class Heatbath(Handle):
    """A chain of quenched fields, from a `Gauge`, or from the unit field on a lattice or extents.

    c1 is the weight of rectangles. The links depend on the start, the action, the seed and the
    count of sweeps alone. Unless it is given `sweeps_done`, a chain goes on from the count in the
    links' provenance. If they carry none, its random numbers depend on the links too.
    """

    def __init__(
        self,
        start: Gauge | Lattice | Sequence[int],
        device: Device | str | None = None,
        *,
        beta: float,
        c1: float = 0.0,
        seed: int = 1,
        sweeps_done: int | None = None,
    ) -> None:
        links = unwrap("start", start, native.Gauge, "f64") if isinstance(start, Gauge) else None
        self._lattice = as_lattice(
            start.lattice if isinstance(start, Gauge) else start, device, None
        )
        self._native = native.Heatbath(self._lattice._native, links, beta, c1, seed, sweeps_done)

    def run(self, sweeps: int, progress: Callable[[int], object] | None = None) -> Gauge:
        """Makes more sweeps, each of one heatbath and four overrelaxations, and gives the links.

        `progress` gets `sweeps_done` after each. If it raises, or on Ctrl-C, the chain stops after
        a whole sweep and can go on from there.
        """
        with self._lattice._on_all_ranks():
            self._native.run(sweeps, progress)
        return Gauge._wrap(self._lattice, self._native.gauge())

    @property
    def sweeps_done(self) -> int:
        """The chain's place in its random stream."""
        return self._native.sweeps_done()

    def plaquette(self) -> float:
        """The plaquette of the links as they are now."""
        return self._native.plaquette()
