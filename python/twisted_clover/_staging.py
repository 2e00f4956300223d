"""The fields through which arrays pass on their way to an operator and back."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from ._arrays import COMPLEX, Array, Shape, Spinors
from ._backend import native
from .lattice import Lattice
from .spinor import Spinor, borrow_batch


class Staging:
    """Keeps the fields of one call for the next: a GPU's allocations cost more than a stencil."""

    def __init__(self, lattice: Lattice, precision: str) -> None:
        self._lattice = lattice
        self._precision = precision
        # Each pop is atomic, so no two threads get the same fields.
        self._kept: deque[list[Spinor]] = deque(maxlen=1)

    @contextmanager
    def call(self) -> Iterator[StagedCall]:
        try:
            spare = self._kept.pop()
        except IndexError:
            spare = []
        call = StagedCall(self._lattice, self._precision, spare)
        yield call
        self._kept.append(call.used + spare)

    def free(self) -> None:
        self._kept.clear()


class StagedCall:
    """The arguments and the result of one call, each a `Spinor` or an array."""

    def __init__(self, lattice: Lattice, precision: str, spare: list[Spinor]) -> None:
        self._lattice = lattice
        self._precision = precision
        self._spare = spare
        self._out: native.Tensor | None = None
        self.used: list[Spinor] = []

    def input(self, name: str, values: Array, sites: str | None) -> Spinor:
        """An array covers all sites unless `sites` says otherwise; a field knows its own."""
        if isinstance(values, Spinor):
            if sites not in (None, values.sites):
                raise ValueError(f"{name} is on {values.sites} sites, not on {sites} ones")
            return values
        sites = sites or "all"
        tensor, batch = borrow_batch(name, values, self._lattice, sites)
        field = self._take(batch, sites)
        field._native.overwrite(tensor)
        return field

    def output(self, like: Array, out: Array | None, batch: Shape, sites: str) -> Spinor:
        """The field to write to. An array `out` is checked now, before the work."""
        if isinstance(out, Spinor):
            return out
        if out is not None:
            shape = (*batch, *self._lattice.spinor_shape(sites))
            self._out = self._lattice._borrow("out", out, COMPLEX, shape, is_output=True)
        elif isinstance(like, Spinor):
            return Spinor.zeros(self._lattice, batch, sites=sites, precision=self._precision)
        return self._take(batch, sites)

    def result(self, like: Spinors, out: Spinors | None, field: Spinor) -> Spinors:
        """`out` if that was given, and otherwise `field` as the kind of thing that `like` is."""
        if self._out is not None:
            field._native.export(self._out)
        if out is not None:
            return out
        return cast(Spinors, field if isinstance(like, Spinor) else field.to_array(like))

    def _take(self, batch: Shape, sites: str) -> Spinor:
        field = next((it for it in self._spare if (it.batch, it.sites) == (batch, sites)), None)
        if field is None:
            self._spare.clear()
            field = Spinor.zeros(self._lattice, batch, sites=sites, precision=self._precision)
        else:
            self._spare.remove(field)
        self.used.append(field)
        return field
