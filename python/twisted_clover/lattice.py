"""Lattices, and the shapes of their arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, Literal, cast

from ._arguments import check_name, checked
from ._arrays import Shape, borrow
from ._backend import native
from ._nccl import preload_nccl
from ._objects import Immutable
from .convention import Convention, as_convention
from .device import Device, default_device, gpu_count

Four = tuple[int, int, int, int]
# `checked` would refuse a wrong one on its rank alone, while the others wait.
TransportName = str


def four_numbers(name: str, numbers: Sequence[int]) -> Four:
    try:
        x, y, z, t = map(operator.index, numbers)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be four integers (x, y, z, t), not {numbers!r}") from None
    if not all(0 <= number < 2**32 for number in (x, y, z, t)):
        raise ValueError(f"{name} must be from 0 to 2**32 - 1, not {numbers!r}")
    return x, y, z, t


def _rank_counts(
    ranks: Sequence[int] | Literal["auto"] | None, time_extent: int, size: int
) -> Four:
    """The counts to ask for on `size` ranks, with 0 for those that the library is to choose."""
    if ranks is None and time_extent % (2 * size) == 0:
        return 1, 1, 1, size
    if ranks is None or (isinstance(ranks, str) and ranks.lower() == "auto"):
        return 0, 0, 0, 0
    return four_numbers("ranks", cast(Sequence[int], ranks))


@contextmanager
def _agreeing(agree: Callable[[BaseException | None], None]) -> Iterator[None]:
    """An exception on one rank raises on all, so that none is left waiting."""
    try:
        yield
    except BaseException as error:
        agree(error)
    else:
        agree(None)


@checked
class Lattice(Immutable):
    """A lattice of `extents` (X, Y, Z, T), all even, on a device and in a convention.

    With an mpi4py `communicator`, in a build with MPI, it is split over a grid of `ranks`
    (x, y, z, t). "auto" takes a grid with few halos, and a count of 0 leaves that direction to the
    library. The default is time alone, or "auto" if that would not leave even extents. Arrays then
    hold this rank's sites, sums are over all ranks, and every rank must make the same calls. The
    device "cuda" gives each rank of a node a GPU of its own, as far as they go.

    The `transport` of halos and sums is "nccl", "device" for a CUDA-aware MPI, "host", or with
    "auto" the best of these that works. NCCL is that of pip's `nvidia-nccl-cu13` if it is
    installed, and otherwise the system's.
    """

    def __init__(
        self,
        extents: Sequence[int],
        device: Device | str | None = None,
        convention: Convention | str = "default",
        *,
        communicator: Any = None,
        ranks: Sequence[int] | Literal["auto"] | None = None,
        transport: TransportName = "auto",
    ) -> None:
        def check_settings() -> tuple[Four, native.Convention]:
            self._extents = four_numbers("the extents", extents)
            self._convention = as_convention(convention)
            check_name("transport", transport)
            return self._extents, self._convention._native

        self._is_split = communicator is not None
        if communicator is None:
            settings = check_settings()
            if ranks is not None:
                raise ValueError("a grid of ranks needs a communicator")
            self._device = Device(device)
            self._native = native.Lattice(self._device._native, *settings)
            return

        if not native.HAS_MPI:
            raise NotImplementedError("this build has no MPI: build it with the feature `mpi`")
        job = native.Communicator(communicator)
        rank_on_node = job.rank_on_node()
        with _agreeing(job.agree):
            settings = check_settings()
            grid = _rank_counts(ranks, self._extents[3], communicator.size)
            if (device or default_device()) == "cuda":
                device = f"cuda:{rank_on_node % max(gpu_count(), 1)}"
            self._device = Device(device)
            if self._device.is_gpu and transport.lower() in ("auto", "nccl"):
                preload_nccl()
        self._native = native.split(communicator, self._device._native, *settings, grid, transport)

    @property
    def extents(self) -> Four:
        """(X, Y, Z, T) of the whole lattice."""
        return self._extents

    @property
    def local_extents(self) -> Four:
        """The extents of this rank's part."""
        return four_numbers("the extents", self._native.local_extents())

    @property
    def origin(self) -> Four:
        """The (x, y, z, t) of the first site of this rank's part."""
        return four_numbers("the origin", self._native.origin())

    @property
    def ranks(self) -> Four:
        """The number of ranks in x, y, z and t."""
        return four_numbers("ranks", self._native.rank_counts())

    @property
    def transport(self) -> str | None:
        """The transport in use: "nccl", "device" or "host", or None if it is not split."""
        return self._native.transport()

    @property
    def device(self) -> Device:
        """Where its fields live."""
        return self._device

    @property
    def convention(self) -> Convention:
        """What its arrays and parameters mean."""
        return self._convention

    def site_shape(self, sites: str = "all") -> Shape:
        """The axes of an array that run over "all" sites, or the "even" or the "odd" ones."""
        if sites not in ("all", "even", "odd"):
            raise ValueError(f"sites is {sites!r}, but must be one of 'all', 'even', 'odd'")
        x, y, z, t = self.local_extents
        step = 1 if sites == "all" else 2
        order = self._convention._native.site_order()
        if order == "table":
            return (x * y * z * t // step,)
        if order == "z-fastest":
            return (t, x, y, z // step)
        if order == "even-odd" and sites == "all":
            return (2, t, z, y, x // 2)
        return (t, z, y, x // step)

    def spinor_shape(self, sites: str = "all") -> Shape:
        """The shape of one spinor: by default (T, Z, Y, X, 4, 3). A batch has more axes before."""
        return (*self.site_shape(sites), 4, 3)

    def link_shape(self) -> Shape:
        """The shape of links, momenta and forces: by default (T, Z, Y, X, 4, 3, 3)."""
        order = self._convention._native.link_order()
        if order == "direction-major":
            return (4, *self.site_shape(), 3, 3)
        if order == "around-odd-sites":
            return (math.prod(self.site_shape("odd")), 4, 2, 3, 3)
        return (*self.site_shape(), 4, 3, 3)

    def _on_all_ranks(self) -> AbstractContextManager[None]:
        return _agreeing(self._native.agree) if self._is_split else nullcontext()

    def _call_on_all_ranks(self, name: str) -> AbstractContextManager[None]:
        return _agreeing(partial(self._native.end_call, name))

    def _borrow(
        self,
        name: str,
        array: object,
        dtypes: tuple[str, ...],
        shape: Shape,
        *,
        is_batch: bool = False,
        is_output: bool = False,
    ) -> native.Tensor:
        """A caller's array of this shape, before which a batch may have any axes."""
        with self._on_all_ranks():
            tensor = borrow(name, array, self._device, dtypes, is_output=is_output)
            found = tuple(tensor.shape)
            if (found[-len(shape) :] if is_batch else found) != shape or 0 in found:
                wanted = f"{shape}, or a batch of that," if is_batch else shape
                raise ValueError(f"{name} has the shape {found}, where {wanted} is needed")
        return tensor

    def __repr__(self) -> str:
        return f"Lattice({self._extents}, {self._device.name!r})"


def as_lattice(
    where: Lattice | Sequence[int], device: Device | str | None, convention: Convention | str | None
) -> Lattice:
    """The lattice that is given, or a new one of these extents."""
    if not isinstance(where, Lattice):
        return Lattice(where, device, as_convention(convention))
    if device is not None or convention is not None:
        raise TypeError("a lattice has its device and its convention: give either it or those")
    return where


def extents_of_links(shape: Shape, convention: Convention) -> Four:
    """The extents whose `link_shape` this could be."""
    order = convention._native.site_order()
    if order == "table":
        raise ValueError("the shape of openQCD's links does not give their extents: give a lattice")
    if order == "even-odd":
        axes = "(4, 2, T, Z, Y, X / 2, 3, 3)"
        if len(shape) == 8:
            return 2 * shape[5], shape[4], shape[3], shape[2]
    elif order == "z-fastest":
        axes = "(T, X, Y, Z, 4, 3, 3)"
        if len(shape) == 7:
            return shape[1], shape[2], shape[3], shape[0]
    else:
        axes = "(T, Z, Y, X, 4, 3, 3)"
        if len(shape) == 7:
            return shape[3], shape[2], shape[1], shape[0]
    raise ValueError(f"links has the shape {shape}, where {axes} is needed")
