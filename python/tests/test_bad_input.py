"""Wrong arguments say what was expected, and lose nothing."""

import resource
from collections.abc import Callable

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, PARAMETERS, noise

PSI = noise(1)
SHAPE = r"\(8, 6, 2, 4, 4, 3\)"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: d.apply(PSI.swapaxes(0, 3)), ValueError, f"psi has the shape .* where {SHAPE}"),
        (lambda d: d.apply(PSI.ravel()), ValueError, SHAPE),
        (lambda d: d.apply(PSI[None][:0]), ValueError, SHAPE),
        (lambda d: d.apply(np.array(1j)), ValueError, SHAPE),
        (lambda d: d.solve(PSI.real), TypeError, "b has the dtype float64, where complex128"),
        (lambda d: d.apply(PSI.astype(object)), TypeError, "complex128"),
        (lambda d: d.apply(PSI.tolist()), TypeError, "must be an array"),
        (lambda d: d.apply(None), TypeError, "must be an array"),
        (lambda d: d.apply(PSI * np.nan), ValueError, "not finite"),
        (lambda d: d.apply(PSI, "wilson"), ValueError, "'dirac', 'gamma5-dirac'"),
        (lambda d: d.apply(PSI, "schur"), ValueError, "one parity"),
        (lambda d: d.apply(PSI, rho=1.0), ValueError, "only a Schur"),
        (lambda d: d.apply(PSI, sites="red"), ValueError, "'even'"),
        (lambda d: d.apply(PSI, out=PSI[:4].copy()), ValueError, f"out has .* {SHAPE}"),
        (lambda d: d.apply(PSI, out=np.asfortranarray(PSI)), ValueError, "C order"),
        (lambda d: d.apply(PSI, out=np.broadcast_to(PSI, PSI.shape)), ValueError, "writable"),
        (
            lambda d: d.apply(tc.Spinor.zeros(d.lattice, precision="f32")),
            TypeError,
            "psi is in f32, where f64",
        ),
        (lambda d: d.apply(tc.Spinor.zeros(tc.Lattice((2, 2, 2, 2)))), ValueError, "different"),
        (lambda d: d.solve(PSI, tolerance=-1), ValueError, "tolerance"),
        (lambda d: d.solve(PSI, tolerance="small"), TypeError, "tolerance"),
        (lambda d: d.solve(PSI, guess=PSI[:4]), ValueError, SHAPE),
        (lambda d: d.solve(PSI, multigrid=True), TypeError, "must be a Multigrid"),
        (lambda d: d.solve(PSI, solver="gcr"), ValueError, "'auto', 'cg', 'multigrid'"),
        (lambda d: d.solve(PSI, batch=-1), ValueError, "batch is -1, but must not be negative"),
        (lambda d: d.solve(PSI, batch=2000), ValueError, "1024"),
        (lambda d: d.solve_shifted(PSI, []), ValueError, "shifts"),
        (lambda d: d.force(PSI, PSI, [1, 2]), ValueError, "one for each source"),
        (lambda d: tc.Dirac(PSI, kappa=0.1), TypeError, "must be a Gauge"),
        (lambda d: tc.Dirac(d.gauge.convert("f32"), kappa=0.1).solve(PSI), TypeError, "f32"),
        (lambda d: tc.Gauge(PSI), ValueError, r"\(T, Z, Y, X, 4, 3, 3\)"),
        (lambda d: tc.Gauge(np.asarray(d.gauge)[:3]), ValueError, "even"),
        (lambda d: tc.Gauge.random(d.lattice, "cpu"), TypeError, "either"),
        (lambda d: tc.Lattice((4, 4, 4)), ValueError, "four integers"),
        (lambda d: tc.Lattice((4, 4, 4, -4)), ValueError, "from 0"),
        (lambda d: tc.Lattice(EXTENTS, "gpu"), ValueError, "cpu, cuda or cuda:N"),
        (lambda d: tc.Lattice(EXTENTS, "cuda:99"), ValueError, "cuda:99|GPU 99"),
        (lambda d: tc.Lattice(EXTENTS, convention="milc"), ValueError, "'quda'"),
        (lambda d: tc.Spinor.zeros(d.lattice, 2000), ValueError, "1024"),
        (lambda d: tc.Spinor.point_sources(d.lattice, (4, 0, 0, 0)), ValueError, "within"),
        (lambda d: tc.Pion.measure(d, wall=8), ValueError, "within"),
        (lambda d: tc.Pion.measure(d, batch=0), ValueError, "batch is 0, but must be from 1"),
        (lambda d: tc.Pion.measure(d, precision="f32"), TypeError, "precision"),
        (lambda d: tc.Pion.measure(d, tolerance="small"), TypeError, "tolerance must be a real"),
        (lambda d: tc.Spinor.wall_sources(d.lattice, -1), ValueError, "time is -1"),
        (lambda d: tc.Gauge.random(d.lattice, seed=2**64), ValueError, "seed is"),
        (lambda d: d.solve(PSI, max_iterations=1e5), TypeError, "max_iterations must be an int"),
        (lambda d: d.solve(PSI, progress=True), TypeError, "progress must be a function"),
        (lambda d: d.apply(PSI, adjoint="no"), TypeError, "adjoint must be True or False"),
        (lambda d: d.solve_shifted(PSI, [1j]), TypeError, "shifts must be real"),
        (lambda d: setattr(d, "mu", np.complex128(1j)), TypeError, "mu must be a real"),
        (lambda d: d.gauge.write(None), TypeError, "path must be"),
        (lambda d: tc.Spinor(PSI, d.lattice).apply_gamma(np.eye(4)), TypeError, "gamma must be a"),
        (lambda d: tc.Spinor.zeros(d.lattice, 2.0), TypeError, "batch must be an integer"),
        (lambda d: tc.Spinor.zeros(d.lattice, 2)[..., 0], IndexError, "batch"),
        (lambda d: tc.Boundary(theta=0.5), ValueError, "theta must be four"),
    ],
)
def test_refusals(dirac: tc.Dirac, call: Callable, error: type[Exception], message: str) -> None:
    before = dirac.apply(PSI)
    with pytest.raises(error, match=message):
        call(dirac)
    assert np.array_equal(dirac.apply(PSI), before)


def test_a_refused_call_leaves_its_output_alone(dirac: tc.Dirac) -> None:
    out, field = PSI.copy(), tc.Spinor(PSI, dirac.lattice)
    with pytest.raises(ValueError, match="tolerance"):
        dirac.solve(PSI, tolerance=0, out=out)
    with pytest.raises(RuntimeError, match="both the input and the output"):
        dirac.apply(field, out=field)
    for wrong in [{"tolerance": 0}, {"system": "schur"}, {"guess": np.nan * PSI}, {"rho": 1}]:
        with pytest.raises(ValueError, match="tolerance|parity|not finite|rho"):
            dirac.solve(PSI, out=field, **{"guess": 2 * PSI} | wrong)
    with pytest.raises(RuntimeError, match="both the input and the output"):
        dirac.solve(field, guess=2 * PSI, out=field)
    assert np.array_equal(out, PSI)
    assert np.array_equal(field, PSI)


def test_too_much_memory_is_a_memory_error(gauge: tc.Gauge, device: str) -> None:
    limits = resource.getrlimit(resource.RLIMIT_AS)
    if device == "cpu" and limits[0] == resource.RLIM_INFINITY:
        # A host may promise memory that it does not have.
        resource.setrlimit(resource.RLIMIT_AS, (2**40, limits[1]))
    try:
        with pytest.raises(MemoryError, match=f"{3 * 2**40} more bytes"):
            tc.Spinor.zeros(tc.Lattice((64, 64, 64, 64), device), 1024)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert tc.Dirac(gauge, **PARAMETERS).solve(PSI).any()
