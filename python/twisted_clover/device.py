"""The CPU and the GPUs."""

from __future__ import annotations

import re
from typing import ClassVar

from ._backend import native, why_no_gpu


def gpu_count() -> int:
    """The number of GPUs that can be used: 0 without a driver, or in a build for the CPU alone."""
    return native.gpu_count()


class Device:
    """Where fields live and kernels run: "cpu", "cuda" or "cuda:N".

    Its name serves wherever a device is asked for. There is one object for each device.
    """

    name: str
    """Either "cpu" or "cuda:N"."""
    _gpu: int | None
    _native: native.Device
    _opened: ClassVar[dict[int | None, Device]] = {}

    def __new__(cls, name: str | Device = "cpu") -> Device:
        if isinstance(name, Device):
            return name
        gpu = _gpu_named(name)
        if gpu not in cls._opened:
            if gpu is not None and not native.HAS_CUDA:
                raise ValueError(f"the device '{name}' cannot be used: {why_no_gpu}")
            device = super().__new__(cls)
            device.name = "cpu" if gpu is None else f"cuda:{gpu}"
            device._gpu = gpu
            device._native = native.Device(gpu)
            # If two threads come here, both get the device of the first.
            cls._opened.setdefault(gpu, device)
        return cls._opened[gpu]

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


def _gpu_named(name: str) -> int | None:
    if not isinstance(name, str):
        raise TypeError(f"a device is a name such as 'cpu' or 'cuda:0', not {type(name).__name__}")
    if name == "cpu":
        return None
    match = re.fullmatch(r"cuda(?::([0-9]{1,9}))?", name)
    if match is None:
        raise ValueError(f"'{name}' is not a device: use cpu, cuda or cuda:N")
    return int(match[1] or 0)
