"""The arrays of CuPy, PyTorch and JAX. On a GPU all three must be installed."""

import importlib
import os
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import twisted_clover as tc
from reference import PARAMETERS, assert_close, noise

pytestmark = pytest.mark.skipif(
    os.environ.get("TWISTED_CLOVER_DEVICE", "cpu") == "cpu", reason="needs a GPU"
)

PSI = noise(1)


@pytest.fixture(params=["cupy", "torch", "jax.numpy"])
def library(request: pytest.FixtureRequest) -> SimpleNamespace:
    module = importlib.import_module(request.param)
    where = {"device": "cuda"} if request.param == "torch" else {}
    download = {"cupy": lambda it: it.get(), "torch": lambda it: it.cpu().numpy()}
    return SimpleNamespace(
        module=module,
        upload=lambda array: module.asarray(array, **where),
        download=download.get(request.param, np.asarray),
    )


def test_results_are_of_the_callers_library_and_on_the_gpu(
    library: SimpleNamespace, dirac: tc.Dirac, links: np.ndarray
) -> None:
    gauge, psi = tc.Gauge(library.upload(links)), library.upload(PSI)
    assert gauge.device.is_gpu
    theirs = tc.Dirac(gauge, **PARAMETERS)
    for found, expected in [
        (theirs.apply(psi), dirac.apply(PSI)),
        (theirs.solve(psi), dirac.solve(PSI)),
        (theirs.force(psi, psi), dirac.force(PSI, PSI)),
        (gauge.force(beta=6.0), dirac.gauge.force(beta=6.0)),
        (library.module.from_dlpack(tc.Spinor(psi, gauge.lattice)), PSI),
    ]:
        assert type(found) is type(psi)
        assert found.__dlpack_device__() == psi.__dlpack_device__()
        assert np.array_equal(library.download(found), expected)


def test_views_and_narrow_arrays_serve(library: SimpleNamespace, dirac: tc.Dirac) -> None:
    view = library.upload(PSI.swapaxes(0, 2).conj().copy()).swapaxes(0, 2).conj()
    assert np.array_equal(library.download(dirac.apply(view)), dirac.apply(PSI))
    narrow = library.upload(PSI.astype(np.complex64))
    assert_close(library.download(dirac.apply(narrow)), dirac.apply(PSI), 1e-6)


def test_out_is_written_or_refused(library: SimpleNamespace, dirac: tc.Dirac) -> None:
    out = library.upload(np.zeros_like(PSI))
    if library.module.__name__ == "jax.numpy":
        with pytest.raises(TypeError, match="writable"):
            dirac.apply(PSI, out=out)
    else:
        assert np.array_equal(library.download(dirac.apply(PSI, out=out)), dirac.apply(PSI))


def test_wrong_arrays_are_refused(
    library: SimpleNamespace, dirac: tc.Dirac, links: np.ndarray
) -> None:
    with pytest.raises(ValueError, match="on cuda:0, but the lattice is on cpu"):
        tc.Gauge(library.upload(links), "cpu")
    with pytest.raises(TypeError, match="float64, where complex128 or complex64"):
        dirac.apply(library.upload(PSI.real.copy()))


def test_cupys_stream_is_waited_for(dirac: tc.Dirac) -> None:
    import cupy

    wait = cupy.RawKernel(
        """extern "C" __global__ void wait() {
            for (long long start = clock64(); clock64() - start < 400000000;) {}
        }""",
        "wait",
    )
    expected, values = dirac.apply(PSI), cupy.asarray(PSI)
    # The first round compiles kernels, which waits for the device and so would hide a race.
    for factor in (1, 2):
        psi = cupy.zeros_like(values)
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True):
            wait((1,), (1,), ())
            cupy.multiply(values, factor, out=psi)
            assert np.array_equal(dirac.apply(psi).get(), factor * expected)


def test_pytorchs_stream_is_waited_for(dirac: tc.Dirac) -> None:
    import torch

    expected, values = dirac.apply(PSI), torch.asarray(PSI, device="cuda")
    for factor in (1, 2):
        psi = torch.zeros_like(values)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(400_000_000)
            torch.mul(values, factor, out=psi)
            assert np.array_equal(dirac.apply(psi).cpu(), factor * expected)


def test_their_host_arrays_stay_on_the_host(dirac: tc.Dirac) -> None:
    import jax
    import torch

    arrays: list[Any] = [
        torch.asarray(PSI.conj()).conj(),
        torch.asarray(PSI).pin_memory(),
        jax.device_put(PSI, jax.devices("cpu")[0]),
    ]
    for psi in arrays:
        image = dirac.apply(psi)
        assert (type(image), image.device) == (type(psi), psi.device)
        assert np.array_equal(image, dirac.apply(PSI))
