"""The fields that the tests share, on the device that TWISTED_CLOVER_DEVICE names."""

import os

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, PARAMETERS

# JAX would otherwise take most of the GPU's memory, and round to complex64.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "true")


@pytest.fixture(scope="session")
def device() -> str:
    return os.environ.get("TWISTED_CLOVER_DEVICE", "cpu")


@pytest.fixture(scope="session")
def links() -> np.ndarray:
    return np.asarray(tc.Gauge.random(EXTENTS))


@pytest.fixture
def gauge(links: np.ndarray, device: str) -> tc.Gauge:
    return tc.Gauge(links, device)


@pytest.fixture
def dirac(gauge: tc.Gauge) -> tc.Dirac:
    return tc.Dirac(gauge, **PARAMETERS)
