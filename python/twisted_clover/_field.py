"""What the fields on a device share: the ways to get their values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arrays import CUDA, HOST, Array, ArrayLibrary, Shape
from ._backend import native
from ._objects import Handle
from ._ranks import on_all_ranks
from .device import Device
from .lattice import Lattice

_NO_VIEW = "a field is stored in tiles, so an array of its values is always a copy"

Kind = TypeVar("Kind", bound="Field")


@on_all_ranks
class Field(Handle, ABC):
    """A field on a device.

    `numpy.asarray(field)` copies it to the host, and the `from_dlpack` of CuPy, PyTorch or JAX to
    an array on its device.
    """

    _lattice: Lattice
    _native: Any

    @classmethod
    def _wrap(cls: type[Kind], lattice: Lattice, field: object) -> Kind:
        self = cls.__new__(cls)
        self._lattice = lattice
        self._native = field
        return self

    @property
    def lattice(self) -> Lattice:
        """The lattice that it belongs to."""
        return self._lattice

    @property
    def device(self) -> Device:
        """Where it lives."""
        return self._lattice.device

    @property
    @abstractmethod
    def shape(self) -> Shape:
        """The shape of its array."""

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """The dtype of its array."""

    def to_array(self, like: Array | None = None) -> Any:
        """Its values in an array of NumPy, or of the library and on the device of `like`."""
        return self._export(ArrayLibrary(like), self.shape, self.dtype.name)

    def _export(self, library: ArrayLibrary, shape: Shape, dtype: str, **format: str) -> Any:
        with self._lattice._on_all_ranks():
            array, tensor = library.empty(self.device, shape, dtype)
        self._native.export(tensor, **format)
        return library.adopt(array)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(_NO_VIEW)
        return np.asarray(self.to_array(), dtype)

    def __dlpack__(self, *, copy: bool | None = None, **request: Any) -> Any:
        if copy is False:
            raise BufferError(_NO_VIEW)
        with self._lattice._on_all_ranks():
            buffer = native.Buffer(self.device._native, self.shape, self.dtype.name)
        self._native.export(native.Tensor(buffer.__dlpack__(), self.device._native))
        return buffer.__dlpack__(**request)

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self.device._gpu
        return (HOST, 0) if gpu is None else (CUDA, gpu)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape} on {self.device.name}>"
