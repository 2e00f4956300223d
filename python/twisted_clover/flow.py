"""What a gradient flow measures, and the scales that follow from it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from ._arguments import checked, integers, wrong_type
from ._backend import native


@checked
@dataclass(frozen=True, eq=False, repr=False)
class FlowHistory:
    """The energies E and the topological charge Q at each flow time, from t = 0 on.

    Those by slice have the shape (times, T): the mean of E, and the sum of Q, on each time slice.
    With open boundaries both end slices hold 0, and the other arrays leave them out.
    """

    times: NDArray[np.float64]
    plaquette_energy: NDArray[np.float64]
    """36 (1 - plaquette)."""
    clover_energy: NDArray[np.float64]
    """The mean of -sum tr G^2 over the six planes, with the traceless field strength G."""
    charge: NDArray[np.float64]
    plaquette_energy_by_slice: NDArray[np.float64]
    clover_energy_by_slice: NDArray[np.float64]
    charge_by_slice: NDArray[np.float64]

    @staticmethod
    def mean(flows: Iterable[FlowHistory]) -> FlowHistory:
        """The mean of an ensemble. It keeps no links, so give it a generator of flows."""
        names = [field.name for field in fields(FlowHistory) if field.name != "times"]
        members: list[FlowHistory] = []
        for flow in flows:
            if not isinstance(flow, FlowHistory):
                raise wrong_type("each flow", "a FlowResult or a FlowHistory", flow)
            members.append(FlowHistory(flow.times, *(getattr(flow, name) for name in names)))
        if not members:
            raise ValueError("there are no flows")
        if len({(tuple(it.times), it.charge_by_slice.shape) for it in members}) > 1:
            raise ValueError("the flows differ in their times or in T")
        means = (np.mean([getattr(it, name) for it in members], axis=0) for name in names)
        return FlowHistory(members[0].times, *means)

    def t0(self, energy: str = "clover", *, slices: Sequence[int] | None = None) -> float:
        """The flow time at which t^2 E = 0.3, for the "clover" or the "plaquette" energy.

        Take it from the `mean` of an ensemble. With `slices`, E is the mean over those alone, as
        open boundaries need. A flow that is too short raises a ValueError.
        """
        return self._scale("t0", energy, slices)

    def w0(self, energy: str = "clover", *, slices: Sequence[int] | None = None) -> float:
        """The root of the flow time at which t d/dt (t^2 E) = 0.3; otherwise as `t0`."""
        return self._scale("w0", energy, slices)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.times) - 1} steps to t = {self.times[-1]:g}>"

    def _scale(self, scale: str, energy: str, slices: Sequence[int] | None) -> float:
        if energy not in ("clover", "plaquette"):
            raise ValueError(f"energy is {energy!r}, but must be one of 'clover', 'plaquette'")
        energies = getattr(self, f"{energy}_energy")
        if slices is not None:
            by_slice, times = getattr(self, f"{energy}_energy_by_slice"), integers("slices", slices)
            if not times or max(times) >= by_slice.shape[1]:
                raise ValueError(f"slices is {slices}, but must be time slices of the lattice")
            energies = by_slice[:, times].mean(axis=1)
        return native.flow_scale(scale, list(self.times), list(energies))
