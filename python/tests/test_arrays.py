"""Arrays of NumPy in every order, and of any other library through DLPack."""

import gc
from collections.abc import Callable

import numpy as np
import pytest
import twisted_clover as tc
from reference import assert_close, noise

PSI = noise(1)


def read_only(array: np.ndarray) -> np.ndarray:
    return np.broadcast_to(array, array.shape)


def misaligned(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray,
        lambda array: array[::-1].copy()[::-1],
        lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
        lambda array: array.astype(array.dtype.newbyteorder()),
        read_only,
        misaligned,
    ],
)
def test_any_memory_order_serves(dirac: tc.Dirac, links: np.ndarray, stored: Callable) -> None:
    assert np.array_equal(dirac.apply(stored(PSI)), dirac.apply(PSI))
    assert np.array_equal(tc.Gauge(stored(links), dirac.gauge.device), dirac.gauge)


def test_a_result_is_an_array_of_its_own(dirac: tc.Dirac) -> None:
    first = dirac.apply(PSI)
    kept = first.copy()
    dirac.apply(2 * PSI)
    assert type(first) is np.ndarray
    assert first.flags.writeable
    assert np.array_equal(first, kept)


def test_out_takes_the_result(dirac: tc.Dirac) -> None:
    expected = dirac.apply(PSI)
    narrow = np.zeros(PSI.shape, np.complex64)
    assert dirac.apply(PSI.astype(np.complex64), out=narrow) is narrow
    assert_close(narrow, expected, 1e-6)
    same, field = PSI.copy(), tc.Spinor.zeros(dirac.lattice)
    assert np.array_equal(dirac.apply(same, out=same), expected)
    assert np.array_equal(dirac.apply(PSI, out=field), expected)


def test_repeated_calls_hold_no_more_memory(dirac: tc.Dirac) -> None:
    device = dirac.lattice.device
    gc.collect()
    before = device.bytes
    dirac.solve(PSI)
    after_one = device.bytes
    for _ in range(3):
        dirac.apply(dirac.solve(PSI))
    assert before < device.bytes == after_one
    dirac.free_workspace()
    assert device.bytes < before + PSI.nbytes


def test_a_field_passes_through_dlpack() -> None:
    lattice = tc.Lattice((4, 2, 6, 8))
    field = tc.Spinor(PSI, lattice)
    array = np.from_dlpack(field)
    assert np.array_equal(tc.Spinor(field, lattice, precision="soft-f64"), PSI)
    del field, lattice
    gc.collect()
    assert np.array_equal(array, PSI)


def test_an_unknown_library_needs_only_dlpack(dirac: tc.Dirac) -> None:
    class Foreign:
        def __init__(self, array: np.ndarray) -> None:
            self.__dlpack__ = array.__dlpack__
            self.__dlpack_device__ = array.__dlpack_device__

    assert np.array_equal(dirac.apply(Foreign(PSI)), dirac.apply(PSI))
    with pytest.raises(ValueError, match="C order"):
        dirac.apply(Foreign(np.asfortranarray(PSI)))
    with pytest.raises(TypeError, match="complex128"):
        dirac.apply(Foreign(PSI.real.copy()))
