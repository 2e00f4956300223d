"""Sources, gamma matrices, correlators and the example."""

import os
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import reference
import twisted_clover as tc
from reference import GAMMA5, GAMMAS, PARAMETERS, SITES, assert_close, noise


def by_slice(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x.conj() * y).sum(axis=(-5, -4, -3, -2, -1))


@pytest.mark.parametrize("name", tc.GAMMA_NAMES)
def test_gamma_matrices(gauge: tc.Gauge, name: str) -> None:
    factors = dict(zip("xyzt51", [*GAMMAS, GAMMA5, np.eye(4)], strict=True))
    matrix = reduce(np.matmul, [factors[letter] for letter in name])
    assert np.array_equal(tc.gamma(name), matrix)
    x, y = noise(1, (2, 3, *SITES, 4, 3))
    left, right = (tc.Spinor(it, gauge.lattice) for it in (x, y))
    assert_close(left.inner_products_by_slice(name, right), by_slice(x, matrix @ y))
    right.apply_gamma(name)
    assert_close(right, matrix @ y)


def test_vector_algebra(gauge: tc.Gauge) -> None:
    x, y = noise(1), noise(2)
    field, other = tc.Spinor(x, gauge.lattice), tc.Spinor(y, gauge.lattice)
    assert_close(field.inner_products(other), np.vdot(x, y))
    field.axpby(2j, other, -1)
    field.axpy(0.5, field)
    assert_close(field.copy(), 1.5 * (2j * y - x))
    assert_close(other.norms_squared(), np.vdot(y, y).real)
    assert_close(other.norms_squared_by_slice(), by_slice(y, y).real)


def test_sources(gauge: tc.Gauge) -> None:
    points = np.asarray(tc.Spinor.point_sources(gauge.lattice, (3, 1, 4, 7)))
    assert np.array_equal(points[:, 7, 4, 1, 3].reshape(12, 12), np.eye(12))
    assert np.count_nonzero(points) == 12

    walls = np.asarray(tc.Spinor.wall_sources(gauge.lattice, 5, seed=2))
    field = tc.Spinor.zeros(gauge.lattice, 2)
    field.set_wall_source(5, seed=2, source=1)
    field.set_point_source((3, 1, 4, 7), 2, 1)
    assert np.array_equal(field[0], points[7])
    assert_close(np.abs(field[1]), np.abs(walls.sum(axis=0)))
    assert_close(np.abs(walls).sum(axis=0)[5], np.ones((*SITES[1:], 4, 3)))
    assert np.array_equal(walls[0, ..., 0, :], walls[3, ..., 3, :])


def test_the_twisted_ward_identity_holds_on_every_slice(dirac: tc.Dirac, links: np.ndarray) -> None:
    """The point-split vector current loses 2 kappa mu C(t) on each slice, and gains the source."""
    kappa, mu, _ = PARAMETERS.values()
    b = tc.Spinor.point_sources(dirac.lattice, (1, 0, 2, 3))[4]
    x = dirac.solve(b, tolerance=1e-12)
    values = np.asarray(x)
    forward = np.zeros(SITES[0])
    for t in range(SITES[0]):
        next_slice = np.zeros_like(values)
        next_slice[(t + 1) % SITES[0]] = values[(t + 1) % SITES[0]]
        forward[t] = kappa * by_slice(values, GAMMA5 @ reference.hop(links, next_slice))[t].imag
    contact = x.inner_products_by_slice("5", b).imag
    loss = 2 * kappa * mu * x.norms_squared_by_slice()
    assert loss.min() > 1e-7
    assert np.abs(forward - np.roll(forward, 1) + contact - loss).max() < 1e-12 * np.linalg.norm(
        values
    )


def test_the_pion(dirac: tc.Dirac) -> None:
    kappa, mu, _ = PARAMETERS.values()
    x = dirac.solve(
        np.asarray(tc.Spinor.point_sources(dirac.lattice, (1, 0, 2, 1))), tolerance=1e-12
    )
    pseudoscalar, axial = (by_slice(x, it).sum(axis=0).real for it in (x, GAMMAS[3] @ x))
    pion = tc.Pion.measure(dirac, (1, 0, 2, 1), batch=5)
    assert pion.correlator == pytest.approx(pseudoscalar, rel=1e-7)
    assert_close(pion.axial_correlator, axial, 1e-9)

    mass = np.arccosh(pseudoscalar[6] / pseudoscalar[5])
    element = 2 * kappa * np.sqrt(mass * pseudoscalar[5] * np.exp(4 * mass))
    assert pion.effective_mass()[5] == pytest.approx(mass)
    assert pion.decay_constant()[5] == pytest.approx(2 * mu * element / (mass * np.sinh(mass)))
    assert pion.pcac_mass()[3] == pytest.approx((axial[2] - axial[4]) / (4 * pseudoscalar[3]))
    assert np.isnan(pion.pcac_mass()[1])

    wall = tc.Pion.measure(dirac, wall=6, draw=1)
    mean = tc.Pion.mean(iter([pion, wall]))
    assert mean.correlator[2] == pytest.approx((pion.correlator[3] + wall.correlator[0]) / 2)
    dirac.mu = 0.3
    with pytest.raises(ValueError, match="differ"):
        tc.Pion.mean([pion, tc.Pion.measure(dirac, wall=6)])


def test_a_smeared_pion_is_the_meson_of_a_smeared_propagator(device: str) -> None:
    gauge = tc.Gauge.random((4, 4, 4, 4), device)
    dirac, links = tc.Dirac(gauge, **PARAMETERS), gauge.ape(0.5, 2)
    sources = links.smear(tc.Spinor.point_sources(gauge.lattice, (0, 0, 0, 0)), 0.7, 3)
    quark = links.smear(dirac.solve(sources), 0.7, 1)
    smearing = tc.PionSmearing(links, 0.7, source_steps=3, sink_steps=1)
    pion = tc.Pion.measure(dirac, smearing=smearing)
    assert pion.correlator == pytest.approx(tc.meson(quark, quark)[0].real, rel=1e-7)
    assert np.isnan([pion.pcac_mass(), pion.decay_constant()]).all()
    alike = tc.Pion.measure(dirac, smearing=tc.PionSmearing(links, 0.7, 1))
    assert alike.smearing_steps == (1, 1)
    with pytest.raises(ValueError, match="smearing"):
        tc.Pion.mean([pion, alike])
    with pytest.raises(TypeError, match="takes no guess"):
        tc.Pion.measure(dirac, smearing=smearing, guess=quark)


def test_the_pion_takes_the_options_of_a_solve(device: str) -> None:
    dirac = tc.Dirac(tc.Gauge.random((4, 4, 4, 4), device), **PARAMETERS)
    reports: list[tc.SourceReport] = []
    pion = tc.Pion.measure(dirac, wall=1, batch=3, progress=reports.append)
    assert {now.source for now in reports} == {0, 1, 2, 3}
    assert (len(dirac.report.sources), dirac.report.batch) == (4, 3)
    assert dirac.report.slice_residual <= 30e-10

    other = tc.Pion.measure(dirac, wall=1, multigrid=tc.Multigrid(dirac), slice_tolerance=np.inf)
    assert (dirac.report.solver, dirac.report.slice_residual) == ("multigrid", None)
    assert other.correlator == pytest.approx(pion.correlator, rel=1e-7)

    x = tc.Spinor.zeros(dirac.lattice, 4)
    assert tc.Pion.measure(dirac, wall=1, out=x).correlator == pytest.approx(pion.correlator)
    assert tc.Pion.measure(dirac, wall=1, guess=x).correlator == pytest.approx(pion.correlator)
    assert dirac.report.iterations == 0

    with pytest.raises(ZeroDivisionError):
        tc.Pion.measure(dirac, progress=lambda _: 1 / 0)
    with pytest.raises(tc.NotConvergedError) as caught:
        tc.Pion.measure(dirac, wall=1, max_iterations=20)
    assert (caught.value.cause, caught.value.report) == ("iteration-limit", dirac.report)
    assert caught.value.solution.correlator == pytest.approx(pion.correlator, rel=0.5)


def test_the_example_gives_a_mass_and_a_plot(tmp_path: Path) -> None:
    example = Path(__file__).resolve().parents[1] / "examples" / "pion.py"
    command = [sys.executable, example, "4", "4"]
    environment = os.environ | {"MPLBACKEND": "agg"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    mass, error = map(float, re.fullmatch(r"a m = (\S+) \+- (\S+)\n", printed).groups())
    assert 0 < error < mass < 3
    assert (tmp_path / "pion.svg").stat().st_size > 1000
