"""Solves: their results, their reports and their ways to stop."""

import gc
import pickle

import numpy as np
import pytest
import reference
import twisted_clover as tc
from reference import PARAMETERS, SITES, assert_close, noise, on_odd_sites

B = noise(1)
ODD = on_odd_sites(B)
LIGHT, HEAVY = 0.001, 1.0


def normal(dirac: tc.Dirac, x: np.ndarray) -> np.ndarray:
    return dirac.apply(dirac.apply(x, "schur", sites="odd"), "schur", sites="odd", adjoint=True)


@pytest.mark.parametrize("inner_precision", ["fixed16", "f32", "f64"])
def test_a_solve_meets_its_tolerance(
    dirac: tc.Dirac, links: np.ndarray, inner_precision: str
) -> None:
    x = dirac.solve(B, tolerance=1e-11, solver="cg", inner_precision=inner_precision)
    residual = np.linalg.norm(reference.dirac(links, x) - B) / np.linalg.norm(B)
    assert residual <= 1e-11
    assert dirac.report.residual == pytest.approx(residual, rel=1e-3)
    assert (dirac.report.solver, dirac.report.inner_precision) == ("cg", inner_precision)


def test_a_batch_keeps_its_axes(dirac: tc.Dirac) -> None:
    batch = noise(2, (2, 3, *SITES, 4, 3))
    x = dirac.solve(batch)
    assert [source.source for source in dirac.report.sources] == list(range(6))
    assert np.array_equal(x[1, 2], dirac.solve(batch[1, 2]))
    field = dirac.solve(tc.Spinor(batch, dirac.lattice))
    assert np.array_equal(field[-1][0], x[1, 0])


def test_schur_systems(dirac: tc.Dirac) -> None:
    x = dirac.solve(ODD, "schur-adjoint", sites="odd", rho=0.2)
    assert_close(dirac.apply(x, "schur", sites="odd", rho=0.2, adjoint=True), ODD, 1e-10)
    assert_close(normal(dirac, dirac.solve(ODD, "normal", sites="odd")), ODD, 1e-10)
    half = dirac.solve(dirac.prepare_source(B, "even"), "schur", sites="even", tolerance=1e-12)
    assert_close(dirac.apply(dirac.reconstruct(B, half, sites="even")), B, 1e-11)


def test_shifts(dirac: tc.Dirac) -> None:
    shifts, tolerances = [0.5, 0.01, 3.0], [1e-8, 1e-11, 1e-5]
    solutions = dirac.solve_shifted(ODD, shifts, tolerance=tolerances, sites="odd")
    for x, shift, tolerance in zip(solutions, shifts, tolerances, strict=True):
        assert_close(normal(dirac, x) + shift * x, ODD, tolerance)
    with pytest.raises(tc.NotConvergedError) as caught:
        dirac.solve_shifted(ODD, [1e6, 0.0], sites="odd", max_iterations=8)
    assert caught.value.missed_shifts == (1,)


def test_the_spectrum_and_its_rational_approximation(device: str) -> None:
    dirac = tc.Dirac(tc.Gauge.random((2, 2, 2, 2), device), **PARAMETERS)
    units = np.eye(96, dtype=complex).reshape(96, 2, 2, 2, 1, 4, 3)
    eigenvalues = np.linalg.eigvalsh(normal(dirac, units).reshape(96, 96))
    ends = dirac.spectrum(tolerance=1e-4)
    assert [ends.lowest, ends.highest] == pytest.approx(eigenvalues[[0, -1]], rel=1e-3)

    fit = tc.Zolotarev(6, eigenvalues[0], eigenvalues[-1])
    values = 1 + (fit.residues / (eigenvalues[:, None] + fit.shifts)).sum(axis=1)
    assert np.abs(fit.normalisation * values * np.sqrt(eigenvalues) - 1).max() < 1e-14 + fit.error


def test_the_multigrid_serves_every_mu(device: str) -> None:
    gauge = tc.Gauge.random((8, 8, 8, 8), device)
    dirac = tc.Dirac(gauge, **PARAMETERS)
    multigrid = tc.Multigrid(dirac)
    assert multigrid.levels
    b = noise(1, gauge.lattice.spinor_shape())
    dirac.mu = -0.3
    multigrid.refresh(dirac)
    x = dirac.solve(b, multigrid=multigrid)
    assert dirac.report.solver == "multigrid"
    assert_close(reference.dirac(np.asarray(gauge), x, mu=-0.3), b, 1e-10)

    dirac.kappa = 0.12
    x = dirac.solve(b, multigrid=multigrid)
    assert (dirac.report.solver, dirac.report.refreshes) == ("multigrid", 1)
    assert_close(reference.dirac(np.asarray(gauge), x, kappa=0.12, mu=-0.3), b, 1e-10)


def test_an_operator_frees_the_workspace_of_a_multigrid_that_it_was_given(device: str) -> None:
    dirac = quark(device, 0.1)
    multigrid, b = tc.Multigrid(dirac), tc.Spinor.point_sources(dirac.lattice)[:2]
    dirac.solve(b, multigrid=multigrid)
    gc.collect()
    before = b.device.bytes
    multigrid.free_workspace()
    assert b.device.bytes < before
    dirac.free_workspace()
    least = b.device.bytes
    dirac.solve(b, multigrid=multigrid)
    dirac.free_workspace()
    assert (b.device.bytes, dirac.report.setups) == (least, 0)


def quark(device: str, mu: float) -> tc.Dirac:
    """On the smallest lattice with a coarse level. At the light mass CG takes 500 iterations."""
    return tc.Dirac(tc.Gauge.random((4, 4, 4, 4), device, roughness=1.0), kappa=0.23, mu=mu)


def test_a_light_quark_gets_a_multigrid_unless_cg_is_named(device: str) -> None:
    dirac = quark(device, LIGHT)
    b = tc.Spinor.point_sources(dirac.lattice)
    dirac.solve(b, solver="cg", batch=5)
    by_cg = dirac.report
    assert (by_cg.solver, by_cg.setups, by_cg.setup_seconds, by_cg.batch) == ("cg", 0, 0, 5)

    reports: list[tc.SourceReport] = []
    x = dirac.solve(b, progress=reports.append)
    report = dirac.report
    assert (report.solver, report.setups, report.fallback) == ("multigrid", 1, None)
    assert 0 < report.setup_seconds < report.seconds
    assert report.iterations < by_cg.iterations / 2
    assert (reports[0].solver, reports[-1].solver) == ("cg", "multigrid")
    assert any(now.is_setting_up for now in reports)
    assert_close(dirac.apply(x), np.asarray(b), 1e-10)


def test_a_loop_over_single_sources_gets_a_multigrid(device: str) -> None:
    dirac = quark(device, LIGHT)
    reports = []
    for b in tc.Spinor.point_sources(dirac.lattice):
        dirac.solve(b)
        reports.append(dirac.report)
    assert (reports[0].solver, reports[-1].solver) == ("cg", "multigrid")
    assert sum(report.setups for report in reports) == 1


def test_a_heavy_quark_gets_no_multigrid_unless_that_is_named(device: str) -> None:
    dirac = quark(device, HEAVY)
    b = tc.Spinor.point_sources(dirac.lattice)
    for _ in range(3):
        dirac.solve(b)
        assert (dirac.report.solver, dirac.report.setups, dirac.report.fallback) == ("cg", 0, None)
    dirac.solve(b[0], solver="multigrid")
    assert (dirac.report.solver, dirac.report.setups) == ("multigrid", 1)


def test_one_parity_is_solved_by_cg_unless_the_choice_is_asked_for(device: str) -> None:
    dirac = quark(device, LIGHT)
    b = tc.Spinor.zeros(dirac.lattice, 12, sites="odd")
    b.set_gaussian(1)
    for solver, expected in [(None, "cg"), ("auto", "multigrid")]:
        dirac.solve(b, "schur", solver=solver)
        assert dirac.report.solver == expected


def test_a_doublet_gets_its_low_shifts_and_its_lowest_eigenvalue_by_multigrid(device: str) -> None:
    dirac = quark(device, LIGHT)
    multigrid = tc.Multigrid(dirac)
    dirac.mu, dirac.epsilon = 0.05, 0.055
    b, shifts = noise(1, (2, *dirac.lattice.spinor_shape("odd"))), [1e-5, 0.5, 1e-3]
    by_cg = dirac.solve_shifted(b, shifts, sites="odd", multigrid=multigrid, solver="cg")
    iterations = dirac.report.iterations
    x = dirac.solve_shifted(b, shifts, sites="odd", multigrid=multigrid, solver="multigrid")
    assert [it.solver for it in dirac.report.sources] == ["multigrid", "cg", "multigrid"]
    assert dirac.report.iterations < iterations / 4
    assert_close(x, by_cg, 1e-8)

    ends = dirac.spectrum(tolerance=0.1, multigrid=multigrid, solver="multigrid")
    assert 0.99 < ends.lowest / dirac.spectrum().lowest < 1 + ends.error


def test_the_report_says_why_there_is_no_multigrid(device: str) -> None:
    dirac = tc.Dirac(tc.Gauge.random((2, 2, 2, 2), device), **PARAMETERS)
    dirac.solve(noise(1, dirac.lattice.spinor_shape()), solver="multigrid")
    assert (dirac.report.solver, dirac.report.fallback) == ("cg", "small-lattice")


def test_no_convergence_carries_the_report_and_the_best_solution(
    dirac: tc.Dirac, links: np.ndarray
) -> None:
    with pytest.raises(tc.NotConvergedError, match="after 9 iterations") as caught:
        dirac.solve(B, max_iterations=9)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.cause, error.report) == ("iteration-limit", dirac.report)
    residual = np.linalg.norm(reference.dirac(links, error.solution) - B) / np.linalg.norm(B)
    assert residual == pytest.approx(error.report.residual)
    assert residual < 1

    x = dirac.solve(B, guess=error.solution)
    assert dirac.solve(B, guess=x, out=x) is x
    assert dirac.report.iterations == 0


def test_a_solve_that_fails_does_not_replace_its_source(dirac: tc.Dirac) -> None:
    b = B.copy()
    with pytest.raises(tc.NotConvergedError) as caught:
        dirac.solve(b, out=b[:], max_iterations=9)
    assert np.array_equal(b, B)
    x = dirac.solve(B, guess=caught.value.solution, out=tc.Spinor.zeros(dirac.lattice))
    assert_close(dirac.solve(b, out=b), np.asarray(x), 1e-8)


def test_a_heavy_quarks_tail_is_right_by_default(device: str) -> None:
    dirac = tc.Dirac(tc.Gauge.random((2, 2, 2, 32), device), kappa=0.05, mu=0.1)
    b = tc.Spinor.point_sources(dirac.lattice)[0]
    found, rough, exact = (
        dirac.solve(b, slice_tolerance=it).norms_squared_by_slice() for it in (None, np.inf, 1e-13)
    )
    assert np.abs(found / exact - 1).max() < 1e-7 < np.abs(rough / exact - 1).max()


def test_progress_is_reported_and_can_stop_a_solve(dirac: tc.Dirac) -> None:
    reports: list[tc.SourceReport] = []
    x = dirac.solve(B, progress=reports.append)
    assert len(reports) > 2
    assert reports[-1].residual < 1e-3 * reports[0].residual
    with pytest.raises(ZeroDivisionError):
        dirac.solve(B, progress=lambda _: 1 / 0)
    assert np.array_equal(dirac.solve(B), x)


def test_shifts_take_a_slice_tolerance(dirac: tc.Dirac) -> None:
    b = tc.Spinor.point_sources(dirac.lattice)[0].on("even")
    measured = []
    for bound in (None, float("inf")):
        dirac.solve_shifted(b, [0.1, 1.0], slice_tolerance=bound)
        assert dirac.report is not None
        measured.append(dirac.report.slice_residual is not None)
    assert measured == [True, False]
