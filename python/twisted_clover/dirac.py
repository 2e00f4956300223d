"""The Dirac operator, its solves and its multigrid."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Spinors
from ._backend import native, unwrap
from ._options import Progress, SolveOptions
from ._staging import Staging
from .clover import Clover
from .convention import Boundary, as_boundary
from .gauge import Gauge
from .lattice import Four, Lattice, four_numbers
from .momentum import Momentum
from .reports import SolveReport, Spectrum, not_converged, solve_report
from .spinor import Spinor

_OPPOSITE = {"all": "all", "even": "odd", "odd": "even"}


class Dirac:
    """M = T - kappa H, with T = C + 2 i kappa mu gamma5, in the precision of the links.

    C is built from the links with `csw`. With `epsilon` it is the operator of a doublet, whose T is
    C + 2 i kappa mu gamma5 tau3 - 2 kappa epsilon tau1. The `boundary` is by default that of the
    lattice's convention, but links with open boundaries need it to be named.
    `mu`, `epsilon`, `boundary` and `gauge` can be assigned to.

    Each call takes a `Spinor`, or an array of NumPy, CuPy, PyTorch or JAX in the shape that
    `Spinor` describes, and returns the same kind of thing. An array on one parity needs `sites`.
    `out` takes the result in place of a new array or field.

    It keeps a workspace and any multigrid from call to call, and so serves one thread at a time.
    """

    report: SolveReport | None
    """The report of the last solve."""

    def __init__(
        self,
        gauge: Gauge,
        *,
        kappa: float,
        mu: float = 0.0,
        csw: float = 0.0,
        epsilon: float | None = None,
        boundary: Boundary | str | None = None,
    ) -> None:
        self._hold(gauge, mu, native.Dirac(unwrap("gauge", gauge, native.Gauge), kappa, mu, csw))
        self.epsilon = epsilon
        if boundary is not None:
            self.boundary = boundary
        self._native.check_boundary()

    @classmethod
    def with_clover(cls, gauge: Gauge, clover: Clover, *, mu: float = 0.0) -> Dirac:
        """An operator with a given C, and that field's kappa."""
        fields = unwrap("gauge", gauge, native.Gauge), unwrap("clover", clover, native.Clover)
        self = cls.__new__(cls)
        self._hold(gauge, mu, native.Dirac.with_clover(*fields, mu))
        return self

    def _hold(self, gauge: Gauge, mu: float, dirac: native.Dirac) -> None:
        self._native = dirac
        self._gauge = gauge
        self._mu = mu
        self._epsilon: float | None = None
        self._boundary = gauge.lattice.convention.boundary
        self._staging = Staging(gauge.lattice, gauge.precision)
        self.report = None

    @property
    def lattice(self) -> Lattice:
        """The lattice of the links."""
        return self._gauge.lattice

    @property
    def gauge(self) -> Gauge:
        """The links. New ones rebuild C."""
        return self._gauge

    @gauge.setter
    def gauge(self, gauge: Gauge) -> None:
        self._native.set_gauge(unwrap("gauge", gauge, native.Gauge))
        self._gauge = gauge

    @property
    def mu(self) -> float:
        """The twisted mass. A new one rebuilds nothing."""
        return self._mu

    @mu.setter
    def mu(self, mu: float) -> None:
        self._native.set_mu(mu)
        self._mu = mu

    @property
    def epsilon(self) -> float | None:
        """The splitting of a doublet, in the units of mu; None for one flavour."""
        return self._epsilon

    @epsilon.setter
    def epsilon(self, epsilon: float | None) -> None:
        self._native.set_epsilon(epsilon)
        self._epsilon = epsilon

    @property
    def boundary(self) -> Boundary:
        """The boundary condition of the quarks."""
        return self._boundary

    @boundary.setter
    def boundary(self, boundary: Boundary | str) -> None:
        boundary = as_boundary(boundary)
        self._native.set_boundary(boundary)
        self._boundary = boundary

    @property
    def clover(self) -> Clover:
        """C, for the site operators."""
        return Clover._wrap(self.lattice, self._native.clover())

    def apply(
        self,
        psi: Spinors,
        operator: str = "dirac",
        *,
        adjoint: bool = False,
        rho: float = 0.0,
        sites: str | None = None,
        out: Spinors | None = None,
    ) -> Spinors:
        """An operator, or its adjoint, times `psi`.

        - "dirac", "gamma5-dirac": M and gamma5 M, on all sites
        - "twist", "twist-inverse": T and its inverse, on any sites
        - "hop", "hop-inverse": H and T^-1 H, on all sites or from one parity to the other
        - "schur": S = T + 2 i kappa rho gamma5 - kappa^2 H T^-1 H, on one parity
        - "schur-symmetric": the inverse of its outer block times S
        """
        with self._staging.call() as call:
            field = call.input("psi", psi, sites)
            hops = operator.lower().startswith("hop")
            image = call.output(
                psi, out, field.batch, _OPPOSITE[field.sites] if hops else field.sites
            )
            self._native.apply(operator, rho, adjoint, field._native, image._native)
            return call.result(psi, out, image)

    def solve(
        self,
        b: Spinors,
        system: str = "dirac",
        *,
        tolerance: float = 1e-10,
        solver: str | None = None,
        multigrid: Multigrid | None = None,
        batch: int | None = None,
        rho: float = 0.0,
        sites: str | None = None,
        guess: Array | None = None,
        is_absolute: bool = False,
        slice_tolerance: float | None = None,
        max_iterations: int = 100_000,
        inner_precision: str = "fixed16",
        progress: Progress | None = None,
        out: Spinors | None = None,
    ) -> Spinors:
        """The x with M x = b for each source; see also `report`.

        `solver` is "cg", "multigrid" or "auto", which begins with CG, and sets up a multigrid once
        that costs less than it saves on these links, in this call and the earlier ones together.
        By default it is "auto" for M and "cg" on one parity. A `multigrid` that is given is used
        unless `solver` is "cg". `batch` sources are solved together, by default as many as fit.

        `system` is "dirac", or on one parity "schur", "schur-adjoint" or "normal", which is S^H S.
        `tolerance` bounds the true residual over |b|, or by itself if `is_absolute`, and
        `slice_tolerance` that of each time slice over |x| there. CG iterates in `inner_precision`:
        "fixed16", "f32" or "f64".

        `progress` is called whenever a residual is recomputed, and a few times during a set-up; if
        it raises, the solve stops. `NotConvergedError` carries the report and the best solution.
        """
        options = SolveOptions(
            tolerance=tolerance,
            is_absolute=is_absolute,
            slice_tolerance=slice_tolerance,
            max_iterations=max_iterations,
            solver=solver,
            batch=batch,
            inner_precision=inner_precision,
            use_initial_guess=guess is not None,
            multigrid=multigrid,
            progress=progress,
        )
        with self._staging.call() as call:
            source = call.input("b", b, sites)
            x = call.output(b, out, source.batch, source.sites)
            if guess is not None:
                x.overwrite(guess)
            with self.lattice._on_all_ranks():
                outcome = native.solve(
                    self._native, system, rho, source._native, x._native, options
                )
            solution = call.result(b, out, x)
        self._keep_report(outcome, solution)
        return solution

    def solve_shifted(
        self,
        b: Spinors,
        shifts: ArrayLike,
        *,
        tolerance: ArrayLike = 1e-10,
        rho: float = 0.0,
        sites: str | None = None,
        is_absolute: bool = False,
        max_iterations: int = 100_000,
        inner_precision: str = "fixed16",
        progress: Progress | None = None,
        out: Spinors | None = None,
    ) -> Spinors:
        """The x with (S^H S + shift) x = b on one parity, with a first axis for the shifts.

        `tolerance` is one number, or one for each shift. The method is multi-shift CG, and the
        rest is as in `solve`.
        """
        values = np.asarray(shifts, float)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(f"shifts must be a list of numbers, not of the shape {values.shape}")
        tolerances = _one_for_each("tolerance", tolerance, values.size, "shift")
        pairs = list(zip(values.tolist(), tolerances, strict=True))
        options = SolveOptions(
            tolerance=min(tolerances),
            is_absolute=is_absolute,
            max_iterations=max_iterations,
            inner_precision=inner_precision,
            progress=progress,
        )
        with self._staging.call() as call:
            source = call.input("b", b, sites)
            x = call.output(b, out, (values.size, *source.batch), source.sites)
            with self.lattice._on_all_ranks():
                outcome = native.solve_shifted(
                    self._native, rho, pairs, source._native, x._native, options
                )
            solution = call.result(b, out, x)
        self._keep_report(outcome, solution)
        return solution

    def _keep_report(self, outcome: tuple[Any, Any], solution: object) -> None:
        """Raises if the solve has not converged."""
        report, failure = outcome
        self.report = solve_report(failure["report"] if failure else report or {})
        if failure:
            raise not_converged(failure, solution)

    def spectrum(
        self,
        parity: str = "odd",
        *,
        rho: float = 0.0,
        tolerance: float = 0.01,
        max_iterations: int = 100_000,
        inner_precision: str = "fixed16",
        progress: Progress | None = None,
    ) -> Spectrum:
        """The lowest and the highest eigenvalue of S^H S, to this relative error."""
        options = SolveOptions(
            tolerance=tolerance,
            max_iterations=max_iterations,
            inner_precision=inner_precision,
            progress=progress,
        )
        with self.lattice._on_all_ranks():
            ends, failure = native.spectrum(self._native, parity, rho, options)
        if failure:
            raise not_converged(failure, None)
        return Spectrum(**ends or {})

    def prepare_source(self, b: Spinors, parity: str, form: str = "asymmetric") -> Spinors:
        """The source on `parity` of the Schur system for M x = b, "asymmetric" or "symmetric"."""
        with self._staging.call() as call:
            source = call.input("b", b, None)
            prepared = call.output(b, None, source.batch, parity)
            self._native.prepare_source(form, source._native, prepared._native)
            return call.result(b, None, prepared)

    def reconstruct(self, b: Spinors, solution: Array, *, sites: str | None = None) -> Spinors:
        """The x of M x = b on all sites, from the `solution` of a Schur system on `sites`."""
        with self._staging.call() as call:
            source = call.input("b", b, None)
            half = call.input("solution", solution, sites)
            x = call.output(b, None, source.batch, "all")
            self._native.reconstruct(source._native, half._native, x._native)
            return call.result(b, None, x)

    def log_det(self, sites: str = "all") -> float:
        """The sum over sites of ln |det T| for a doublet, and otherwise of ln det T^H T."""
        return self._native.log_det(sites)

    def force(
        self,
        y: Array,
        x: Array,
        weights: ArrayLike = 1.0,
        *,
        sites: str | None = None,
    ) -> Any:
        """The force of sum w Re <y, M x>, or on one parity of sum w Re <y, S x>, as in `Momentum`.

        It is 3 x 3 matrices in the shape of links: an array like `x`, or for a `Spinor` a
        `Momentum`. There is one weight for all, or one for each source or doublet.
        """
        terms = native.FermionForce(self.lattice._native)
        self._add_bilinear(terms, y, x, weights, sites)
        force = Momentum.zeros(self.lattice)
        force._native.add_fermion_force(1.0, terms)
        return force if isinstance(x, Spinor) else force.to_array(x)

    def _add_bilinear(
        self, terms: native.FermionForce, y: Array, x: Array, weights: ArrayLike, sites: str | None
    ) -> None:
        with self._staging.call() as call:
            left = call.input("y", y, sites)
            right = call.input("x", x, sites)
            terms.add_bilinear(
                self._native, self._weights(weights, right), left._native, right._native
            )

    def _weights(self, weights: ArrayLike, x: Spinor) -> list[float]:
        flavours = 1 if self._epsilon is None else 2
        return _one_for_each(
            "weights", weights, math.prod(x.batch) // flavours, "source or doublet"
        )

    def free_workspace(self) -> None:
        """Frees the memory that it keeps between calls, with any multigrid that it has set up."""
        self._native.free_workspace()
        self._staging.free()

    def __repr__(self) -> str:
        return f"<Dirac at mu = {self._mu} on {self.lattice}>"


def _one_for_each(name: str, numbers: ArrayLike, count: int, what: str) -> list[float]:
    flat = np.ravel(numbers)
    if flat.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be real, not {flat.dtype}")
    if flat.size not in (1, count):
        raise ValueError(f"{name} must be one number, or one for each {what}: {count}")
    return [float(number) for number in np.broadcast_to(flat, count)]


class Multigrid:
    """A preconditioner for light quarks, with nothing to tune: `dirac.solve(b, multigrid=it)`.

    A solve makes its own where that pays. Make one to share it among operators, or to choose when
    it is set up. Set it up at the smallest mu that it will serve. It then serves every mu and any
    `Dirac` of its lattice, and follows links that change by itself. `progress` is as in `set_up`.
    """

    def __init__(self, dirac: Dirac, progress: Callable[[int], object] | None = None) -> None:
        self._native = native.Multigrid(unwrap("dirac", dirac, native.Dirac), progress)

    @property
    def levels(self) -> list[Four]:
        """The extents of its coarse levels. A small lattice has none, and its solves use CG."""
        return [four_numbers("the extents", extents) for extents in self._native.levels()]

    def set_up(self, dirac: Dirac, progress: Callable[[int], object] | None = None) -> None:
        """Sets it up afresh, from noise.

        Before each of three to five passes, `progress` gets the number of those that are done. If
        it raises, or on Ctrl-C, the set-up stops there and the next solve sets up afresh.
        """
        self._native.set_up(unwrap("dirac", dirac, native.Dirac), progress)

    def refresh(self, dirac: Dirac) -> None:
        """Adapts it to `dirac` from what it has, at a fraction of the cost of a set-up."""
        self._native.refresh(unwrap("dirac", dirac, native.Dirac))
