"""Forces against finite differences, and a trajectory."""

from collections.abc import Callable

import numpy as np
import pytest
import reference
import twisted_clover as tc
from reference import PARAMETERS, assert_close, dagger, noise, on_odd_sites

X, Y = noise(1), noise(2)


def check_force(force: np.ndarray, gauge: tc.Gauge, action: Callable[[tc.Gauge], float]) -> None:
    direction = tc.Momentum.zeros(gauge.lattice)
    direction.set_gaussian(seed=3)

    def moved(step: float) -> tc.Gauge:
        links = tc.EvolvingGauge(gauge)
        links.update(step, direction)
        return links.gauge

    slope = (action(moved(1e-5)) - action(moved(-1e-5))) / 2e-5
    assert force.shape == gauge.shape
    assert_close(dagger(force), -force)
    trace = np.trace(np.asarray(direction) @ force, axis1=-2, axis2=-1).sum()
    assert -trace == pytest.approx(slope, rel=1e-6)


def test_the_gauge_force(gauge: tc.Gauge) -> None:
    check_force(gauge.force(beta=1.726, c1=-0.331), gauge, lambda it: it.action(1.726, -0.331))
    assert gauge.action(6.0) == pytest.approx(6.0 * 6 * X.size / 12 * (1 - gauge.plaquette()))


def test_the_force_of_a_bilinear(gauge: tc.Gauge, dirac: tc.Dirac) -> None:
    force = dirac.force(Y, X)
    check_force(force, gauge, lambda it: np.vdot(Y, reference.dirac(np.asarray(it), X)).real)
    y, x = (tc.Spinor(np.array([it, it]), gauge.lattice) for it in (Y, X))
    assert_close(dirac.force(y, x, [2, -0.5]), 1.5 * force)


def test_a_sum_of_fermion_forces(gauge: tc.Gauge, dirac: tc.Dirac) -> None:
    x, y = on_odd_sites(X), on_odd_sites(Y)

    def action(links: tc.Gauge) -> float:
        moved = tc.Dirac(links, **PARAMETERS)
        image = moved.apply(x, "schur", sites="odd", rho=0.1)
        return np.vdot(image + 3 * y, image).real - 2 * moved.log_det("even")

    terms = tc.FermionForce(gauge.lattice)
    terms.add_norm(dirac, x, sites="odd", rho=0.1)
    terms.add_bilinear(dirac, y, x, 3, sites="odd")
    terms.add_log_det(dirac, -2, sites="even")
    force = tc.Momentum.zeros(gauge.lattice)
    force.add_fermion_force(1.0, terms)
    check_force(np.asarray(force), gauge, action)


def test_a_trajectory_keeps_its_energy_and_can_be_reversed(gauge: tc.Gauge) -> None:
    links, momentum = tc.EvolvingGauge(gauge), tc.Momentum.zeros(gauge.lattice)
    momentum.set_gaussian(seed=1, draw=4)

    def leapfrog() -> None:
        for _ in range(10):
            links.update(0.005, momentum)
            momentum.add_gauge_force(-0.01, links, beta=6.0)
            links.update(0.005, momentum)

    kinetic, potential = momentum.kinetic_energy(), links.action(6.0)
    leapfrog()
    assert momentum.kinetic_energy() - kinetic == pytest.approx(
        potential - links.action(6.0), rel=0.01
    )
    momentum.scale(-1)
    leapfrog()
    assert_close(links.gauge, np.asarray(gauge))


@pytest.mark.parametrize(
    ("format", "last_axis"), [("matrix", 3), ("milc", 10), ("tmlqcd-force", 8)]
)
def test_momenta_go_out_and_in(gauge: tc.Gauge, format: str, last_axis: int) -> None:
    momentum = tc.Momentum.zeros(gauge.lattice)
    momentum.set_gaussian(seed=1)
    values = momentum.to_array(format=format)
    assert values.shape[-1] == last_axis
    copy = tc.Momentum(values, gauge.lattice, format)
    copy.axpy(2.0, momentum)
    assert_close(copy, 3 * np.asarray(momentum))


def test_a_heatbath_goes_on_from_where_it_was(device: str) -> None:
    seen: list[int] = []
    whole = tc.Gauge.heatbath((4, 4, 4, 4), device, beta=6.0, sweeps=12, progress=seen.append)
    assert seen == list(range(1, 13))
    assert 0.55 < whole.plaquette() < 0.65
    start = tc.Heatbath((4, 4, 4, 4), device, beta=6.0).run(5)
    assert np.array_equal(tc.Heatbath(start, beta=6.0, sweeps_done=5).run(7), whole)
    assert np.array_equal(tc.Heatbath(start, beta=6.0).run(7), whole)


def test_arrays_that_are_not_what_they_are_taken_for_are_refused(device: str) -> None:
    gauge = tc.Gauge.heatbath((4, 4, 4, 6), device, beta=6.0, sweeps=10)
    links = np.array(gauge)
    for reordered in [np.moveaxis(links, 4, 0), links.swapaxes(-1, -2)]:
        with pytest.raises(ValueError, match="another order"):
            tc.Gauge(reordered, device)

    with pytest.raises(ValueError, match="anti-Hermitian"):
        tc.Momentum(1j * gauge.force(6.0), gauge.lattice)

    links[-1, ..., 3, :, :] = 0
    with pytest.raises(ValueError, match="open boundaries"):
        tc.Dirac(tc.Gauge(links, device), kappa=0.1)
    tc.Dirac(tc.Gauge(links, device), kappa=0.1, boundary="open")
