//! The ends of the spectrum of `S† S`.

use std::ops::ControlFlow;

use crate::{
    base::{
        error::Result,
        report::SourceReport,
        sites::{Parity, Sites},
    },
    dirac::{
        handle::Dirac,
        methods::{CgParts, Methods},
        request::check_request,
        schur_solve::schur_on,
    },
    field::tiled::Field,
    krylov::{
        cg::driver::Cg,
        options::SolveOptions,
        solution::Outcome,
        spectrum::{Spectrum, find_ends},
    },
};

const NOISE_SEED: u64 = 0x7370_6500;

impl Dirac<f64> {
    /// The lowest and the highest eigenvalue of `S† S` on one parity, with S as in
    /// [`System::Normal`](crate::System::Normal), by Lanczos's method from fixed noise.
    ///
    /// The tolerance of `options` is on their estimated relative error; 0.01 is enough to choose the range of
    /// a [`Zolotarev`](crate::Zolotarev) approximation. The iterations begin in the inner precision, and
    /// again in a wider one if that cannot resolve the lowest. An eigenvalue under 1e-14 times the highest
    /// cannot be told from zero.
    ///
    /// # Errors
    /// [`Error::NotConverged`](crate::Error::NotConverged), whose residual is the estimated error, and all
    /// that [`Self::solve_system`] refuses.
    pub fn spectrum(
        &mut self,
        parity: Parity,
        rho: f64,
        options: &SolveOptions,
    ) -> Result<Spectrum> {
        self.spectrum_with_progress(parity, rho, options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::spectrum`], with a callback as in [`Self::solve_with_progress`].
    pub fn spectrum_with_progress(
        &mut self,
        parity: Parity,
        rho: f64,
        options: &SolveOptions,
        mut progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Result<Spectrum> {
        let terms = &self.terms;
        check_request(terms, false, options)?;
        terms.lattice().ranks().compare("the parity", [parity as u64])?;
        let space = terms.space(Sites::from(parity).batch(terms.flavours()));
        let mut noise = Field::zeros(space)?;
        noise.view_mut().set_random(NOISE_SEED)?;
        noise.view_mut().confine(terms.boundary)?;
        let schur = schur_on(terms, rho, noise.view())?;

        let (mut methods, _) = Methods::new(&mut self.solver, None);
        let CgParts { mut operators, memory, .. } =
            methods.cg((schur, Some(0.0)), space.shape, true);
        let cg = Cg::new(&mut operators, memory, options.inner_precision)?;
        let (ends, cause) =
            find_ends(cg, noise.view().paired(terms.flavours())?, options, &mut progress)?;
        methods.report(Outcome {
            sources: vec![ends.report()],
            precision: ends.inner_precision,
            cause,
        })?;
        let normalisation = terms.clover.factor.powi(2);
        Ok(Spectrum {
            lowest: normalisation * ends.lowest,
            highest: normalisation * ends.highest,
            ..ends
        })
    }
}
