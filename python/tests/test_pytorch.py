"""PyTorch's tensors, on the CPU too if it is installed."""

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, PARAMETERS, noise

torch = pytest.importorskip("torch")
PSI = noise(1)


def test_tensors_go_in_and_out(dirac: tc.Dirac, device: str) -> None:
    psi, expected = torch.asarray(PSI, device=device), dirac.apply(PSI)
    assert np.array_equal(dirac.apply(psi[None]).cpu()[0], expected)
    assert np.array_equal(torch.from_dlpack(tc.Spinor(psi, dirac.lattice)).cpu(), PSI)
    with torch.inference_mode():
        out = torch.zeros_like(psi)
    assert np.array_equal(dirac.apply(psi, out=out).cpu(), expected)


def test_autograd_learns_that_a_saved_tensor_was_written(dirac: tc.Dirac, device: str) -> None:
    saved = torch.asarray(PSI, device=device, copy=True)
    weight = torch.ones_like(saved, requires_grad=True)
    loss = (weight * saved).real.sum()
    with pytest.raises(ValueError, match="requires a gradient"):
        dirac.apply(PSI, out=weight)
    with pytest.raises(ValueError, match="tolerance"):
        dirac.solve(PSI, tolerance=0, out=saved)
    loss.backward(retain_graph=True)
    dirac.apply(PSI, out=saved.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.skipif(tc.gpu_count() < 2, reason="needs two GPUs")
def test_a_tensor_may_be_on_a_gpu_that_is_not_the_current_one() -> None:
    dirac = tc.Dirac(tc.Gauge.random(EXTENTS, "cuda:1"), **PARAMETERS)
    psi = torch.asarray(PSI, device="cuda:1")
    with torch.cuda.device(0):
        image = dirac.apply(psi)
        assert (image.device, torch.cuda.current_device()) == (psi.device, 0)
    assert np.array_equal(image.cpu(), dirac.apply(PSI))
