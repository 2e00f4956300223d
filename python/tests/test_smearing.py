"""Smearing, the flow, contractions and the algebra of batches."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, GAMMA5, SITES, assert_close, noise

ROOT = Path(__file__).resolve().parents[2]
PROPAGATOR = (12, *SITES, 4, 3)


def shift(links: np.ndarray, psi: np.ndarray, m: int, sign: int) -> np.ndarray:
    link = links[..., m, :, :]
    if sign > 0:
        return np.roll(psi, -1, axis=-3 - m) @ link.swapaxes(-1, -2)
    return np.roll(psi @ link.conj(), 1, axis=-3 - m)


def sums(field: np.ndarray, momenta: list[Any], origin: tuple[int, int, int]) -> np.ndarray:
    """[momentum, t, ...] of a field [t, z, y, x, ...]."""
    sites = np.moveaxis(np.indices(SITES[1:])[::-1], 0, -1)
    phases = np.exp(-2j * np.pi * (sites - origin) / EXTENTS[:3] @ np.transpose(momenta))
    return np.einsum("zyxp,tzyx...->pt...", phases, field)


def test_smeared_links_have_the_reference_plaquettes(device: str) -> None:
    gauge = tc.Gauge.random((4, 6, 8, 10), device)
    for smeared, plaquette in [
        (gauge.ape(0.5), 0.820946176981119),
        (gauge.ape(0.5, projection="largest-trace"), 0.820915013870733),
        (gauge.ape(0.5, directions="spacetime"), 0.938316419555353),
        (gauge.stout(0.12), 0.944917388711568),
        (gauge.stout(0.12, directions="space"), 0.810261040342131),
    ]:
        assert smeared.plaquette() == pytest.approx(plaquette, rel=1e-14)
    assert np.array_equal(gauge.ape(0.5, steps=2), gauge.ape(0.5).ape(0.5))


def test_shifts_give_back_what_they_were_given(gauge: tc.Gauge, links: np.ndarray) -> None:
    psi = noise(1, (2, *SITES, 4, 3))
    for m, sign in [(0, 1), (1, -1), (2, 1), (3, -1)]:
        assert_close(gauge.shift(psi, m, sign), shift(links, psi, m, sign))
    field = tc.Spinor(psi, gauge.lattice)
    assert gauge.shift(field, 3, 1, out=field) is field
    assert_close(gauge.shift(field, 3, -1), psi)


def test_gaussian_smearing_of_arrays_and_fields(gauge: tc.Gauge, links: np.ndarray) -> None:
    psi = expected = noise(1, (2, *SITES, 4, 3))
    momentum = (0.6, 0, -1)
    phases = np.exp(-2j * np.pi * np.divide((*momentum, 0), EXTENTS))[:, None, None]
    for _ in range(3):
        hops = sum(shift(links * phases, expected, m, sign) for m in range(3) for sign in (1, -1))
        expected = (expected + 4 * hops) / 25

    found = gauge.smear(psi, alpha=4.0, steps=3, momentum=momentum)
    assert isinstance(found, np.ndarray)
    assert_close(found, expected)
    field = tc.Spinor(psi, gauge.lattice)
    assert gauge.smear(field, 4.0, 3, momentum).batch == (2,)
    assert np.array_equal(field, psi)
    gauge.smear(field, 4.0, 3, momentum, slices=range(2, 5), out=field)
    psi[:, 2:5] = expected[:, 2:5]
    assert_close(field, psi)


def test_a_flow_has_its_history_from_zero_and_its_links(gauge: tc.Gauge) -> None:
    counts: list[int] = []
    flowed = gauge.flow(step=0.05, steps=4, progress=counts.append)
    assert counts == [1, 2, 3, 4]
    assert_close(flowed.times, 0.05 * np.arange(5))
    ends = [36 * (1 - it.plaquette()) for it in (gauge, flowed.gauge)]
    assert_close(flowed.plaquette_energy[[0, -1]], np.array(ends))
    assert flowed.charge_by_slice.shape == (5, EXTENTS[3])
    assert_close(flowed.charge_by_slice.sum(axis=1), flowed.charge)
    assert_close(flowed.clover_energy_by_slice.mean(axis=1), flowed.clover_energy)
    assert gauge.flow(0.05, 4, c1=-1 / 12).clover_energy[1] != flowed.clover_energy[1]
    with pytest.raises(ValueError, match=r"too short to reach t0: it ends at t = 0\.2"):
        flowed.t0()


def test_the_scales_come_from_the_mean_energy(device: str) -> None:
    gauges = [tc.Gauge.random(EXTENTS, device, seed=seed, roughness=30) for seed in (1, 2)]
    flows = [gauge.flow(0.05, 20) for gauge in gauges]
    mean = tc.FlowHistory.mean(iter(flows))
    assert not hasattr(mean, "gauge")
    assert_close(mean.charge_by_slice, (flows[0].charge_by_slice + flows[1].charge_by_slice) / 2)
    times = mean.times
    for t0, energy in [
        (mean.t0(), mean.clover_energy),
        (mean.t0("plaquette", slices=range(2, 4)), mean.plaquette_energy_by_slice[:, 2:4].mean(1)),
    ]:
        assert np.interp(t0, times, times**2 * energy) == pytest.approx(0.3, rel=1e-13)
    middles = times[1:] - 0.025
    slopes = middles * np.diff(times**2 * mean.clover_energy) / 0.05
    assert np.interp(mean.w0() ** 2, middles, slopes) == pytest.approx(0.3, rel=1e-12)
    with pytest.raises(ValueError, match="differ in their times"):
        tc.FlowHistory.mean([flows[0], gauges[0].flow(0.04, 20)])


def test_mesons_and_bilinears_match_their_formulas(gauge: tc.Gauge) -> None:
    quark, other = noise(1, PROPAGATOR), noise(2, PROPAGATOR)
    momenta, origin = [(0, 0, 0), (1, 0.5, -2)], (1, 0, 3)
    sink, source = GAMMA5 @ tc.gamma("xt"), tc.gamma("y5") @ GAMMA5
    first, second = (it.reshape(4, 3, *SITES, 4, 3) for it in (quark, other.conj()))
    trace = np.einsum("rs,ua...sb,uv,va...rb->...", sink, first, source, second, optimize=True)
    field = tc.Spinor(first, gauge.lattice)
    for given in (quark, field):
        assert_close(
            tc.meson(given, other, "xt", "y5", momenta, origin), sums(trace, momenta, origin)
        )
    assert_close(tc.meson(field, field)[0], field.norms_squared_by_slice().sum(axis=(0, 1)))

    found = tc.bilinears(field, other, [(3, 7)], momenta, origin)
    assert_close(found[0], sums(quark[3].conj() @ other[7].swapaxes(-1, -2), momenta, origin))
    by_slice = np.einsum("rs,itrs->it", tc.gamma("t"), tc.bilinears(field, field)[:, 0])
    assert_close(by_slice, field.inner_products_by_slice("t", field).reshape(12, -1))


def test_a_batch_is_combined_masked_and_multiplied(gauge: tc.Gauge) -> None:
    values, matrix = noise(1, (2, 3, *SITES, 4, 3)), noise(2, (4, 2, 3))
    batch = tc.Spinor(values, gauge.lattice)
    combined, expected = batch.combinations(matrix), np.tensordot(matrix, values, 2)
    assert_close(combined, expected)
    assert batch.combinations(np.ones((2, 3), int)).batch == ()
    rows, columns = values.reshape(2, 3, -1).conj(), expected.reshape(4, -1)
    assert_close(batch.gram(combined), rows @ columns.T)
    assert_close(combined.gram(), columns.conj() @ columns.T)

    batch.set_z4_noise(seed=3)
    assert_close(np.asarray(batch) ** 4, -np.ones(values.shape))
    batch.keep_slices(range(1, 3))
    batch.keep_slices(2)
    assert np.array_equal(np.flatnonzero(batch.norms_squared_by_slice()[1, 2]), [2])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda g, x: g.ape(np.nan), ValueError, "alpha is NaN"),
        (lambda g, x: g.ape(0.5, steps=-1), ValueError, "steps is -1"),
        (lambda g, x: g.ape(0.5, projection="gram"), ValueError, "'polar', 'largest-trace'"),
        (lambda g, x: g.stout(0.1, directions="time"), ValueError, "'space', 'spacetime'"),
        (lambda g, x: g.convert("f32").stout(0.1), TypeError, "the gauge is in f32"),
        (lambda g, x: g.flow(0.2, 1), ValueError, "unstable"),
        (lambda g, x: g.flow(np.inf, 1), ValueError, "the step is inf"),
        (lambda g, x: g.flow(0.1, 1).t0("flat"), ValueError, "'clover', 'plaquette'"),
        (lambda g, x: g.flow(0.1, 1).w0(slices=[8]), ValueError, "slices of the lattice"),
        (lambda g, x: tc.FlowHistory.mean([]), ValueError, "no flows"),
        (lambda g, x: g.smear(x.copy(), np.inf, 1, out=x), ValueError, "alpha is inf"),
        (lambda g, x: g.smear(x, 4, 1, (0, np.nan, 0), out=x), ValueError, "momentum is NaN"),
        (lambda g, x: g.smear(x, 4, 1, (0, 0)), ValueError, "three numbers"),
        (lambda g, x: g.smear(x, 4, 1, slices=range(9), out=x), ValueError, "within the lattice"),
        (lambda g, x: g.smear(x, 4, 1, slices=range(0, 4, 2)), ValueError, "consecutive"),
        (lambda g, x: g.smear(x, 4, 1, slices=[0]), TypeError, "a range"),
        (lambda g, x: g.smear(x.on("odd"), 4, 1), ValueError, "odd sites"),
        (lambda g, x: g.shift(x, 4, 1, out=x), ValueError, "from 0 to 3"),
        (lambda g, x: g.shift(x, 0, 0), ValueError, "1 or -1"),
        (lambda g, x: tc.meson(x, x[:4]), ValueError, "other has the batch"),
        (lambda g, x: tc.meson(x, x, sink="w"), ValueError, "gamma matrix is 'w'"),
        (lambda g, x: tc.meson(x, x, momenta=(0, 0, 1)), ValueError, "a list of"),
        (lambda g, x: tc.meson(x, x, origin=(0, 0, 0, 0)), ValueError, "three integers"),
        (lambda g, x: tc.meson(x, None), TypeError, "other must be an array"),
        (lambda g, x: tc.bilinears(x, x, [(0, 12)]), ValueError, "within its batch"),
        (lambda g, x: tc.bilinears(x, x, [0, 1]), ValueError, "pairs must be"),
        (lambda g, x: x.combinations(np.ones((12, 2))), ValueError, "must end in"),
        (lambda g, x: x.combinations([np.nan] * 12), ValueError, "coefficient is NaN"),
        (lambda g, x: x.keep_slices([0, 8]), ValueError, "within the lattice"),
    ],
)
def test_bad_input_changes_nothing(
    gauge: tc.Gauge, call: Callable[[Any, Any], object], error: type[Exception], words: str
) -> None:
    values = noise(1, PROPAGATOR)
    field = tc.Spinor(values, gauge.lattice)
    with pytest.raises(error, match=words):
        call(gauge, field)
    assert np.array_equal(field, values)


@pytest.mark.skipif(tc.gpu_count() > 0, reason="on a GPU the example takes CuPy's arrays")
def test_the_nucleon_of_the_example(capsys: pytest.CaptureFixture[str]) -> None:
    example = runpy.run_path(str(ROOT / "python/examples/nucleon.py"))
    # The reference's noise runs through all twelve sources of one site before the next.
    lattice, shape = tc.Lattice((4, 6, 8, 10)), (10, 8, 6, 4, 12, 4, 3)
    up, down = tc.Spinor.zeros(lattice, 12), tc.Spinor.zeros(lattice, 12)
    up.set_random(2)
    down.set_random(3)
    arrays = [np.moveaxis(np.asarray(it).reshape(shape), 4, 0) for it in (up, down)]
    z, _, x = np.indices(shape[1:4])
    phases = np.exp(-2j * np.pi * ((x - 1) / 4 - 2 * (z - 3) / 8))
    found = np.sum(phases * example["nucleon"](*arrays)[0, ..., 0, 1])
    assert found == pytest.approx(-325.711686066407 - 70.9362975777444j, rel=1e-13)

    example["main"](2, 1)
    assert float(capsys.readouterr().out.split("a m =")[1]) > 0
