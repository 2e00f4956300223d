//! The twisted-mass clover operator of lattice QCD, its inverse, and the Dirac operator and solver
//! around it, on NVIDIA GPUs or on the CPU.
//!
//! ```
//! use twisted_clover::*;
//!
//! let device = Device::cpu(); // or Device::cuda(0)?, with the feature `cuda`
//! let lattice = Lattice::new(&device, Extents::new(4, 4, 4, 8))?;
//! let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
//! let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
//!
//! let b = SpinorField::random(&lattice, Sites::All, 2)?;
//! let mut x = b.zeros_like()?;
//! let report = dirac.solve(&b, &mut x, &SolveOptions::new(1e-10))?;
//! assert!(report.residual <= 1e-10);
//! # Ok::<(), Error>(())
//! ```
//!
//! - A [`Lattice`] on a [`Device`] holds a [`Convention`]: the array order, gamma basis and
//!   normalisation of the calling code.
//! - [`SpinorField`], [`GaugeField`] and [`CloverField`] live on the device, in a [`Precision`].
//! - A [`CloverField`] gives the [`SiteOperator`]s; a [`Dirac`] gives the stencils and the solver.
//! - A solve picks CG or a [`Multigrid`] by itself. Every solve goes through an [`Inverter`].
//! - A [`Heatbath`] makes thermalised gauge fields.
//! - A [`Pion`] gives correlators, masses and the decay constant, and [`SpinorField::meson`] any meson.
//! - A [`GaugeField`] smears itself and spinors, and a [`Flow`] gives its energy, charge and scales.
//! - An [`EvolvingGauge`], its [`MomentumField`] and a [`FermionForce`] make molecular dynamics, and
//!   the module [`hmc`] whole trajectories.
//!
//! The crate `twisted-clover-io` reads and writes files. Nothing here prints, exits or panics on
//! bad input: every fault is an [`Error`].

// From the lowest layer up. Each imports only those before it.
mod base;

mod device;

#[cfg_attr(not(feature = "mpi"), expect(unused, unreachable_pub, reason = "nothing is split"))]
mod comm;

mod lattice;

mod field;

mod operator;

mod krylov;

mod gauge;
mod multigrid;

mod dirac;

mod solver;

pub mod hmc;
mod measure;

pub mod dynamic;

#[cfg(feature = "mpi")]
pub mod mpi;
#[doc(hidden)]
pub mod probe;

pub use base::{
    convention::{
        boundary::Boundary,
        clover_packing::CloverPacking,
        preset::{Convention, Normalisation, kappa_from_mass},
        site_order::SiteOrder,
    },
    error::{Error, Result},
    gamma::Gamma,
    precision::{Fixed16, LinkPrecision, Precision, Real},
    report::{Fallback, InnerPrecision, SolveReport, Solver, SourceReport, StopCause},
    sites::{Parity, Shape, Sites},
};
pub use device::{
    array::{Array, DeviceArray},
    handle::Device,
    memory::MemoryUse,
    owned::DeviceBuffer,
    recycling::Recycling,
};
pub use dirac::{
    handle::{Dirac, Parameters},
    operator::Operator,
};
pub use field::{
    clover::CloverField,
    clover_term::CloverParameters,
    gauge::GaugeField,
    gauge_importer::{GaugeImporter, PhasedGauge},
    momentum::MomentumField,
    momentum_format::MomentumFormat,
    spinor::SpinorField,
};
pub use gauge::{
    action::GaugeAction,
    evolving_gauge::EvolvingGauge,
    flow::Flow,
    flow_observables::FlowObservables,
    flow_scale::FlowScale,
    heatbath::Heatbath,
    smearing::{Directions, Projection},
};
pub use half::f16;
pub use hmc::{
    fermion_force::FermionForce,
    zolotarev::{Rational, Zolotarev},
};
pub use krylov::{options::SolveOptions, spectrum::Spectrum};
pub use lattice::{handle::Lattice, steps::Steps};
pub use measure::{
    contraction::Bilinear,
    gaussian::GaussianSmearing,
    momenta::SliceMomenta,
    pion::{Pion, PionSource},
    smeared_pion::{PionSmearing, SmearedPion},
};
pub use num_complex::Complex;
pub use operator::{quda, schur::SchurForm, site::SiteOperator, stored_inverse::StoredInverse};
pub use solver::{
    batches::Batches,
    inverter::Inverter,
    multigrid::Multigrid,
    request::{Equations, Shift, System},
};
pub use twisted_clover_kernels::layout::caller::LinkOrder;
pub use twisted_clover_primitives::soft::SoftF64;
pub use twisted_clover_site::{Extents, ParseExtentsError, basis::Basis};
