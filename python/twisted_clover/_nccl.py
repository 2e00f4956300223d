"""Finds the NCCL that pip installs, which lies outside the loader's path."""

from __future__ import annotations

import ctypes
import importlib.util
from contextlib import suppress
from pathlib import Path


def preload_nccl() -> None:
    """Loads the library of this interpreter's `nvidia.nccl`, so that it is found by its name.

    Without that package, or if its library does not load, the system's is tried as usual.
    """
    with suppress(ImportError, OSError):
        spec = importlib.util.find_spec("nvidia.nccl")
        for folder in (spec and spec.submodule_search_locations) or ():
            library = Path(folder, "lib", "libnccl.so.2")
            if library.is_file():
                ctypes.CDLL(str(library))
                return
