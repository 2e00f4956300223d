"""Arrays of NumPy in every order, and of any other library through DLPack."""

import gc
from collections.abc import Callable

import numpy as np
import pytest
import twisted_clover as tc
from reference import assert_close, noise, on_odd_sites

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


def test_an_axis_of_length_one_may_have_any_stride(dirac: tc.Dirac) -> None:
    expected = dirac.apply(PSI)[None]
    assert np.array_equal(dirac.apply(PSI[None]), expected)
    assert np.array_equal(dirac.apply(np.array([PSI, PSI])[::2]), expected)
    assert np.array_equal(dirac.apply(PSI[None], out=np.zeros_like(PSI)[None]), expected)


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


@pytest.mark.parametrize("size", [1e50, 1e-50])
def test_single_precision_refuses_what_it_cannot_hold(dirac: tc.Dirac, size: float) -> None:
    out, wide = np.ones(PSI.shape, np.complex64), tc.Spinor(size * PSI, dirac.lattice)
    with pytest.raises(ValueError, match="out, of the dtype complex64"):
        dirac.apply(wide, out=out)
    assert np.all(out == 1)
    with pytest.raises(ValueError, match="not finite in this precision|too small"):
        wide.copy("f32")
    with pytest.raises(ValueError, match="not finite in this precision|too small"):
        tc.Spinor.zeros(dirac.lattice, precision="f32").overwrite(wide)


@pytest.mark.parametrize("index", [1, -2, np.s_[1:], np.s_[::-2], (2, 0), np.s_[:, 1], np.s_[::-1]])
def test_entries_of_a_batch_are_read_and_written(gauge: tc.Gauge, index: object) -> None:
    values = noise(2, (3, 2, *PSI.shape))
    field = tc.Spinor(values, gauge.lattice)
    assert np.array_equal(field[index], values[index])
    field[index] = values[index] = 2j * values[index]
    assert np.array_equal(field, values)
    field[::-1] = field
    assert np.array_equal(field, values[::-1])
    with pytest.raises(ValueError, match="not finite"):
        field[index] = np.nan * values[index]
    assert np.array_equal(field, values[::-1])


def test_a_copy_of_entries_is_not_written_in_place_of_their_batch(dirac: tc.Dirac) -> None:
    x = tc.Spinor.zeros(dirac.lattice, (2, 2))
    with pytest.raises(ValueError, match=r"x\[i\] = result"):
        dirac.apply(PSI, out=x[0][1])
    with pytest.raises(ValueError, match=r"x\[i\] = result"):
        x[0][1] = PSI
    own, entry, row = x[0, 1].copy(), x[0, 1], x[0]
    del x
    with pytest.raises(ValueError, match=r"x\[i\] = result"):
        dirac.apply(PSI, out=row[1])
    for out in (own, entry):
        assert np.array_equal(dirac.apply(PSI, out=out), dirac.apply(PSI))


def test_batches_must_list_their_sources_in_one_order(dirac: tc.Dirac) -> None:
    def zeros(*batch: int) -> tc.Spinor:
        return tc.Spinor.zeros(dirac.lattice, batch, sites="odd")

    b, shifts = tc.Spinor(noise(2, zeros(2).shape), dirac.lattice, sites="odd"), [0.1, 1, 10]
    x = dirac.solve_shifted(b, shifts)
    assert np.array_equal(dirac.solve_shifted(b, shifts, out=zeros(6))[3], x[1, 1])
    for call in [
        lambda other: dirac.solve_shifted(b, shifts, out=other),
        lambda other: dirac.solve(x, "schur", guess=other),
        lambda other: dirac.force(other, x),
        lambda other: dirac.force(x, x, np.ones(other.batch)),
        lambda other: x.axpy(1, other),
        x.inner_products,
        x.overwrite,
    ]:
        with pytest.raises(ValueError, match=r"batch \(2, 3\), where \(3, 2\)"):
            call(zeros(2, 3))


def test_a_doublets_flavours_are_in_the_last_axis(dirac: tc.Dirac) -> None:
    dirac.epsilon = 0.2
    pairs = noise(2, (12, *on_odd_sites(PSI).shape))

    def image(*batch: int) -> np.ndarray:
        spinors = pairs.reshape(*batch, *pairs.shape[1:])
        return dirac.apply(spinors, "schur", sites="odd").reshape(pairs.shape)

    for batch in [(6, 2), (2, 3, 2), (3, 4), (6, 2, 1)]:
        assert np.array_equal(image(*batch), image(12))
    for batch in [(4, 3), (2, 6), (2, 2, 3)]:
        with pytest.raises(ValueError, match="last axis"):
            image(*batch)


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
    lattice = tc.Lattice((4, 2, 6, 8), "cpu")
    field = tc.Spinor(PSI, lattice)
    array = np.from_dlpack(field)
    assert np.array_equal(tc.Spinor(field, lattice, precision="soft-f64"), PSI)
    del field, lattice
    gc.collect()
    assert np.array_equal(array, PSI)


def test_an_unknown_library_needs_only_dlpack(dirac: tc.Dirac) -> None:
    class Foreign:
        def __init__(self, array: np.ndarray) -> None:
            # As in libraries from before DLPack had versions.
            self.__dlpack__ = lambda stream=None: array.__dlpack__()
            self.__dlpack_device__ = array.__dlpack_device__

    assert np.array_equal(dirac.apply(Foreign(PSI)), dirac.apply(PSI))
    with pytest.raises(ValueError, match="C order"):
        dirac.apply(Foreign(np.asfortranarray(PSI)))
    with pytest.raises(TypeError, match="complex128"):
        dirac.apply(Foreign(PSI.real.copy()))
