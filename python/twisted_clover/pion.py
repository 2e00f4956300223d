"""The charged pion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import checked, reals, wrong_type
from ._backend import native, unwrap
from ._options import SolveOptions
from ._ranks import on_all_ranks
from .dirac import Dirac
from .gauge import Gauge
from .lattice import four_numbers
from .spinor import Spinor


@checked
@dataclass(frozen=True)
class PionSmearing:
    """Gaussian smearing of a pion's source and sink, as by `Gauge.smear`.

    The effective mass holds with any. The PCAC mass needs a sink that is not smeared, and the decay
    constant no smearing at all: otherwise they are NaN.
    """

    links: Gauge
    """The links to smear on, such as `gauge.ape(0.5, 20)`."""
    alpha: float = 4.0
    source_steps: int = 50
    sink_steps: int | None = None
    """By default as many as at the source."""

    def _to_native(self) -> native.PionSmearing:
        links = unwrap("links", self.links, native.Gauge, "f64")
        sink_steps = self.source_steps if self.sink_steps is None else self.sink_steps
        return native.PionSmearing(links, self.alpha, self.source_steps, sink_steps)


@on_all_ranks
@checked
@dataclass(frozen=True, eq=False)
class Pion:
    """The correlators of the charged pion, for each time slice from 0 and one site of the source.

    They are those of x = M^-1 b in kappa normalisation, whatever the lattice's is. What follows
    from them is an array over time slices too, with NaN where there is no value.
    """

    correlator: NDArray[np.float64]
    """C(t) = sum x^H x."""
    axial_correlator: NDArray[np.float64]
    """A(t) = sum x^H gamma_t x."""
    source_time: int
    kappa: float
    mu: float
    is_open: bool = False
    """Whether time has open boundaries."""
    smearing_steps: tuple[int, int] = (0, 0)
    """The Gaussian steps at the source and at the sink."""

    def __post_init__(self) -> None:
        for name in ("correlator", "axial_correlator"):
            object.__setattr__(self, name, reals(name, getattr(self, name)))
        if self.correlator.ndim != 1 or self.axial_correlator.shape != self.correlator.shape:
            raise ValueError("correlator and axial_correlator must both have the shape (T,)")

    @classmethod
    def measure(
        cls,
        dirac: Dirac,
        source: Sequence[int] | None = None,
        *,
        wall: int | None = None,
        seed: int = 1,
        draw: int = 0,
        smearing: PionSmearing | None = None,
        batch: int | None = None,
        **options: Any,
    ) -> Pion:
        """From twelve point sources at the site `source`, or four of noise on the slice `wall`.

        The default is the point (0, 0, 0, 0), or (0, 0, 0, 1) if time is open. Give each gauge
        field a `draw` of its own. `batch` and `options` are those of `Dirac.solve`, and
        `dirac.report` then covers all sources.

        Only a batch is in memory at a time, and the `solution` of a `NotConvergedError` is a
        `Pion`. With `guess` or `out`, which hold all sources and take no `smearing`, it is their
        `Spinor`.
        """
        operator = unwrap("dirac", dirac, native.Dirac, "f64")
        if wall is None:
            site = (0, 0, 0, int(dirac.boundary.cf is not None)) if source is None else source
            sources = native.PionSource.point(four_numbers("source", site))
        elif source is None:
            sources = native.PionSource.wall(wall, seed, draw)
        else:
            raise TypeError("give either a source or a wall")

        if not isinstance(smearing, PionSmearing | None):
            raise wrong_type("smearing", "a PionSmearing", smearing)

        options["batch"] = batch and min(batch, sources.count())
        if others := options.keys() - {field.name for field in fields(SolveOptions)}:
            if smearing is not None:
                raise TypeError(f"a smeared pion takes no {min(others)}")
            x = dirac.solve(Spinor._of_pion(dirac.lattice, sources), **options)
            return cls(**sources.contract(operator, x._native))
        settings = SolveOptions(**options)
        with dirac._solving(settings):
            ends = None if smearing is None else smearing._to_native()
            correlators, outcome = sources.measure(operator, ends, settings)
        pion = cls(**correlators)
        dirac._keep_report(outcome, pion)
        return pion

    @staticmethod
    def mean(pions: Iterable[Pion]) -> Pion:
        """The mean of an ensemble, with each source moved to the slice 0 unless time is open."""
        members = list(pions) if isinstance(pions, Iterable) else None
        if members is None or not all(isinstance(it, Pion) for it in members):
            raise TypeError("pions must be a list or a generator in which each is a Pion")
        if not members:
            raise ValueError("there are no pions")
        first = members[0]
        if len({pion._kind() for pion in members}) > 1:
            raise ValueError(
                "the pions differ in kappa, mu, T, smearing or their distance from an open end"
            )
        time = first.source_time if first.is_open else 0

        def mean_of(name: str) -> Any:
            moved = [np.roll(getattr(it, name), time - it.source_time) for it in members]
            return np.mean(moved, axis=0)

        return replace(
            first,
            correlator=mean_of("correlator"),
            axial_correlator=mean_of("axial_correlator"),
            source_time=time,
        )

    def _kind(self) -> tuple[object, ...]:
        distance = self.source_time if self.is_open else None
        return self.kappa, self.mu, self.correlator.size, self.smearing_steps, distance

    def effective_mass(self) -> NDArray[np.float64]:
        """The mass of the cosh through C(t) and C(t + 1), or if time is open of the exponential."""
        return np.array(native.effective_mass(self), np.float64)

    def pcac_mass(self, ca: float = 0.0) -> NDArray[np.float64]:
        """(A(t - 1) - A(t + 1)) / (4 C(t)), improved with the coefficient `ca`."""
        return np.array(native.pcac_mass(self, ca), np.float64)

    def decay_constant(self) -> NDArray[np.float64]:
        """2 |mu| <0|P|pi> / (m sinh m), which at maximal twist is the f_pi of about 130 MeV."""
        return np.array(native.decay_constant(self), np.float64)
