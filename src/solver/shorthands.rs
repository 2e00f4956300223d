//! The solving methods of the operator and the multigrid, each of which is one call of an [`Inverter`].

use std::ops::ControlFlow;

use crate::{
    base::{
        error::Result,
        report::{SolveReport, SourceReport},
        sites::Parity,
    },
    dirac::handle::Dirac,
    field::spinor::SpinorField,
    krylov::{options::SolveOptions, spectrum::Spectrum},
    solver::{
        inverter::Inverter,
        multigrid::Multigrid,
        request::{Equations, Shift, System},
    },
};

impl Dirac<f64> {
    /// Solves `M x = b` on all sites, for each source of a batch, by CG or by a multigrid.
    ///
    /// Unless the options name a method, it begins with CG, and sets up a multigrid once that costs less
    /// than it saves on these links, in this call and the earlier ones together. Without the memory for
    /// one it stays with CG. Costs are counted in stencils, so the same calls give the same bits on every
    /// run. By one method, a source also takes the same steps alone or in a batch.
    ///
    /// CG runs on the normal equations of the symmetric even Schur system, in the inner precision, with
    /// reliable updates in `f64`. A source that stalls above the rounding of `f64` goes on in the next
    /// wider precision, which the report then names. Below `f64`, once a source converges slowly, the
    /// workspace grows by 8 fields of one parity in the inner precision for each source of the batch, to
    /// keep its lowest modes. On a device that lacks that memory CG goes on without them.
    ///
    /// The workspace and the multigrid are kept for the next solve, until [`Self::free_workspace`].
    ///
    /// # Errors
    /// [`Error::NotConverged`](crate::Error::NotConverged) unless the true residual of every source
    /// meets the tolerance; `x` then holds the best solution found. Also a mismatch of device, lattice
    /// or shape, and [`Error::Singular`](crate::Error::Singular) if T has no inverse. If memory runs out
    /// only for the corrections of the time slices, `x` has changed.
    pub fn solve(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        Inverter::new(self, options).solve(System::Dirac, b, x)
    }

    /// As [`Self::solve`], with the callback of [`Inverter::with_progress`].
    pub fn solve_with_progress(
        &mut self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        Inverter::new(self, options).with_progress(progress).solve(System::Dirac, b, x)
    }

    /// As [`Self::solve`], for any `system`. A Schur system is solved on the parity of `b`, and its
    /// tolerance is on its own true residual. Its method is CG unless the options name another.
    ///
    /// ```
    /// # use twisted_clover::*;
    /// # let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
    /// # let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
    /// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.01, csw: 1.5 })?;
    /// let phi = SpinorField::random(&lattice, Sites::Odd, 2)?;
    /// let mut x = phi.zeros_like()?;
    /// let options = SolveOptions::new(1e-9).with_absolute(true);
    /// let report = dirac.solve_system(System::Normal { rho: 0.1 }, &phi, &mut x, &options)?;
    /// assert!(report.residual <= 1e-9);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::solve`], where T must have an inverse with rho too;
    /// [`Error::NeedsOneParity`](crate::Error::NeedsOneParity); and a rho for a doublet.
    pub fn solve_system(
        &mut self,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        Inverter::new(self, options).solve(system, b, x)
    }

    /// As [`Self::solve_system`], with the callback of [`Inverter::with_progress`].
    pub fn solve_system_with_progress(
        &mut self,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        Inverter::new(self, options).with_progress(progress).solve(system, b, x)
    }

    /// Solves `(S† S + shift) x = b` on the parity of `b`, for each shift and each source, with S as in
    /// [`System::Normal`]. The shifts may repeat, and come in any order.
    ///
    /// `x` holds all spinors of the first shift, then of the next, and so does the report. The shifts
    /// share the iterations of the smallest, which alone counts them. Each then has its true residual
    /// computed in `f64`, and goes on by itself if that misses its tolerance. With an initial guess they
    /// share nothing.
    ///
    /// If the options name [`Solver::Auto`](crate::Solver::Auto) or the multigrid, a doublet's low shifts
    /// go as in [`Multigrid::solve_shifted`].
    ///
    /// ```
    /// # use twisted_clover::*;
    /// # let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
    /// # let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
    /// # let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
    /// let fit = Zolotarev::new(3, 0.01..=4.5)?;
    /// let b = SpinorField::random(&lattice, Sites::Odd, 2)?;
    /// let mut x = SpinorField::zeros(&lattice, Sites::Odd.batch(3))?;
    /// let options = SolveOptions::new(1e-10);
    /// let report = dirac.solve_shifted(0.0, fit.rational.shifts(), &b, &mut x, &options)?;
    /// assert!(report.sources.len() == 3 && report.residual <= 1e-10);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ShiftsNotConverged`](crate::Error::ShiftsNotConverged) names those that miss their
    /// tolerance; `x` then holds the best that was found for them, and the solutions of the others. No
    /// shifts, one that is negative or not finite, and all that [`Self::solve_system`] refuses, leave `x`
    /// untouched.
    pub fn solve_shifted(
        &mut self,
        rho: f64,
        shifts: &[impl Into<Shift> + Copy],
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        self.solve_shifted_with_progress(rho, shifts, b, x, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::solve_shifted`], with the callback of [`Inverter::with_progress`].
    pub fn solve_shifted_with_progress(
        &mut self,
        rho: f64,
        shifts: &[impl Into<Shift> + Copy],
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        let shifts: &Vec<_> = &shifts.iter().map(|&shift| shift.into()).collect();
        Inverter::new(self, options).with_progress(progress).solve(
            Equations::Shifted { rho, shifts },
            b,
            x,
        )
    }

    /// The lowest and the highest eigenvalue of `S† S` on one parity, with S as in
    /// [`System::Normal`], by Lanczos's method from fixed noise.
    ///
    /// The tolerance of `options` is on [`Spectrum::error`]; 0.01 is enough to choose the range of
    /// a [`Zolotarev`](crate::Zolotarev) approximation. The iterations begin in the inner precision, and
    /// again in a wider one if that cannot resolve the lowest. An eigenvalue under 1e-14 times the highest
    /// cannot be told from zero.
    ///
    /// # Errors
    /// [`Error::NotConverged`](crate::Error::NotConverged), whose residual is that error, and all
    /// that [`Self::solve_system`] refuses.
    pub fn spectrum(
        &mut self,
        parity: Parity,
        rho: f64,
        options: &SolveOptions,
    ) -> Result<Spectrum> {
        Inverter::new(self, options).spectrum(parity, rho)
    }

    /// As [`Self::spectrum`], with the callback of [`Inverter::with_progress`].
    pub fn spectrum_with_progress(
        &mut self,
        parity: Parity,
        rho: f64,
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<Spectrum> {
        Inverter::new(self, options).with_progress(progress).spectrum(parity, rho)
    }
}

impl Multigrid {
    /// As [`Dirac::solve`], by GCR with this preconditioner. The inner precision of `options` is that
    /// of CG, should it come to that.
    ///
    /// # Errors
    /// As [`Dirac::solve`], and a mismatch of device or lattice with `dirac`.
    pub fn solve(
        &mut self,
        dirac: &mut Dirac<f64>,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        Inverter::new(dirac, options).with_multigrid(self).solve(System::Dirac, b, x)
    }

    /// As [`Dirac::solve_with_progress`], with this preconditioner.
    pub fn solve_with_progress(
        &mut self,
        dirac: &mut Dirac<f64>,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        Inverter::new(dirac, options).with_multigrid(self).with_progress(progress).solve(
            System::Dirac,
            b,
            x,
        )
    }

    /// As [`Dirac::solve_system`], with this preconditioner. `S† S` takes two solves. Unless the options
    /// name the multigrid, CG takes a heavy rho, and a doublet for which it is the cheaper.
    ///
    /// # Errors
    /// As [`Dirac::solve_system`], and a mismatch of device or lattice with `dirac`.
    pub fn solve_system(
        &mut self,
        dirac: &mut Dirac<f64>,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        Inverter::new(dirac, options).with_multigrid(self).solve(system, b, x)
    }

    /// As [`Dirac::solve_shifted`]. For a doublet, multi-shift CG stops once this preconditioner is the
    /// cheaper for all shifts that are left, and those go through it as one batch. If the options name the
    /// multigrid, it takes every shift up to 0.015 in kappa normalisation. One flavour is left to CG.
    ///
    /// # Errors
    /// As [`Dirac::solve_shifted`], and a mismatch of device or lattice with `dirac`.
    pub fn solve_shifted(
        &mut self,
        dirac: &mut Dirac<f64>,
        rho: f64,
        shifts: &[impl Into<Shift> + Copy],
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
    ) -> Result<SolveReport> {
        let shifts: &Vec<_> = &shifts.iter().map(|&shift| shift.into()).collect();
        let inverter = Inverter::new(dirac, options).with_multigrid(self);
        inverter.solve(Equations::Shifted { rho, shifts }, b, x)
    }

    /// As [`Dirac::spectrum`]. Where a doublet's ends are far enough apart for that to pay, or if the
    /// options name the multigrid, the lowest comes from Lanczos's method on the inverse, whose steps are
    /// rough solves with this preconditioner. The error allows for those.
    ///
    /// # Errors
    /// As [`Dirac::spectrum`], and a mismatch of device or lattice with `dirac`.
    pub fn spectrum(
        &mut self,
        dirac: &mut Dirac<f64>,
        parity: Parity,
        rho: f64,
        options: &SolveOptions,
    ) -> Result<Spectrum> {
        Inverter::new(dirac, options).with_multigrid(self).spectrum(parity, rho)
    }

    /// As [`Dirac::solve_system_with_progress`], with this preconditioner.
    pub fn solve_system_with_progress(
        &mut self,
        dirac: &mut Dirac<f64>,
        system: System,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
        options: &SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<SolveReport> {
        Inverter::new(dirac, options)
            .with_multigrid(self)
            .with_progress(progress)
            .solve(system, b, x)
    }
}
