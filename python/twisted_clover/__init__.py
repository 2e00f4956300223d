"""The twisted-mass clover operator of lattice QCD and its solvers, on NVIDIA GPUs or the CPU.

>>> import numpy as np, twisted_clover as tc
>>> gauge = tc.Gauge.heatbath((4, 4, 4, 8), beta=6.0, sweeps=5)  # device="cuda" for a GPU
>>> dirac = tc.Dirac(gauge, kappa=0.125, mu=0.1, csw=1.5)
>>> b = np.ones((8, 4, 4, 4, 4, 3), complex)  # T, Z, Y, X, spin, colour
>>> np.allclose(dirac.apply(dirac.solve(b)), b)
True

Calls take arrays of NumPy, CuPy, PyTorch or JAX, or fields that stay on the device, and give back
what they were given. Extents and sites are written (x, y, z, t); the axes of arrays run the other
way.
"""

from ._backend import native as _module
from .clover import Clover, SiteOperator
from .contraction import bilinears, meson
from .convention import GAMMA_NAMES, Boundary, Convention, gamma, kappa_from_mass
from .device import Device, gpu_count
from .dirac import Dirac, Multigrid
from .flow import FlowHistory
from .gauge import FlowResult, Gauge, Heatbath, read_extents
from .lattice import Lattice
from .md import EvolvingGauge, FermionForce, Zolotarev
from .momentum import Momentum
from .pion import Pion, PionSmearing
from .reports import NotConvergedError, SolveReport, SourceReport, Spectrum
from .spinor import Spinor

__version__: str = _module.VERSION
HAS_MPI: bool = _module.HAS_MPI
"""Whether this build can split a lattice over ranks."""

__all__ = [
    "GAMMA_NAMES",
    "HAS_MPI",
    "Boundary",
    "Clover",
    "Convention",
    "Device",
    "Dirac",
    "EvolvingGauge",
    "FermionForce",
    "FlowHistory",
    "FlowResult",
    "Gauge",
    "Heatbath",
    "Lattice",
    "Momentum",
    "Multigrid",
    "NotConvergedError",
    "Pion",
    "PionSmearing",
    "SiteOperator",
    "SolveReport",
    "SourceReport",
    "Spectrum",
    "Spinor",
    "Zolotarev",
    "bilinears",
    "gamma",
    "gpu_count",
    "kappa_from_mass",
    "meson",
    "read_extents",
]
