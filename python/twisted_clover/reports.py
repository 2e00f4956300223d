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


@dataclass(frozen=True)
class SolveReport:
    """The outcome of a solve. Its first four fields are the largest of any source."""

    iterations: int
    residual: float
    slice_residual: float | None
    """Measured only for a slice tolerance."""
    inner_precision: str
    seconds: float
    solver: str
    """The method that finished: "cg" or "multigrid"."""
    refreshes: int
    """How often the multigrid refreshed itself during the solve."""
    setups: int
    """How often it was set up afresh."""
    sources: tuple[SourceReport, ...]


@dataclass(frozen=True)
class Spectrum:
    """The ends of the spectrum of S^H S, each approached from inside."""

    lowest: float
    highest: float
    error: float
    """An estimate of the larger of their relative errors."""
    iterations: int


class NotConvergedError(RuntimeError):
    """A solve ended above its tolerance."""

    cause: str
    """Why it stopped: "iteration-limit", "stagnation", "not-finite" or "cancelled"."""
    report: SolveReport
    """How far it came."""
    solution: Any
    """The best that it found, as the solve would have returned it. A spectrum has None."""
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
