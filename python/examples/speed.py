"""The time of the case `multigrid-solve` of `twisted-clover bench`, for each kind of array."""

import statistics
import time

import cupy
import jax
import numpy as np
import torch
import twisted_clover as tc

jax.config.update("jax_enable_x64", True)

gauge = tc.Gauge.heatbath((32, 32, 32, 64), "cuda", beta=6.0, sweeps=300, seed=1)
dirac = tc.Dirac(gauge, kappa=0.135196, mu=0.0038, csw=1.769)
multigrid = tc.Multigrid(dirac)
field = tc.Spinor.zeros(gauge.lattice)
field.set_random(2)

for name, convert in [
    ("Spinor", tc.Spinor.copy),
    ("CuPy", cupy.from_dlpack),
    ("PyTorch", torch.from_dlpack),
    ("JAX", jax.numpy.from_dlpack),
    ("NumPy", np.asarray),
]:
    b = convert(field)
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        dirac.solve(b, multigrid=multigrid)
        seconds.append(time.perf_counter() - start)
    print(f"{name:8} {statistics.median(seconds[2:]):.4f} s, {dirac.report.iterations} iterations")
