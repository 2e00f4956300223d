"""Each code's arrays, built from the tables of the manual."""

import numpy as np
import pytest
import reference
import twisted_clover as tc
from reference import EXTENTS, IS_ODD, PARAMETERS, SITES, assert_close, noise

PSI = noise(1)
KAPPA, MU, CSW = PARAMETERS.values()


def even_first(field: np.ndarray) -> np.ndarray:
    return np.array([field[~IS_ODD], field[IS_ODD]]).reshape(2, *SITES[:3], -1, *field.shape[4:])


def z_fastest(field: np.ndarray) -> np.ndarray:
    return field.swapaxes(1, 3)


@pytest.mark.parametrize(("preset", "factor"), [("quda", 1.0), ("chroma", 0.5 / KAPPA)])
def test_even_sites_first(links: np.ndarray, device: str, preset: str, factor: float) -> None:
    signed = links.copy()
    signed[-1, ..., 3, :, :] *= -1
    theirs = np.moveaxis(even_first(signed), -3, 0)
    gauge = tc.Gauge(theirs, device, convention=preset)
    assert gauge.lattice.extents == EXTENTS
    assert_close(gauge, theirs)
    image = tc.Dirac(gauge, **PARAMETERS).apply(even_first(PSI))
    assert_close(image, factor * even_first(reference.dirac(links, PSI)))


def test_tmlqcd(links: np.ndarray, device: str) -> None:
    def theirs(psi: np.ndarray) -> np.ndarray:
        return z_fastest(psi[..., ::-1, :] * np.array([[-1], [1], [1], [-1]]))

    convention = tc.Convention("tmlqcd", boundary="antiperiodic")
    gauge = tc.Gauge(z_fastest(np.roll(links, 1, axis=-3)), device, convention=convention)
    dirac = tc.Dirac(gauge, kappa=KAPPA, mu=-2 * KAPPA * MU, csw=CSW)
    assert_close(dirac.apply(theirs(PSI)), theirs(reference.dirac(links, PSI)))
    assert tc.Convention("tmlqcd").boundary == tc.Boundary(theta=[0, 0, 0, 1])


def test_openqcd(device: str) -> None:
    order = np.argsort(z_fastest(IS_ODD).ravel(), kind="stable")
    convention = tc.Convention("openqcd", ipt=np.argsort(order), basis="degrand-rossi")
    gauge = tc.Gauge.random(EXTENTS, device, convention=convention)
    gauge = tc.Gauge(np.asarray(gauge), lattice=gauge.lattice)
    psi, image = (
        z_fastest(it).reshape(-1, 4, 3)[order]
        for it in (PSI, reference.dirac(np.asarray(tc.Gauge.random(EXTENTS)), PSI))
    )
    assert_close(tc.Dirac(gauge, **PARAMETERS).apply(psi), image / (2 * KAPPA))


@pytest.mark.parametrize("preset", ["default", "tmlqcd", "grid"])
def test_a_clover_term_goes_out_and_in(device: str, preset: str) -> None:
    gauge = tc.Gauge.random(EXTENTS, device, convention=preset)
    built = tc.Dirac(gauge, **PARAMETERS)
    packed = built.clover.to_split() if preset == "grid" else np.asarray(built.clover)
    clover = tc.Clover.from_packed(packed, gauge.lattice, kappa=KAPPA)
    psi = noise(1, gauge.lattice.spinor_shape())
    imported = tc.Dirac.with_clover(gauge, clover, mu=MU)
    with pytest.raises(NotImplementedError, match="imported"):
        imported.kappa = 0.1
    assert (imported.kappa, imported.csw) == (KAPPA, None)
    assert_close(imported.apply(psi), built.apply(psi))
