"""The Dirac operator, its solves and its multigrid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import checked, reals
from ._arrays import Array, Shape, Spinors
from ._backend import native, unwrap
from ._batches import check_batch, doublets_in
from ._objects import Handle
from ._options import Progress, SolveOptions
from ._ranks import on_all_ranks, without_messages
from ._staging import StagedCall, Staging
from .clover import Clover
from .convention import Boundary, as_boundary
from .gauge import Gauge
from .lattice import Four, Lattice, four_numbers
from .momentum import Momentum
from .reports import SolveReport, Spectrum, not_converged, solve_report
from .spinor import Spinor

_OPPOSITE = {"all": "all", "even": "odd", "odd": "even"}


@on_all_ranks
@checked
class Dirac(Handle):
    """M = T - kappa H, with T = C + 2 i kappa mu gamma5, in the precision of the links.

    C is built from the links with `csw`. With `epsilon` it is the operator of a doublet, whose T is
    C + 2 i kappa mu gamma5 tau3 - 2 kappa epsilon tau1. The `boundary` is by default that of the
    lattice's convention, but links with open boundaries need it to be named. `kappa`, `csw`, `mu`,
    `epsilon`, `boundary` and `gauge` can be assigned to, and `copy.copy` gives an operator that
    changes on its own.

    Each call takes a `Spinor`, or an array of NumPy, CuPy, PyTorch or JAX in the shape that
    `Spinor` describes, and returns the same kind of thing. An array on one parity needs `sites`.
    `out` takes the result in place of a new array or field, and a refused call leaves it alone.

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
        links = unwrap("gauge", gauge, native.Gauge)
        term = unwrap("clover", clover, native.Clover, gauge.precision)
        self = cls.__new__(cls)
        self._hold(gauge, mu, native.Dirac.with_clover(links, term, mu))
        return self

    def _hold(self, gauge: Gauge, mu: float, dirac: native.Dirac) -> None:
        self._native = dirac
        self._lattice = gauge.lattice
        self._gauge = gauge
        self._mu = mu
        self._epsilon: float | None = None
        self._boundary = gauge.lattice.convention.boundary
        self._staging = Staging(gauge.lattice, gauge.precision)
        self._multigrids: WeakSet[Any] = WeakSet()
        self.report = None

    def _duplicate(self) -> Dirac:
        copy = Dirac.__new__(Dirac)
        copy._hold(self._gauge, self._mu, self._native.copy())
        copy._epsilon, copy._boundary, copy.report = self._epsilon, self._boundary, self.report
        return copy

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
        self._native.set_gauge(unwrap("gauge", gauge, native.Gauge, self._gauge.precision))
        self._gauge = gauge

    @property
    def kappa(self) -> float:
        """The hopping parameter. A new one rebuilds C, and frees the operator's own multigrid."""
        return self._native.kappa_and_csw()[0]

    @kappa.setter
    def kappa(self, kappa: float) -> None:
        self._native.set_kappa(kappa)

    @property
    def csw(self) -> float | None:
        """The clover coefficient, or None if C was imported. A new one acts as a new kappa does."""
        return self._native.kappa_and_csw()[1]

    @csw.setter
    def csw(self, csw: float) -> None:
        self._native.set_csw(csw)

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
            field = self._input(call, "psi", psi, sites)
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
        unless `solver` is "cg"; but CG takes a heavy rho, and a doublet for which it is the
        cheaper, unless `solver` is "multigrid". `batch` sources are solved together, by default as
        many as fit.

        `system` is "dirac", or on one parity "schur", "schur-adjoint" or "normal", which is S^H S.
        `tolerance` bounds the true residual over |b|, or by itself if `is_absolute`. CG iterates in
        `inner_precision`: "fixed16", "f32" or "f64".

        `slice_tolerance` bounds the residual of each time slice over |x| there, without which a
        heavy quark's tail is wrong; `math.inf` turns it off. By default it is the tolerance times
        min(1000 / T, 30), for M and for any source that leaves time slices empty.

        `progress` is called whenever a residual is recomputed, and a few times during a set-up; if
        it raises, the solve stops. `NotConvergedError` carries the report and the best solution,
        which is in `out` too unless it would replace `b`.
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
            source = self._input(call, "b", b, sites)
            x = call.output(b, out, source.batch, source.sites, guess)
            with self._solving(options):
                outcome = native.solve(
                    self._native, system, rho, source._native, x._native, options
                )
            solution = _solution(call, outcome, b, out, x)
        self._keep_report(outcome, solution)
        return solution

    def solve_shifted(
        self,
        b: Spinors,
        shifts: ArrayLike,
        *,
        tolerance: ArrayLike = 1e-10,
        solver: str | None = None,
        multigrid: Multigrid | None = None,
        rho: float = 0.0,
        sites: str | None = None,
        is_absolute: bool = False,
        slice_tolerance: float | None = None,
        max_iterations: int = 100_000,
        inner_precision: str = "fixed16",
        progress: Progress | None = None,
        out: Spinors | None = None,
    ) -> Spinors:
        """The x with (S^H S + shift) x = b on one parity, with a first axis for the shifts.

        `tolerance` is one number, or one for each shift. The method is multi-shift CG. With a
        `multigrid`, or if `solver` is "auto", a doublet's CG stops once a multigrid is the cheaper
        for all shifts that are left. If `solver` is "multigrid", that takes each of its shifts up
        to 0.015 in kappa normalisation. The rest is as in `solve`.
        """
        values = reals("shifts", shifts)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(f"shifts must be a list of numbers, not of the shape {values.shape}")
        tolerances = _one_for_each("tolerance", tolerance, values.shape, "shift")
        pairs = list(zip(values.tolist(), tolerances, strict=True))
        options = SolveOptions(
            tolerance=min(tolerances),
            is_absolute=is_absolute,
            slice_tolerance=slice_tolerance,
            max_iterations=max_iterations,
            solver=solver,
            inner_precision=inner_precision,
            multigrid=multigrid,
            progress=progress,
        )
        with self._staging.call() as call:
            source = self._input(call, "b", b, sites)
            x = call.output(b, out, (values.size, *source.batch), source.sites)
            with self._solving(options):
                outcome = native.solve_shifted(
                    self._native, rho, pairs, source._native, x._native, options
                )
            solution = _solution(call, outcome, b, out, x)
        self._keep_report(outcome, solution)
        return solution

    def _input(self, call: StagedCall, name: str, values: Array, sites: str | None) -> Spinor:
        field = call.input(name, values, sites)
        if self._epsilon is not None:
            with self.lattice._on_all_ranks():
                doublets_in(name, field.batch)
        return field

    @contextmanager
    def _solving(self, options: SolveOptions) -> Iterator[None]:
        unwrap("the operator", self, native.Dirac, "f64")
        if options.native_multigrid is not None:
            self._multigrids.add(options.multigrid)
        with self.lattice._on_all_ranks():
            yield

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
        solver: str | None = None,
        multigrid: Multigrid | None = None,
        max_iterations: int = 100_000,
        inner_precision: str = "fixed16",
        progress: Progress | None = None,
    ) -> Spectrum:
        """The lowest and the highest eigenvalue of S^H S, to a relative `tolerance`.

        A multigrid finds a doublet's lowest sooner. `solver` and `multigrid` are as in `solve`.
        """
        options = SolveOptions(
            tolerance=tolerance,
            solver=solver,
            multigrid=multigrid,
            max_iterations=max_iterations,
            inner_precision=inner_precision,
            progress=progress,
        )
        with self._solving(options):
            ends, failure = native.spectrum(self._native, parity, rho, options)
        if failure:
            raise not_converged(failure, None)
        return Spectrum(**ends or {})

    def prepare_source(self, b: Spinors, parity: str, form: str = "asymmetric") -> Spinors:
        """The source on `parity` of the Schur system for M x = b, "asymmetric" or "symmetric"."""
        if parity not in ("even", "odd"):
            raise ValueError(f"the parity is {parity!r}, but must be 'even' or 'odd'")
        with self._staging.call() as call:
            source = self._input(call, "b", b, None)
            prepared = call.output(b, None, source.batch, parity)
            self._native.prepare_source(form, source._native, prepared._native)
            return call.result(b, None, prepared)

    def reconstruct(self, b: Spinors, solution: Array, *, sites: str | None = None) -> Spinors:
        """The x of M x = b on all sites, from the `solution` of a Schur system on `sites`."""
        with self._staging.call() as call:
            source = self._input(call, "b", b, None)
            half = self._input(call, "solution", solution, sites)
            half._check_is("solution", batch=source.batch)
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
        unwrap("the operator", self, native.Dirac, "f64")
        with self._staging.call() as call:
            left = self._input(call, "y", y, sites)
            right = self._input(call, "x", x, sites)
            left._check_is("y", batch=right.batch, sites=right.sites)
            terms.add_bilinear(
                self._native, self._weights(weights, right), left._native, right._native
            )

    def _weights(self, weights: ArrayLike, x: Spinor) -> list[float]:
        axes = x.batch if self._epsilon is None else doublets_in("x", x.batch)
        return _one_for_each("weights", weights, axes, "source or doublet")

    @without_messages
    def free_workspace(self) -> None:
        """Frees the memory that it keeps between calls, with any multigrid that it has set up.

        A `Multigrid` that its solves were given loses its workspace too, and keeps its levels.
        """
        self._native.free_workspace()
        self._staging.free()
        while self._multigrids:
            self._multigrids.pop().free_workspace()

    def __repr__(self) -> str:
        couplings = f"kappa = {self.kappa}, mu = {self._mu}, csw = {self.csw}"
        return f"<Dirac at {couplings} on {self.lattice}>"


def _solution(
    call: StagedCall, outcome: tuple[Any, Any], b: Spinors, out: Spinors | None, x: Spinor
) -> Spinors:
    """The result of a solve, which takes the place of its source only if it has converged."""
    _, failure = outcome
    return call.result(b, None if failure and call.writes_over_input() else out, x)


def _one_for_each(name: str, numbers: ArrayLike, axes: Shape, what: str) -> list[float]:
    values, count = reals(name, numbers), math.prod(axes)
    if values.size not in (1, count):
        raise ValueError(f"{name} must be one number, or one for each {what}: {count}")
    if values.size > 1:
        check_batch(name, values.shape, axes)
    return [float(number) for number in np.broadcast_to(values.ravel(), count)]


@on_all_ranks
@checked
class Multigrid(Handle):
    """A preconditioner for light quarks, with nothing to tune: `dirac.solve(b, multigrid=it)`.

    A solve makes its own where that pays. Make one to share it among operators, or to choose when
    it is set up. Set it up at the smallest mu that it will serve. It then serves every mu and any
    `Dirac` of its lattice, and follows links that change by itself. `progress` is as in `set_up`.
    """

    def __init__(self, dirac: Dirac, progress: Callable[[int], object] | None = None) -> None:
        self._native = native.Multigrid(unwrap("dirac", dirac, native.Dirac, "f64"), progress)
        self._lattice = dirac.lattice

    @property
    def levels(self) -> list[Four]:
        """The extents of its coarse levels. A small lattice has none, and its solves use CG."""
        return [four_numbers("the extents", extents) for extents in self._native.levels()]

    def set_up(self, dirac: Dirac, progress: Callable[[int], object] | None = None) -> None:
        """Sets it up afresh, from noise.

        Before each of three to five passes, `progress` gets the number of those that are done. If
        it raises, or on Ctrl-C, the set-up stops there and the next solve sets up afresh.
        """
        self._native.set_up(unwrap("dirac", dirac, native.Dirac, "f64"), progress)

    def refresh(self, dirac: Dirac) -> None:
        """Adapts it to `dirac` from what it has, at a fraction of the cost of a set-up."""
        self._native.refresh(unwrap("dirac", dirac, native.Dirac, "f64"))

    @without_messages
    def free_workspace(self) -> None:
        """Frees the workspace of its solves, which for a batch is most of its memory."""
        self._native.free_workspace()
