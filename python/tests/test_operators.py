"""Operators, against NumPy."""

import numpy as np
import pytest
import reference
import twisted_clover as tc
from reference import EXTENTS, GAMMA5, IS_ODD, PARAMETERS, SITES, assert_close, noise, on_odd_sites

PSI = noise(1)


def test_operators_on_all_sites(dirac: tc.Dirac, links: np.ndarray) -> None:
    image = reference.dirac(links, PSI)
    twisted = reference.twist(links, PSI, **PARAMETERS)
    assert_close(dirac.apply(PSI), image)
    assert_close(dirac.apply(PSI, "gamma5-dirac"), GAMMA5 @ image)
    assert_close(dirac.apply(PSI, "hop"), reference.hop(links, PSI))
    assert_close(dirac.apply(PSI, "twist"), twisted)
    assert_close(dirac.apply(twisted, "twist-inverse"), PSI)
    adjoint = GAMMA5 @ reference.dirac(links, GAMMA5 @ PSI, mu=-PARAMETERS["mu"])
    assert_close(dirac.apply(PSI, adjoint=True), adjoint)


def test_operators_on_one_parity(dirac: tc.Dirac, links: np.ndarray) -> None:
    kappa, odd = PARAMETERS["kappa"], PSI * IS_ODD[..., None, None]
    hopped = dirac.apply(tc.Spinor(odd, dirac.lattice).on("odd"), "hop")
    assert hopped.sites == "even"
    assert_close(hopped.on("all"), reference.hop(links, odd))

    there = dirac.apply(odd, "hop-inverse")
    schur = reference.twist(links, odd, **PARAMETERS) - kappa**2 * reference.hop(links, there)
    schur += 2j * kappa * 0.3 * GAMMA5 @ odd
    assert_close(dirac.apply(on_odd_sites(PSI), "schur", sites="odd", rho=0.3), on_odd_sites(schur))


@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("f64", 1e-14), ("soft-f64", 1e-14), ("f32", 1e-6), ("fixed16", 1e-4), ("f16", 1e-3)],
)
def test_site_operators(
    gauge: tc.Gauge, links: np.ndarray, precision: str, tolerance: float
) -> None:
    kappa, mu, csw = PARAMETERS.values()
    clover = tc.Clover(gauge, kappa=kappa, csw=csw, precision=precision)
    plain, twisted, adjoint = (reference.twist(links, PSI, kappa, it, csw) for it in (0, mu, -mu))
    assert_close(clover.twist(mu).apply(PSI), twisted, tolerance)
    assert_close(clover.twist(mu).adjoint().apply(PSI), adjoint, tolerance)
    assert_close(clover.twist_inverse(mu).apply(twisted), PSI, tolerance)
    assert_close(clover.stored_inverse(mu).apply(twisted), PSI, tolerance)
    product = plain + 2j * kappa * mu * GAMMA5 @ plain
    field = tc.Spinor(PSI, gauge.lattice, precision=precision)
    assert clover.twist_product(mu).apply(field, out=field) is field
    assert_close(field, product, tolerance)


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 2e-6), ("fixed16", 3e-4)])
def test_links_in_low_precision(
    gauge: tc.Gauge, links: np.ndarray, precision: str, tolerance: float
) -> None:
    image = tc.Dirac(gauge.convert(precision), **PARAMETERS).apply(PSI)
    assert image.dtype == np.complex64
    assert_close(image, reference.dirac(links, PSI), tolerance)


def test_the_doublet(gauge: tc.Gauge, links: np.ndarray) -> None:
    up, down = pair = noise(2, (2, *SITES, 4, 3))
    mixing = 2 * PARAMETERS["kappa"] * 0.1
    expected = [
        reference.dirac(links, up) - mixing * down,
        reference.dirac(links, down, mu=-PARAMETERS["mu"]) - mixing * up,
    ]
    dirac = tc.Dirac(gauge, **PARAMETERS, epsilon=0.1)
    assert_close(dirac.apply(pair), np.array(expected))
    assert_close(dirac.solve(np.array(expected)), pair, 1e-8)


def test_an_operator_follows_what_is_assigned(dirac: tc.Dirac, device: str) -> None:
    dirac.gauge = tc.Gauge.random(EXTENTS, device, seed=5)
    dirac.mu = -0.4
    dirac.kappa, dirac.csw = 0.11, 0.9
    dirac.boundary = "periodic"
    links = np.asarray(dirac.gauge)
    flipped = links.copy()
    flipped[-1, ..., 3, :, :] *= -1
    assert_close(dirac.apply(PSI), reference.dirac(flipped, PSI, kappa=0.11, mu=-0.4, csw=0.9))
    with pytest.raises(ValueError, match="mu"):
        dirac.mu = np.nan
    assert (dirac.kappa, dirac.mu, dirac.csw) == (0.11, -0.4, 0.9)

    dirac.boundary = tc.Boundary(cf=1.0)
    assert [t for t, values in enumerate(dirac.apply(PSI)) if not values.any()] == [0, 7]


def test_log_det(gauge: tc.Gauge) -> None:
    dirac = tc.Dirac(gauge, kappa=0.125, mu=2.0)
    expected = 12 * np.prod(EXTENTS) * np.log(1 + 0.5**2)
    assert dirac.log_det() == pytest.approx(expected)
    assert dirac.clover.log_det(2.0, "odd") == pytest.approx(expected / 2)
