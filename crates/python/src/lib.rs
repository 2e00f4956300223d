//! `twisted_clover._native`, which the package in `python/` wraps.
//!
//! It follows the Rust library call for call, and takes choices by name. The package adds defaults,
//! the shapes of arrays and the documentation. maturin's `--generate-stubs` writes `_native.pyi` from
//! the signatures here.

// The library's enums are `non_exhaustive`, so only this lint finds a variant that a match has left out.
#![deny(clippy::wildcard_enum_match_arm)]

mod buffer;
mod choice;
mod clover;
mod contraction;
mod convention;
mod device;
mod dirac;
mod error;
mod exclusive;
mod files;
mod gauge;
mod hmc;
mod lattice;
mod pion;
mod progress;
#[cfg(feature = "mpi")]
mod ranks;
mod report;
mod smearing;
mod solver;
mod spinor;
mod tensor;

#[pyo3::pymodule]
mod _native {
    #[cfg(feature = "mpi")]
    #[pymodule_export]
    use crate::ranks::{Communicator, split};
    #[pymodule_export]
    use crate::{
        buffer::Buffer,
        clover::{Clover, SiteOperator},
        contraction::{bilinears, meson},
        convention::{Convention, gamma_matrix, gamma_names, kappa_from_mass},
        device::{Device, gpu_count},
        dirac::Dirac,
        files::{GaugeFile, SpinorFile, write_gauge, write_spinors},
        gauge::{Gauge, Heatbath},
        hmc::{EvolvingGauge, FermionForce, Momentum, reals_per_link},
        lattice::Lattice,
        pion::{PionSmearing, PionSource, decay_constant, effective_mass, pcac_mass},
        smearing::{ape, flow, flow_scale, shift, smear, stout},
        solver::{Multigrid, solve, solve_shifted, spectrum, zolotarev},
        spinor::Spinor,
        tensor::Tensor,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const HAS_CUDA: bool = cfg!(feature = "cuda");
    #[pymodule_export]
    const HAS_MPI: bool = cfg!(feature = "mpi");
}
