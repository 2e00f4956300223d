"""Spinor fields that stay on the device, and the measurements on them."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import checked, integers
from ._arrays import COMPLEX, Array, Shape, dtype_for
from ._backend import native, unwrap
from ._batches import Index, check_batch, sources_at
from ._field import Field
from ._files import FilePath, format_named, warn
from ._ranks import on_all_ranks, without_messages
from .lattice import Lattice, four_numbers


def borrow_batch(
    name: str, values: object, lattice: Lattice, sites: str
) -> tuple[native.Tensor, Shape]:
    """An array of spinors, and its axes that run over sources."""
    shape = lattice.spinor_shape(sites)
    tensor = lattice._borrow(name, values, COMPLEX, shape, is_batch=True)
    return tensor, tuple(tensor.shape[: -len(shape)])


@on_all_ranks
@checked
class Spinor(Field):
    """A spinor on each site, for one source or a batch of up to 1024.

    `values` is complex, by default of the shape (T, Z, Y, X, 4, 3). Any axes before those are the
    `batch`, in which a doublet's up and down flavour are neighbours. `sites` is "all", or "even" or
    "odd", for which X is halved. The `precision` is "f64", which solves and forces need, "f32",
    "fixed16", "f16" or "soft-f64".

    Integers and slices select from the batch: `x[i]` is a copy, and `x[i] = values` writes to x.
    """

    _native: native.Spinor
    _selected_from: tuple[weakref.ref[Spinor], ...] = ()

    def __init__(
        self, values: Array, lattice: Lattice, *, sites: str = "all", precision: str = "f64"
    ) -> None:
        unwrap("lattice", lattice, native.Lattice)
        tensor, batch = borrow_batch("values", values, lattice, sites)
        self._hold(lattice, batch, sites, _zeros(lattice, batch, sites, precision))
        self._native.overwrite(tensor)

    def _hold(self, lattice: Lattice, batch: Shape, sites: str, field: native.Spinor) -> Spinor:
        self._lattice = lattice
        self._batch = batch
        self._sites = sites
        self._native = field
        self._precision = field.precision()
        return self

    @classmethod
    def zeros(
        cls,
        lattice: Lattice,
        batch: int | Sequence[int] = (),
        *,
        sites: str = "all",
        precision: str = "f64",
    ) -> Spinor:
        """A field of zeros, with the axes of `batch` before those of one spinor."""
        axes = tuple(integers("batch", batch))
        return cls.__new__(cls)._hold(lattice, axes, sites, _zeros(lattice, axes, sites, precision))

    @classmethod
    def point_sources(cls, lattice: Lattice, site: Sequence[int] = (0, 0, 0, 0)) -> Spinor:
        """The twelve unit sources at the site (x, y, z, t), in the order 3 spin + colour."""
        return cls._of_pion(lattice, native.PionSource.point(four_numbers("the site", site)))

    @classmethod
    def wall_sources(cls, lattice: Lattice, time: int, *, seed: int = 1, draw: int = 0) -> Spinor:
        """Four sources of Z2 x Z2 noise on one time slice: the same noise in each spin."""
        return cls._of_pion(lattice, native.PionSource.wall(time, seed, draw))

    @classmethod
    def _of_pion(cls, lattice: Lattice, source: native.PionSource) -> Spinor:
        field = source.spinors(unwrap("lattice", lattice, native.Lattice))
        return cls.__new__(cls)._hold(lattice, (source.count(),), "all", field)

    @classmethod
    def read(cls, path: FilePath, lattice: Lattice, *, ignore_mismatch: bool = False) -> Spinor:
        """Reads and verifies a .npy or LIME file, in the lattice's basis. Many make a batch."""
        unwrap("lattice", lattice, native.Lattice)
        with lattice._on_all_ranks():
            file = native.SpinorFile(path, lattice.extents, ignore_mismatch)
        self = cls.zeros(lattice, () if file.count() == 1 else file.count())
        for index in range(file.count()):
            warn(file.read(index, self._native, index))
        return self

    def write(self, path: FilePath, format: str | None = None, *, precision: str = "f64") -> None:
        """Writes a "scidac", "qio" or "npy" file: the one that the name ends in, or else SciDAC.

        The file takes its name only once it is whole.
        """
        format = format or format_named(path, ("scidac", "qio", "npy"))
        native.write_spinors(self._native, path, format, precision)

    @property
    def batch(self) -> Shape:
        """The axes that run over its sources: none for a single one."""
        return self._batch

    @property
    def sites(self) -> str:
        """The sites that it covers: "all", "even" or "odd"."""
        return self._sites

    @property
    def precision(self) -> str:
        """How it is stored."""
        return self._precision

    @property
    def shape(self) -> Shape:
        return (*self._batch, *self._lattice.spinor_shape(self._sites))

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(dtype_for(self._precision))

    def _zeros_like(self, batch: Shape, sites: str) -> Spinor:
        return Spinor.zeros(self._lattice, batch, sites=sites, precision=self._precision)

    def copy(self, precision: str | None = None) -> Spinor:
        """A copy on the device, in this precision or another."""
        field = self._native.convert(precision or self._precision)
        return Spinor.__new__(Spinor)._hold(self._lattice, self._batch, self._sites, field)

    def _duplicate(self) -> Spinor:
        copy = self.copy()
        copy._selected_from = ()
        return copy

    def on(self, sites: str) -> Spinor:
        """A copy on the "even" or the "odd" sites, or on "all" with zeros where it has none."""
        if sites == self._sites:
            return self.copy()
        copy = self._zeros_like(self._batch, sites)
        copy._native.copy_parity_from(self._sites if sites == "all" else sites, self._native)
        return copy

    def __getitem__(self, index: Index) -> Spinor:
        """A copy of these entries of the batch."""
        sources = sources_at(self._batch, index)
        copy = self._zeros_like(sources.shape, self._sites)
        for place, source in enumerate(sources.flat):
            copy._native.copy_source_from(place, self._native, int(source))
        copy._selected_from = (*self._selected_from, weakref.ref(self))
        return copy

    def __setitem__(self, index: Index, values: Array) -> None:
        """These entries of the batch take the values of an array or a field of their shape."""
        self._check_is_no_selection("the spinor that is assigned to")
        sources = sources_at(self._batch, index)
        # A field between them lets the values overlap the entries, or be refused.
        between = self._zeros_like(sources.shape, self._sites)
        between.overwrite(values)
        for place, source in enumerate(sources.flat):
            self._native.copy_source_from(int(source), between._native, place)

    @without_messages
    def overwrite(self, values: Array) -> None:
        """Takes the values of an array or a field of its shape. After a NaN it is zero."""
        self._overwrite("values", values)

    def _overwrite(self, name: str, values: Array) -> None:
        if not isinstance(values, Spinor):
            tensor, batch = borrow_batch(name, values, self._lattice, self._sites)
            with self._lattice._on_all_ranks():
                check_batch(name, batch, self._batch)
            self._native.overwrite(tensor)
        elif values is not self:
            values._check_is(name, batch=self._batch, sites=self._sites)
            # A conversion checks that the values fit, which a plain copy does not.
            is_alike = values.precision == self._precision
            self._native.copy_from((values if is_alike else values.copy(self._precision))._native)

    def _check_is(
        self,
        name: str,
        *,
        batch: Shape | None = None,
        sites: str | None = None,
        precision: str | None = None,
    ) -> None:
        unwrap(name, self, native.Spinor, precision)
        if sites not in (None, self._sites):
            raise ValueError(f"{name} is on {self._sites} sites, not on {sites} ones")
        if batch is not None:
            check_batch(name, self._batch, batch)

    def _check_is_no_selection(self, name: str) -> None:
        """Whoever writes to `x[i]` as to a view of NumPy's expects x to change."""
        if any(batch() for batch in self._selected_from):
            raise ValueError(
                f"{name} is a copy of entries x[i] of a batch, so x would not change: write "
                "x[i] = result, or take x[i].copy() for a field of its own"
            )

    def _partner(self, name: str, other: Spinor, precision: str | None) -> native.Spinor:
        """A field whose sources go with this one's."""
        field = unwrap(name, other, native.Spinor, precision)
        other._check_is(name, batch=self._batch, sites=self._sites)
        return field

    @without_messages
    def set_random(self, seed: int) -> None:
        """Makes real and imaginary parts uniform in [-1, 1)."""
        self._native.set_random(seed)

    def set_gaussian(self, seed: int, draw: int = 0) -> None:
        """Draws values with the weight exp(-|eta|^2). Give each pseudofermion its own draw."""
        self._native.set_gaussian(seed, draw)

    def set_point_source(
        self, site: Sequence[int], spin: int, colour: int, *, source: int = 0
    ) -> None:
        """Makes one source 1 in this spin and colour of the site (x, y, z, t), and 0 elsewhere."""
        self._native.set_point_source(source, four_numbers("the site", site), spin, colour)

    def set_wall_source(
        self, time: int, spin: int | None = None, *, seed: int = 1, draw: int = 0, source: int = 0
    ) -> None:
        """Makes one source (+-1 +- i) / sqrt(2) on a slice, in one spin or all, and 0 elsewhere."""
        self._native.set_wall_source(source, time, spin, seed, draw)

    def set_z4_noise(self, seed: int, draw: int = 0) -> None:
        """Makes every value (+-1 +- i) / sqrt(2). Each source gets noise of its own."""
        self._native.set_z4_noise(seed, draw)

    def keep_slices(self, times: int | Sequence[int]) -> None:
        """Zeroes every source on all time slices but these."""
        self._native.keep_slices(integers("times", times))

    def combinations(self, matrix: ArrayLike) -> Spinor:
        """The sums of matrix[..., j] self[j] over the batch, whose shape the matrix ends in.

        The axes of the matrix before those are the batch of the result.
        """
        coefficients = np.asarray(matrix)
        if coefficients.dtype.kind not in "biufc":
            raise TypeError(f"matrix must be numbers, not {matrix!r}")
        rows = coefficients.shape[: max(coefficients.ndim - len(self._batch), 0)]
        if (*rows, *self._batch) != coefficients.shape:
            raise ValueError(
                f"matrix has the shape {coefficients.shape}, but must end in {self._batch}"
            )
        result = self._zeros_like(rows, self._sites)
        result._native.set_combinations(coefficients.astype(complex).ravel().tolist(), self._native)
        return result

    def gram(self, other: Spinor | None = None) -> NDArray[np.complex128]:
        """The sum of conj(self[i]) other[j] for all sources, in the shape (*batch, *other.batch).

        Without `other`, of this batch with itself.
        """
        other = self if other is None else other
        sums = self._native.gram(unwrap("other", other, native.Spinor, self._precision))
        return np.array(sums).reshape((*self._batch, *other.batch))

    @without_messages
    def scale(self, alpha: complex) -> None:
        """self = alpha self."""
        self._native.scale(alpha)

    @without_messages
    def axpy(self, alpha: complex, x: Spinor) -> None:
        """self = alpha x + self."""
        self.axpby(alpha, x, 1.0)

    @without_messages
    def axpby(self, alpha: complex, x: Spinor, beta: complex) -> None:
        """self = alpha x + beta self, where x may have any precision."""
        if x is self:
            self.scale(alpha + beta)
        else:
            self._native.axpby(alpha, self._partner("x", x, None), beta)

    @without_messages
    def apply_gamma(self, gamma: str) -> None:
        """self = gamma self, for the name of a matrix in the lattice's basis: see `GAMMA_NAMES`."""
        self._native.apply_gamma(gamma)

    def norms_squared(self) -> NDArray[np.float64]:
        """The sum of |self|^2 for each source, in the shape of the batch."""
        return np.array(self._native.norms_squared()).reshape(self._batch)

    def inner_products(self, other: Spinor) -> NDArray[np.complex128]:
        """The sum of conj(self) other for each source, in the shape of the batch."""
        sums = self._native.inner_products(self._partner("other", other, self._precision))
        return np.array(sums).reshape(self._batch)

    def norms_squared_by_slice(self) -> NDArray[np.float64]:
        """The sum of |self|^2 over each time slice, in the shape (*batch, T)."""
        return np.array(self._native.norms_squared_by_slice()).reshape(*self._batch, -1)

    def inner_products_by_slice(self, gamma: str, other: Spinor) -> NDArray[np.complex128]:
        """The sum of conj(self) gamma other over each time slice, in the shape (*batch, T)."""
        sums = self._native.inner_products_by_slice(
            gamma, self._partner("other", other, self._precision)
        )
        return np.array(sums).reshape(*self._batch, -1)


def _zeros(lattice: Lattice, batch: Shape, sites: str, precision: str) -> native.Spinor:
    held = unwrap("lattice", lattice, native.Lattice)
    lattice.site_shape(sites)
    if any(length < 1 for length in batch):
        raise ValueError(f"the axes of a batch must be positive, not {batch}")
    return native.Spinor(held, precision, sites, math.prod(batch))
