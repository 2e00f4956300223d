"""A smeared quenched nucleon at beta = 6.0. Usage: nucleon.py [L [FIELDS]], on L^3 x 2 L."""

import sys
from itertools import product
from typing import Any

import numpy as np
import twisted_clover as tc

if tc.gpu_count():
    import cupy as xp
else:
    xp = np

EPSILON = [((0, 1, 2), 1), ((1, 2, 0), 1), ((2, 0, 1), 1)]
EPSILON += [(colours[::-1], -1) for colours, _ in EPSILON]


def nucleon(up: Any, down: Any) -> Any:
    """eps (u^T C g5 d) u, from arrays of twelve solutions, as [t, z, y, x, spin, source spin]."""
    # To [colour, source colour, t, z, y, x, spin, source spin].
    up, down = (
        it.reshape(4, 3, *it.shape[1:]).transpose(7, 1, 2, 3, 4, 5, 6, 0) for it in (up, down)
    )
    c_gamma5 = xp.asarray(tc.gamma("xz"))
    down = (c_gamma5 @ down @ c_gamma5.T).swapaxes(-1, -2)
    total = 0
    for ((a, b, c), sign), ((i, j, k), other_sign) in product(EPSILON, repeat=2):
        diquark = down[b, j] @ up[a, i]
        trace = diquark.trace(axis1=-2, axis2=-1)[..., None, None]
        total += sign * other_sign * (trace * up[c, k] + up[c, k] @ diquark)
    return total


def main(length: int = 16, fields: int = 100) -> None:
    device = "cuda" if tc.gpu_count() else "cpu"
    chain = tc.Heatbath((length, length, length, 2 * length), device, beta=6.0)
    chain.run(20 * length)
    parity = xp.asarray(tc.gamma("1") + tc.gamma("t")) / 2
    correlator = 0
    for _ in range(fields):
        gauge = chain.run(10)
        fat = gauge.ape(0.5, steps=20)
        sources = fat.smear(tc.Spinor.point_sources(gauge.lattice), alpha=4.0, steps=2 * length)
        # At mu = 0 both flavours have one propagator. Otherwise `down` is solved at -mu.
        solutions = tc.Dirac(gauge, kappa=0.1333, mu=0.0, csw=1.769).solve(sources)
        quark = xp.from_dlpack(fat.smear(solutions, alpha=4.0, steps=2 * length))
        correlator += xp.einsum("us,tzyxsu->t", parity, nucleon(quark, quark)).real
    for t in range(1, length):
        print(f"t = {t:2}: a m = {float(xp.log(correlator[t] / correlator[t + 1])):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
