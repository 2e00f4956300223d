"""The fields through which arrays pass on their way to an operator and back."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from ._arrays import COMPLEX, Array, Shape, Spinors, mark_as_changed
from ._backend import native
from .lattice import Lattice
from .spinor import Spinor, borrow_batch


class Staging:
    """Keeps the fields of one call for the next: a GPU's allocations cost more than a stencil."""

    def __init__(self, lattice: Lattice, precision: str) -> None:
        self.lattice = lattice
        self._precision = precision
        # Each pop is atomic, so no two threads get the same fields.
        self._kept: deque[list[Spinor]] = deque(maxlen=1)

    @contextmanager
    def call(self) -> Iterator[StagedCall]:
        try:
            spare = self._kept.pop()
        except IndexError:
            spare = []
        call = StagedCall(self.lattice, self._precision, spare)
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
        self._input_bytes = range(0)
        self.used: list[Spinor] = []

    def input(self, name: str, values: Array, sites: str | None) -> Spinor:
        """An array covers all sites unless `sites` says otherwise; a field knows its own."""
        if isinstance(values, Spinor):
            values._check_is(name, sites=sites, precision=self._precision)
            return values
        sites = sites or "all"
        tensor, batch = borrow_batch(name, values, self._lattice, sites)
        self._input_bytes = range(tensor.address, tensor.address + tensor.bytes)
        field = self._take(batch, sites)
        field._native.overwrite(tensor)
        return field

    def output(
        self, like: Array, out: Array | None, batch: Shape, sites: str, guess: Array | None = None
    ) -> Spinor:
        """The field to write to, which starts as `guess`. `out` is checked, and left as it is."""
        if isinstance(out, Spinor):
            out._check_is("out", batch=batch, sites=sites, precision=self._precision)
            out._check_is_no_selection("out")
            # A solve refuses to work in place before it reads a guess.
            if guess is None or guess is out or like is out:
                return out
        elif out is not None:
            shape = (*batch, *self._lattice.spinor_shape(sites))
            self._out = self._lattice._borrow("out", out, COMPLEX, shape, is_output=True)
        if out is None and isinstance(like, Spinor):
            field = Spinor.zeros(self._lattice, batch, sites=sites, precision=self._precision)
        else:
            field = self._take(batch, sites)
        if guess is not None:
            field._overwrite("guess", guess)
        return field

    def writes_over_input(self) -> bool:
        """Whether an array `out` shares memory with the last input."""
        out, source = self._out, self._input_bytes
        return out is not None and source.start - out.bytes < out.address < source.stop

    def result(self, like: Spinors, out: Spinors | None, field: Spinor) -> Spinors:
        """`out` if that was given, and otherwise `field` as the kind of thing that `like` is."""
        if out is None:
            return cast(Spinors, field if isinstance(like, Spinor) else field.to_array(like))
        if self._out is not None:
            try:
                field._native.export(self._out)
            except ValueError as error:
                raise ValueError(f"out, of the dtype {self._out.dtype}: {error}") from None
            mark_as_changed(out)
        elif isinstance(out, Spinor):
            out.overwrite(field)
        return out

    def _take(self, batch: Shape, sites: str) -> Spinor:
        field = next((it for it in self._spare if (it.batch, it.sites) == (batch, sites)), None)
        if field is None:
            self._spare.clear()
            field = Spinor.zeros(self._lattice, batch, sites=sites, precision=self._precision)
        else:
            self._spare.remove(field)
        self.used.append(field)
        return field
