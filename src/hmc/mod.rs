//! Hybrid Monte Carlo: monomials, nested integrators, and trajectories with their accept step.
//!
//! ```
//! use twisted_clover::{hmc::*, *};
//!
//! let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 4))?;
//! let quark = Quark::new(Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 });
//! let scales = [TimeScale::force_gradient(1), TimeScale::force_gradient(12)];
//!
//! let mut hmc = Hmc::new(&GaugeField::random(&lattice, 1, 0.35)?, Integrator::new(0.5, &scales)?)?;
//! hmc.add(0, GaugeAction::wilson(5.6))?;
//! hmc.add(1, Determinant::new(&lattice, quark, Tolerances::default())?)?;
//! hmc.add(1, TraceLog(quark))?;
//!
//! let report = hmc.run(Trajectory::new(1, 0))?;
//! assert!(report.delta_h.abs() < 0.01 && report.is_accepted);
//! # Ok::<(), Error>(())
//! ```

mod bilinear_halo;
mod chain;
mod configuration;
mod determinants;
mod doublet;
pub(crate) mod fermion_force;
mod force_sum;
mod guesses;
mod integrator;
mod monomial;
mod statistics;
mod trajectory;
pub(crate) mod zolotarev;

pub use chain::Hmc;
pub use configuration::{Configuration, Quark};
pub use determinants::{Determinant, DeterminantRatio, TraceLog};
pub use doublet::{RationalCorrection, RationalDeterminant};
pub use integrator::{Integrator, TimeScale};
pub use monomial::{Force, Monomial, Tolerances};
pub use statistics::mean_and_error;
pub use trajectory::{MonomialReport, Reversal, Trajectory, TrajectoryReport};
