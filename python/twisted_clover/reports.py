"""The reports of solves, and their exception."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SourceReport:
    """How far one source has come."""

    source: int
    """Its index in the flattened batch, where a doublet counts once."""
    iterations: int
    residual: float
    """The true |M x - b| / |b|; without the division if the tolerance is absolute."""
    inner_precision: str
    """The precision of its last iterations: wider than the one asked for, if that stalled."""
    solver: str = "cg"
    """The method of its last iterations: "cg" or "multigrid"."""
    is_setting_up: bool = False
    """Whether this is progress of a multigrid's set-up, during which the source stands still."""


@dataclass(frozen=True)
class SolveReport:
    """The outcome of a solve. Its first four fields are the largest of any source."""

    iterations: int
    residual: float
    slice_residual: float | None
    """The largest |(M x - b)(t)| / |x(t)| of any time slice, or None where it was not measured."""
    inner_precision: str
    seconds: float
    solver: str
    """The method that finished: "cg" or "multigrid"."""
    refreshes: int
    """How often the multigrid refreshed itself during the solve."""
    setups: int
    """How often a multigrid was set up during the solve."""
    sources: tuple[SourceReport, ...]
    setup_seconds: float = 0.0
    """The part of `seconds` that went into setting up a multigrid."""
    batch: int = 1
    """The most sources that were solved together."""
    fallback: str | None = None
    """Why `solver` is "cg", if a multigrid was asked for or would have paid: "small-lattice",
    "unsupported-system", "lack-of-memory" or "stagnation"."""

    def __str__(self) -> str:
        return (
            f"residual {self.residual:.3e} after {self.iterations} iterations of {self.solver},"
            f" in {self.seconds:.3f} s"
        )


@dataclass(frozen=True)
class Spectrum:
    """The ends of the spectrum of S^H S, each approached from inside."""

    lowest: float
    highest: float
    error: float
    """A bound on the relative errors of both. It fails for about one operator in ten thousand."""
    iterations: int


class NotConvergedError(RuntimeError):
    """A solve ended above its tolerance."""

    cause: str
    """Why it stopped: "iteration-limit", "stagnation", "not-finite" or "cancelled"."""
    report: SolveReport
    """How far it came."""
    solution: Any
    """The best that it found, as the call would have returned it. A spectrum has None."""
    missed_shifts: tuple[int, ...]
    """The indices of the shifts that missed their tolerance."""


def solve_report(fields: dict[str, Any]) -> SolveReport:
    sources = tuple(SourceReport(**source) for source in fields["sources"])
    return SolveReport(**{**fields, "sources": sources})


def not_converged(fields: dict[str, Any], solution: object) -> NotConvergedError:
    error = NotConvergedError(fields["message"])
    error.cause = fields["cause"]
    error.report = solve_report(fields["report"])
    error.solution = solution
    error.missed_shifts = tuple(fields["missed_shifts"])
    return error
