"""Split lattices. The test starts this file on several ranks, under Open MPI."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import reference
import twisted_clover as tc
from reference import EXTENTS, PARAMETERS, assert_close, noise
from twisted_clover._nccl import preload_nccl


def run_on_ranks(count: int, *arguments: Path) -> None:
    flags = f"--oversubscribe --allow-run-as-root --bind-to none --timeout 240 -n {count}"
    # Containers seldom let one process read the memory of another.
    settings = {"pml": "ob1", "btl": "self,vader", "btl_vader_single_copy_mechanism": "none"}
    environment = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    environment |= {"OMPI_MCA_mpi_yield_when_idle": "1", "RAYON_NUM_THREADS": "1"}
    command = ["mpirun", *flags.split(), sys.executable, "-m", "mpi4py", __file__, *arguments]
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output(command, env=os.environ | environment, text=True)
    assert printed.count("passed") == count


@pytest.mark.skipif(not tc.HAS_MPI, reason="needs a build with MPI")
def test_four_ranks_agree_with_one(tmp_path: Path) -> None:
    run_on_ranks(4, tmp_path)


@pytest.mark.skipif(not tc.HAS_MPI, reason="needs a build with MPI")
def test_two_ranks_that_differ_both_raise() -> None:
    run_on_ranks(2)


@pytest.mark.skipif(tc.HAS_MPI, reason="needs a build without MPI")
def test_a_build_without_mpi_says_so() -> None:
    with pytest.raises(NotImplementedError, match="no MPI"):
        tc.Lattice(EXTENTS, communicator=object())


def test_a_whole_lattice_has_one_rank_and_no_transport() -> None:
    lattice = tc.Lattice(EXTENTS)
    assert (lattice.ranks, lattice.transport) == ((1, 1, 1, 1), None)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_nccl_of_pip_is_loaded_if_it_is_there(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def loaded() -> str:
        return Path("/proc/self/maps").read_text()

    library = tmp_path / "nvidia/nccl/lib/libnccl.so.2"
    library.parent.mkdir(parents=True)
    (tmp_path / "nvidia/__init__.py").touch()
    for name in [name for name in sys.modules if name.partition(".")[0] == "nvidia"]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "path", [])
    preload_nccl()
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    library.write_text("damaged")
    preload_nccl()
    assert str(library) not in loaded()

    # Any small shared library stands in for NCCL.
    shutil.copy(next(word for word in loaded().split() if "/libm.so" in word), library)
    preload_nccl()
    del sys.modules["nvidia"]
    assert str(library) in loaded()


def check_choices(world: Any) -> None:
    def split(extents: tuple[int, ...], **options: Any) -> tc.Lattice:
        return tc.Lattice(extents, "cpu", communicator=world, **options)

    assert split((4, 4, 32, 8)).ranks == (1, 1, 1, 4)
    assert split((4, 4, 32, 8), ranks="auto").ranks == (1, 1, 4, 1)
    assert split((4, 4, 32, 8), ranks=(1, 2, 0, 1)).ranks == (1, 2, 2, 1)
    assert split((4, 4, 32, 6)).ranks == (1, 1, 4, 1)
    assert split(EXTENTS).transport == "host"
    with pytest.raises(NotImplementedError, match=r"(?i)nccl"):
        split(EXTENTS, transport="nccl")
    is_wrong = world.rank == 2
    with pytest.raises(ValueError if is_wrong else RuntimeError, match="'auto', 'nccl'"):
        split(EXTENTS, transport="pigeon" if is_wrong else "host")


def check_failed_writes(lattice: tc.Lattice, path: Path, *, is_wrong: bool) -> None:
    """One rank has a value that overflows f32."""
    old = path.read_bytes()
    links = np.array(tc.Gauge.random(lattice))
    psi = np.ones(lattice.spinor_shape(), complex)
    if is_wrong:
        links.flat[0] = psi.flat[0] = 1e100
    for field in tc.Gauge(links, lattice=lattice), tc.Spinor(psi, lattice):
        with pytest.raises(ValueError if is_wrong else RuntimeError, match="infinite in f32"):
            field.write(path, "npy", precision="f32")
        assert path.read_bytes() == old
        with pytest.raises(ValueError if is_wrong else RuntimeError, match="the format"):
            field.write(path, "hdf5" if is_wrong else "npy")
        assert list(path.parent.iterdir()) == [path]


def on_each_rank(folder: Path) -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    check_choices(world)
    lattice = tc.Lattice(EXTENTS, communicator=world, ranks=(2, 1, 1, 2))
    ends = zip(lattice.origin, lattice.local_extents, strict=True)
    own = tuple(slice(start, start + length) for start, length in ends)[::-1]
    whole = tc.Gauge.random(EXTENTS)
    links, psi = np.asarray(whole), noise(1)

    tc.Gauge(links[own], lattice=lattice).write(folder / "links.ildg")
    dirac = tc.Dirac(tc.Gauge.read(folder / "links.ildg", lattice=lattice), **PARAMETERS)
    image = reference.dirac(links, psi)
    assert_close(dirac.apply(psi[own]), image[own])
    assert_close(dirac.solve(image[own]), psi[own], 1e-8)
    assert_close(dirac.gauge.force(beta=6.0), whole.force(beta=6.0)[own])
    pions = [tc.Pion.measure(it, wall=5) for it in (dirac, tc.Dirac(whole, **PARAMETERS))]
    assert_close(pions[0].axial_correlator, pions[1].axial_correlator, 1e-8)

    smeared = [it.ape(0.5, 2).smear(x, 4.0, 3) for it, x in [(dirac.gauge, psi[own]), (whole, psi)]]
    assert np.array_equal(smeared[0], smeared[1][own])
    assert_close(dirac.gauge.flow(0.05, 2).charge_by_slice, whole.flow(0.05, 2).charge_by_slice)
    assert_close(tc.bilinears(psi[own], psi[own], lattice=lattice), tc.bilinears(psi, psi))

    is_wrong = world.rank == 2
    check_failed_writes(lattice, folder / "links.ildg", is_wrong=is_wrong)
    with pytest.raises(ValueError if is_wrong else RuntimeError, match="psi has the shape"):
        dirac.apply(psi if is_wrong else psi[own])
    odd = tc.Spinor(psi[own], lattice).on("odd").to_array()
    for call in [
        partial(dirac.solve, image[own]),
        partial(dirac.solve_shifted, odd, [0.1, 1.0], sites="odd"),
        dirac.spectrum,
        partial(dirac.gauge.flow, 0.05, 3),
        partial(tc.Heatbath(lattice, beta=6.0).run, 3),
    ]:
        with pytest.raises(ZeroDivisionError if is_wrong else RuntimeError, match="by zero"):
            call(progress=lambda _: 1 / (not is_wrong))
    with pytest.raises(TypeError, match="Intracomm"):
        tc.Lattice(EXTENTS, communicator=0)
    assert_close(dirac.apply(psi[own]), image[own])
    print("passed")


class Job:
    """A new lattice on two ranks, since one that has found them out of step serves no further."""

    def __init__(self, world: Any) -> None:
        self.lattice = tc.Lattice((4, 4, 4, 4), "cpu", communicator=world)
        self.gauge = tc.Gauge.random(self.lattice)
        self.dirac = tc.Dirac(self.gauge, **PARAMETERS)
        self.b = np.ones(self.lattice.spinor_shape(), complex)
        self.half = np.ones(self.lattice.spinor_shape("odd"), complex)
        self.x, self.y = tc.Spinor(self.b, self.lattice), tc.Spinor(self.b, self.lattice)


def with_different_calls() -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    rank = world.rank

    def own(*values: Any) -> Any:
        return values[rank]

    def refused_and_repeated(job: Job) -> None:
        try:
            job.x.axpy(own(2.0, "two"), job.y)
        except TypeError:
            job.x.axpy(2.0, job.y)

    communicating: list[tuple[str, Callable[[Job], object]]] = [
        ("by zero", lambda job: tc.Multigrid(job.dirac, lambda _: 1 / own(1, 0))),
        ("shifts must", lambda job: job.dirac.solve_shifted(job.half, own([1], []), sites="odd")),
        ("tolerance must", lambda job: job.dirac.solve(job.b, tolerance=own(1e-6, "small"))),
        ("pigeon", lambda job: job.dirac.apply(job.x, own("hop", "pigeon"))),
        ("must be a Spinor", lambda job: job.x.inner_products(own(job.y, job.b))),
        ("mu must", lambda job: setattr(job.dirac, "mu", own(0.1, None))),
        ("(?i)ind(ex|ices)", lambda job: tc.Spinor.zeros(job.lattice, 2)[own(1, 2)]),
        ("source or a wall", lambda job: tc.Pion.measure(job.dirac, own(None, [0] * 4), wall=0)),
        ("shape of a field", lambda job: job.dirac.solve(np.stack([job.b] * own(1, 2)))),
        (
            "shape of a field",
            lambda job: job.dirac.apply(job.half, "hop", sites=own("even", "odd")),
        ),
        ("operator that is applied", lambda job: job.dirac.apply(job.b, adjoint=own(False, True))),
        ("the input", lambda job: job.dirac.apply(own(job.x, job.y))),
        ("origin must", lambda job: tc.bilinears(job.x, job.y, origin=own((0, 0, 0), (0,)))),
        ("alpha must", lambda job: job.gauge.smear(job.x, own(1.0, 2.0), 1)),
        ("four integers", lambda _: tc.Lattice(own(EXTENTS, (4, 4)), communicator=world)),
        ("a name", lambda _: tc.Lattice(EXTENTS, communicator=world, transport=own("host", 1))),
        ("every call", lambda job: own(job.gauge.plaquette, job.x.norms_squared)()),
    ]
    for message, call in communicating:
        job = Job(world)
        with pytest.raises(Exception, match=message):
            call(job)
        # Neither rank is still waiting in the call.
        world.Barrier()

    silent: list[Callable[[Job], object]] = [
        lambda job: job.x.scale(own(1, 2)),
        lambda job: job.x.apply_gamma(own(*tc.GAMMA_NAMES)),
        lambda job: job.x.overwrite(own(job.x, job.y)),
        refused_and_repeated,
    ]
    for call in silent:
        job = Job(world)
        call(job)
        world.Barrier()
        with pytest.raises(ValueError, match="every call"):
            job.y.norms_squared()

    # A refusal on both ranks, and questions on one, leave them in step.
    job = Job(world)
    with pytest.raises(TypeError, match="alpha"):
        job.x.scale(own("one", "two"))
    with pytest.raises(TypeError, match="tolerance"):
        job.dirac.solve(job.b, tolerance=own("small", "smaller"))
    if rank == 1:
        assert repr((job.dirac, job.dirac.kappa, job.dirac.clover, job.x, job.lattice.link_shape()))
    assert_close(job.dirac.apply(job.dirac.solve(job.b)), job.b, 1e-9)
    print("passed")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        on_each_rank(Path(sys.argv[1]))
    else:
        with_different_calls()
