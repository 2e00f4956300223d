"""The arrays of NumPy, CuPy, PyTorch and JAX, which all pass through DLPack."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeVar

import numpy as np

from ._arguments import wrong_type
from ._backend import native
from .device import Device

Shape = tuple[int, ...]

COMPLEX = ("complex128", "complex64")
REAL = ("float64", "float32")

# DLPack's numbers for kinds of memory.
HOST = 1
CUDA = 2
CUDA_MANAGED = 13
# Its number for the stream that a GPU works on.
LEGACY_DEFAULT_STREAM = 1
# What DLPack needs of an array of NumPy, which before 2.1 passes no read-only one.
NUMPY_FLAGS: Any = "CAW" if np.lib.NumpyVersion(np.__version__) < "2.1.0" else "CA"


class Array(Protocol):
    """Anything that DLPack can pass."""

    def __dlpack__(self) -> Any: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...


Spinors = TypeVar("Spinors", bound=Array)


def dtype_for(precision: str, dtypes: tuple[str, str] = COMPLEX) -> str:
    """The narrower of two dtypes, unless it would lose digits."""
    return dtypes[0] if precision in ("f64", "soft-f64") else dtypes[1]


def check_is_array(name: str, array: object) -> None:
    if not hasattr(array, "__dlpack_device__"):
        raise wrong_type(name, "an array of NumPy, CuPy, PyTorch or JAX", array)


def gpu_of(array: Array) -> str | None:
    kind, number = array.__dlpack_device__()
    return f"cuda:{number}" if kind in (CUDA, CUDA_MANAGED) else None


def _is_of(module: str, class_name: str, array: object) -> bool:
    """It imports nothing: whoever has such an array has imported its library."""
    return isinstance(array, getattr(sys.modules.get(module), class_name, ()))


def _in_c_order(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np.require(array, array.dtype.newbyteorder("="), NUMPY_FLAGS)
    if _is_of("torch", "Tensor", array):
        # PyTorch keeps a conjugation or a sign as a flag, which DLPack lacks.
        return array.detach().resolve_conj().resolve_neg().contiguous()
    if _is_of("cupy", "ndarray", array):
        return sys.modules["cupy"].ascontiguousarray(array)
    return array


def _making_its_gpu_current(array: Any) -> AbstractContextManager[object]:
    """PyTorch and CuPy hand over an array, and order its stream, only on their current GPU."""
    context: AbstractContextManager[object] = nullcontext()
    if _is_of("torch", "Tensor", array) and array.is_cuda:
        context = sys.modules["torch"].cuda.device(array.device)
    elif _is_of("cupy", "ndarray", array):
        context = array.device
    return context


def _capsule(array: Any) -> object:
    request = {"stream": LEGACY_DEFAULT_STREAM} if gpu_of(array) else {}
    try:
        return array.__dlpack__(**request, max_version=(1, 0))
    except TypeError:
        # DLPack has no versions in NumPy before 2.1, or PyTorch before 2.9.
        return array.__dlpack__(**request)


def mark_as_changed(array: Any) -> None:
    """Autograd counts writes in place, to refuse a gradient from a tensor that it has saved."""
    if _is_of("torch", "Tensor", array) and not array.is_inference():
        array[:0].zero_()


def _check_output(name: str, array: Any) -> None:
    """DLPack would hide these faults, or name them badly."""
    if _is_of("jax", "Array", array):
        raise TypeError(f"{name} must be writable, which no array of JAX is")
    if isinstance(array, np.ndarray):
        is_plain = array.flags.carray and array.dtype.isnative
    elif _is_of("torch", "Tensor", array):
        if array.requires_grad:
            raise ValueError(f"{name} requires a gradient, but autograd cannot follow this call")
        is_plain = not (array.is_conj() or array.is_neg())
    else:
        return
    if not is_plain:
        raise ValueError(f"{name} must be writable and contiguous, in C order")


def borrow(
    name: str, array: Any, device: Device, dtypes: tuple[str, ...], *, is_output: bool = False
) -> native.Tensor:
    """An input is copied, on its own device, if it is not in C order."""

    def check_dtype(dtype: object) -> None:
        found = dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
        if found not in dtypes:
            raise TypeError(f"{name} has the dtype {found}, where {' or '.join(dtypes)} is needed")

    check_is_array(name, array)
    if hasattr(array, "dtype"):
        check_dtype(array.dtype)
    if is_output:
        _check_output(name, array)
    try:
        with _making_its_gpu_current(array):
            capsule = _capsule(array if is_output else _in_c_order(array))
        tensor = native.Tensor(capsule, device._native)
    except (ValueError, BufferError) as error:
        raise ValueError(f"{name}: {error}") from None
    check_dtype(tensor.dtype)
    return tensor


class ArrayLibrary:
    """Makes arrays like a given one, where that lies. It does not keep that array alive."""

    def __init__(self, like: Any = None) -> None:
        if like is not None:
            check_is_array("like", like)
        self._is_torch = _is_of("torch", "Tensor", like)
        self._is_cupy = _is_of("cupy", "ndarray", like)
        self._device = (like is not None and gpu_of(like)) or "cpu"
        self._from_dlpack = None
        if hasattr(like, "__array_namespace__") and not isinstance(like, np.ndarray):
            self._from_dlpack = like.__array_namespace__().from_dlpack

    def empty(self, device: Device, shape: Shape, dtype: str) -> tuple[Any, native.Tensor]:
        """An array to `adopt`, once a field on `device` has written to the tensor."""
        array = self._allocate(shape, dtype)
        return array, borrow("the result", array, device, (dtype,), is_output=True)

    def adopt(self, array: Any) -> Any:
        if self._is_torch or self._is_cupy or self._from_dlpack is None:
            return array
        return self._from_dlpack(array)

    def _allocate(self, shape: Shape, dtype: str) -> Any:
        # The memory pools of PyTorch and CuPy are quicker than the driver's allocations.
        if self._is_torch:
            torch = sys.modules["torch"]
            try:
                return torch.empty(shape, dtype=getattr(torch, dtype), device=self._device)
            except torch.cuda.OutOfMemoryError as error:
                raise MemoryError(str(error)) from error
        if self._is_cupy:
            cupy = sys.modules["cupy"]
            with cupy.cuda.Device(Device(self._device)._gpu):
                return cupy.empty(shape, dtype)
        if self._device == "cpu":
            return np.empty(shape, dtype)
        return native.Buffer(Device(self._device)._native, shape, dtype)
