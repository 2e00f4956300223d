"""Attributes, copies, and the default device."""

import copy
import pickle
from collections.abc import Callable

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, noise

PSI = noise(1)


@pytest.fixture
def objects(dirac: tc.Dirac) -> list[object]:
    """One of each class that holds an object of the extension module."""
    gauge, lattice = dirac.gauge, dirac.lattice
    return [
        *(dirac, gauge, lattice, lattice.convention, dirac.clover, dirac.clover.twist(0.1)),
        *(tc.Spinor.zeros(lattice), tc.Momentum.zeros(lattice), tc.EvolvingGauge(gauge)),
        *(tc.FermionForce(lattice), tc.Heatbath(lattice, beta=6.0), tc.Multigrid(dirac)),
    ]


def test_a_method_shows_the_defaults_of_its_keywords() -> None:
    assert (tc.Dirac.solve_shifted.__kwdefaults__ or {})["multigrid"] is None


def test_no_object_takes_an_attribute_that_it_would_ignore(objects: list[object]) -> None:
    for thing in [*objects, tc.Device(), tc.Boundary(), tc.Zolotarev(2, 0.1, 1)]:
        for name in ("beta", "name", "precision", "lattice", "solve"):
            with pytest.raises(AttributeError):
                setattr(thing, name, 1)


def test_a_users_subclass_has_attributes_of_its_own(gauge: tc.Gauge) -> None:
    class Labelled(tc.Dirac):
        pass

    dirac = Labelled(gauge, kappa=0.1)
    dirac.label = "strange"
    assert dirac.label == "strange"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_does_not_follow_its_original(dirac: tc.Dirac, duplicate: Callable) -> None:
    field, momentum = tc.Spinor(PSI, dirac.lattice), tc.Momentum.zeros(dirac.lattice)
    links = tc.EvolvingGauge(dirac.gauge)
    momentum.set_gaussian(1)
    dirac.boundary = tc.Boundary(cf=1.2)
    for original, change, read in [
        (field, lambda: field.scale(2), np.asarray),
        (momentum, lambda: momentum.scale(2), np.asarray),
        (links, lambda: links.update(0.1, momentum), lambda it: np.asarray(it.gauge)),
        (dirac, lambda: setattr(dirac, "mu", 0.5), lambda it: it.apply(PSI)),
        (dirac, lambda: setattr(dirac, "gauge", links.gauge), lambda it: it.apply(PSI)),
    ]:
        before, other = read(original), duplicate(original)
        change()
        assert np.array_equal(read(other), before)
        assert not np.array_equal(read(original), before)
    assert duplicate(dirac.gauge) is dirac.gauge
    with pytest.raises(TypeError, match="Heatbath cannot be copied"):
        duplicate(tc.Heatbath(dirac.lattice, beta=6.0))


def test_only_plain_values_are_pickled(objects: list[object]) -> None:
    for thing in objects:
        with pytest.raises(TypeError, match=f"{type(thing).__name__} cannot be pickled"):
            pickle.dumps(thing)
    fit = tc.Zolotarev(2, 0.1, 1)
    device, same = pickle.loads(pickle.dumps((tc.Device(), fit)))
    assert device is tc.Device()
    assert np.array_equal(same.shifts, fit.shifts)


def test_the_environment_names_the_default_device(
    links: np.ndarray, device: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    makers = [tc.Gauge.random, tc.Lattice, lambda _: tc.Gauge(links)]
    assert all(make(EXTENTS).device is tc.Device(device) for make in makers)
    monkeypatch.setenv("TWISTED_CLOVER_DEVICE", "abacus")
    for make in makers:
        with pytest.raises(ValueError, match="TWISTED_CLOVER_DEVICE is 'abacus'"):
            make(EXTENTS)
    assert not tc.Gauge(links, "cpu").device.is_gpu


def test_a_copy_keeps_a_subclass_and_its_attributes(gauge: tc.Gauge) -> None:
    class Named(tc.Dirac):
        name = ""

    strange = Named(gauge, kappa=0.12, mu=0.1)
    strange.name = "strange"
    other = copy.copy(strange)
    other.mu = 0.2
    assert (type(other), other.name, strange.mu) == (Named, "strange", 0.1)
