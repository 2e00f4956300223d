"""The options of a solve, on their way to the extension module."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._arguments import checked
from ._backend import Wrapper, native, unwrap
from .reports import SourceReport

Progress = Callable[[SourceReport], object]


@checked
@dataclass(kw_only=True)
class SolveOptions:
    """Arguments of `Dirac.solve`, with its defaults. The extension module reads them by name."""

    tolerance: float = 1e-10
    is_absolute: bool = False
    slice_tolerance: float | None = None
    max_iterations: int = 100_000
    solver: str | None = None
    batch: int | None = None
    inner_precision: str = "fixed16"
    use_initial_guess: bool = False
    multigrid: Wrapper[native.Multigrid] | None = None
    progress: Progress | None = None

    @property
    def native_multigrid(self) -> native.Multigrid | None:
        given = self.multigrid
        return None if given is None else unwrap("multigrid", given, native.Multigrid)

    @property
    def native_progress(self) -> Callable[[dict[str, Any]], object] | None:
        callback = self.progress
        return None if callback is None else lambda fields: callback(SourceReport(**fields))
