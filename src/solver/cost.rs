//! What the methods cost, in 16-bit stencils on one source, as measured on an H100 at 32³ × 64.
//!
//! Seconds would make every choice, and so the bits of a solution, differ from run to run and from rank
//! to rank.

use crate::{
    base::sites::Sites, lattice::handle::Lattice, multigrid::hierarchy::Hierarchy,
    operator::mixing::MAX_DOUBLETS,
};

pub(super) const CG_ITERATION: f64 = 6.0;
pub(super) const MULTIGRID_ITERATION: f64 = 38.0;
/// The multigrid's cost for a factor of ten in the residual.
pub(super) const MULTIGRID_DECADE: f64 = 1.6 * MULTIGRID_ITERATION;
pub(super) const REFRESH: f64 = 900.0;
pub(super) const SET_UP: f64 = 3500.0;

/// The sites of the lattice on which the costs were measured.
const MEASURED_SITES: f64 = (1 << 21) as f64;

/// From this `2 kappa (mu + rho)` up, CG solves `S† S` sooner than the multigrid. For S it is twice that.
pub(super) const TWIST_FOR_CG: f64 = 0.15;

/// What a doublet's multigrid costs on one lattice, in stencils on both flavours.
#[derive(Clone, Copy)]
pub(super) struct DoubletCosts {
    /// The part of an iteration that a batch shares.
    shared: f64,
    /// The coarsest level's inverse for one shift.
    pub(super) inversion: f64,
}

impl DoubletCosts {
    const ITERATIONS_PER_DECADE: f64 = 2.1;
    /// An iteration for each doublet, its reading of the coarse links, and its launches and waits on a
    /// GPU, which take the same time on any lattice.
    const EACH: f64 = 23.0;
    const COARSE_LINKS: f64 = 4.0;
    const LATENCY: f64 = 2.5;
    /// The inverse of a coarsest level of 64 sites. It grows as the cube of those.
    const INVERSION: f64 = 85.0;

    pub(super) fn new(lattice: &Lattice) -> Self {
        let coarsest = Hierarchy::extents(lattice).last().and_then(|it| it.volume());
        let is_gpu = lattice.device().is_gpu();
        Self::of_sizes(lattice.local_sites(Sites::All), is_gpu, coarsest.unwrap_or(0))
    }

    /// For this many sites on each rank, and on the coarsest level.
    pub(super) fn of_sizes(sites: usize, is_gpu: bool, coarsest_sites: usize) -> Self {
        let smallness = MEASURED_SITES / sites as f64;
        Self {
            shared: Self::COARSE_LINKS + if is_gpu { Self::LATENCY * smallness } else { 0.0 },
            inversion: Self::INVERSION * smallness * (coarsest_sites as f64 / 64.0).powi(3),
        }
    }

    /// A factor of ten in the residuals of this many doublets, in a solve with S.
    pub(super) fn decade(self, doublets: usize) -> f64 {
        let batches = doublets.div_ceil(MAX_DOUBLETS) as f64;
        Self::ITERATIONS_PER_DECADE * (Self::EACH * doublets as f64 + self.shared * batches)
    }

    /// Both factors of this many shifts, for so many factors of ten.
    pub(super) fn of_factors(self, shifts: usize, decades: f64) -> f64 {
        // Each factor is solved further than the whole, and has residuals to compute.
        2.0 * (decades + 1.0) * self.decade(shifts)
    }
}
