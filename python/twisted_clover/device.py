"""The CPU and the GPUs."""

from __future__ import annotations

import os
import re
from typing import ClassVar

from ._arguments import wrong_type
from ._backend import native, why_no_gpu
from ._objects import Sealed

_VARIABLE = "TWISTED_CLOVER_DEVICE"


def gpu_count() -> int:
    """The number of GPUs that can be used: 0 without a driver, or in a build for the CPU alone."""
    return native.gpu_count()


def default_device() -> str:
    return os.environ.get(_VARIABLE) or "cpu"


class Device(Sealed):
    """Where fields live and kernels run: "cpu", "cuda" or "cuda:N".

    Its name serves wherever a device is asked for. There is one object for each device. The
    default is the one that the variable TWISTED_CLOVER_DEVICE names, or else the CPU.
    """

    _gpu: int | None
    _native: native.Device
    _opened: ClassVar[dict[int | None, Device]] = {}

    def __new__(cls, name: str | Device | None = None) -> Device:
        if isinstance(name, Device):
            return name
        what = f"the device of {_VARIABLE}" if name is None else "the device"
        name = default_device() if name is None else name
        gpu = _gpu_named(what, name)
        if gpu not in cls._opened:
            if gpu is not None and not native.HAS_CUDA:
                raise ValueError(f"{what}, '{name}', cannot be used: {why_no_gpu}")
            device = super().__new__(cls)
            device._gpu = gpu
            device._native = native.Device(gpu)
            # If two threads come here, both get the device of the first.
            cls._opened.setdefault(gpu, device)
        return cls._opened[gpu]

    @property
    def name(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    @property
    def is_gpu(self) -> bool:
        """Whether this is a GPU."""
        return self._gpu is not None

    @property
    def model(self) -> str:
        """The model of the GPU, or the CPU's number of threads."""
        return self._native.model()

    @property
    def bytes(self) -> int:
        """The memory that fields, operators and workspaces hold on it now."""
        return self._native.memory_use()[0]

    @property
    def peak_bytes(self) -> int:
        """The most that they have held at once."""
        return self._native.memory_use()[1]

    def synchronize(self) -> None:
        """Waits for the work on fields, which a GPU only queues. Arrays never need this."""
        self._native.synchronize()

    def __reduce__(self) -> tuple[type[Device], tuple[str]]:
        return Device, (self.name,)

    def __repr__(self) -> str:
        return f"Device({self.name!r})"


def _gpu_named(what: str, name: str) -> int | None:
    if not isinstance(name, str):
        raise wrong_type(what, "a name such as 'cpu' or 'cuda:0'", name)
    if name == "cpu":
        return None
    match = re.fullmatch(r"cuda(?::([0-9]{1,9}))?", name)
    if match is None:
        raise ValueError(f"{what} is '{name}', but must be cpu, cuda or cuda:N")
    return int(match[1] or 0)
