"""Nothing takes the interpreter down: not threads, signals, forks or the order of deletion."""

import gc
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, PARAMETERS, noise

PSI = noise(1)


def run_script(script: str) -> str:
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)


@pytest.mark.parametrize("seed", range(6))
def test_objects_may_go_in_any_order(device: str, seed: int) -> None:
    def make() -> list[tuple[object, Callable]]:
        gauge = tc.Gauge.random(EXTENTS, device)
        dirac = tc.Dirac(gauge, **PARAMETERS)
        return [
            (gauge, tc.Gauge.plaquette),
            (dirac, lambda it: it.apply(PSI)),
            (dirac.clover.twist_inverse(0.1), lambda it: it.apply(PSI)),
            (tc.Spinor(PSI, gauge.lattice), np.asarray),
            (tc.EvolvingGauge(gauge), lambda it: it.action(6.0)),
            (tc.Multigrid(dirac), lambda it: it.levels),
        ]

    gc.collect()
    held = tc.Device(device).bytes
    things = [(thing, use, use(thing)) for thing, use in make()]
    random.Random(seed).shuffle(things)
    while things:
        things.pop()
        gc.collect()
        assert all(np.array_equal(use(thing), first) for thing, use, first in things)
    assert tc.Device(device).bytes == held


def test_threads_with_operators_of_their_own_share_the_rest(gauge: tc.Gauge) -> None:
    b = tc.Spinor(PSI, gauge.lattice)

    def solve(mu: float) -> np.ndarray:
        return np.asarray(tc.Dirac(gauge, kappa=0.12, mu=mu).solve(b))

    masses = [0.1, 0.2, 0.3, 0.4]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(solve, masses)), [solve(mu) for mu in masses])


def test_an_operator_in_use_refuses_another_call(dirac: tc.Dirac) -> None:
    def intrude(_: tc.SourceReport) -> None:
        with ThreadPoolExecutor(1) as pool:
            refusals.append(pool.submit(dirac.apply, 2 * PSI).exception())

    refusals: list[BaseException | None] = []
    assert np.array_equal(dirac.solve(PSI, progress=intrude), dirac.solve(PSI))
    assert refusals
    assert all("in use" in str(refusal) for refusal in refusals)


@pytest.fixture
def ctrl_c() -> Iterator[Callable[[], None]]:
    # A shell starts a job in the background with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def test_other_threads_run_during_a_heatbath_and_ctrl_c_stops_it(
    gauge: tc.Gauge, ctrl_c: Callable
) -> None:
    chain = tc.Heatbath(gauge, beta=6.0)

    def interrupt_once_it_runs() -> None:
        with suppress(RuntimeError):
            while chain.sweeps_done == 0:
                time.sleep(0.001)
        ctrl_c()

    threading.Thread(target=interrupt_once_it_runs, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        chain.run(10**9)
    assert np.array_equal(chain.run(1), tc.Heatbath(gauge, beta=6.0).run(chain.sweeps_done))


def test_ctrl_c_stops_a_solve(dirac: tc.Dirac, ctrl_c: Callable) -> None:
    with pytest.raises(KeyboardInterrupt):
        dirac.solve(PSI, progress=lambda _: ctrl_c())
    assert dirac.report is None
    assert dirac.solve(PSI).any()


@pytest.mark.parametrize(
    "call",
    [
        lambda gauge, steps: gauge.ape(0.5, steps),
        lambda gauge, steps: gauge.stout(0.1, steps),
        lambda gauge, steps: gauge.flow(0.01, steps),
        lambda gauge, steps: gauge.smear(PSI, 4.0, steps),
    ],
)
def test_ctrl_c_stops_smearing_and_a_flow(
    gauge: tc.Gauge, ctrl_c: Callable, call: Callable[[tc.Gauge, int], object]
) -> None:
    def run_until_stopped() -> None:
        threading.Timer(0.05, ctrl_c).start()
        call(gauge, 2**32 - 1)

    with pytest.raises(KeyboardInterrupt):
        run_until_stopped()


def test_ctrl_c_stops_a_set_up(device: str, ctrl_c: Callable) -> None:
    dirac = tc.Dirac(tc.Gauge.random((4, 4, 4, 4), device), kappa=0.125, mu=0.1, csw=1.5)
    passes = []
    with pytest.raises(KeyboardInterrupt):
        tc.Multigrid(dirac, lambda done: (passes.append(done), ctrl_c()))
    multigrid = tc.Multigrid(dirac, passes.append)
    assert passes[:4] == [0, 0, 1, 2]
    with pytest.raises(KeyboardInterrupt):
        multigrid.set_up(dirac, lambda _: ctrl_c())
    dirac.solve(np.ones((4, 4, 4, 4, 4, 3), complex), multigrid=multigrid)
    assert dirac.report.setups == 1


def test_a_forked_child_works_on_the_cpu_and_is_refused_the_gpu(device: str) -> None:
    printed = run_script(f"""
import os, sys, twisted_clover as tc
gauges = [tc.Gauge.random({EXTENTS}, name) for name in ("cpu", "{device}")]
plaquettes = [gauge.plaquette() for gauge in gauges]
child = os.fork()
if child:
    assert os.waitpid(child, 0)[1] == 0
for gauge, plaquette in zip(gauges, plaquettes):
    try:
        print(gauge.plaquette() == plaquette)
    except NotImplementedError as error:
        print("forked" in str(error) and "refused")
""")
    assert printed.split() == ["True", "True" if device == "cpu" else "refused", "True", "True"]


def test_the_interpreter_ends_while_a_daemon_thread_works(device: str) -> None:
    printed = run_script(f"""
import threading, twisted_clover as tc
chain, started = tc.Heatbath({EXTENTS}, "{device}", beta=6.0), threading.Event()
threading.Thread(target=chain.run, args=(10**9, lambda _: started.set()), daemon=True).start()
print(started.wait())
""")
    assert printed == "True\n"
