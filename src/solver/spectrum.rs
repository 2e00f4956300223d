//! The ends of the spectrum of `S† S`.

use crate::{
    base::{
        error::Result,
        report::Solver,
        sites::{Parity, Sites},
    },
    krylov::{
        cg::driver::Cg,
        solution::Ending,
        spectrum::{REGULARISATION, Spectrum, find_ends},
    },
    operator::{normal::NormalMatrix, schur::SchurForm},
    solver::{
        inverter::Inverter, memory::MethodMemory, outcome::Outcome, request::System,
        sloppy::CgOperators, stopwatch::Stopwatch,
    },
};

const NOISE_SEED: u64 = 0x7370_6500;

impl Inverter<'_> {
    /// The ends of the spectrum, as [`Dirac::spectrum`](crate::Dirac::spectrum) describes.
    pub fn spectrum(mut self, parity: Parity, rho: f64) -> Result<Spectrum> {
        let system = System::Normal { rho };
        self.arguments_of("spectrum", system.into()).value("the parity", parity).compare()?;
        self.begin(system.into())?;
        self.run(|context, options, progress| {
            let terms = context.terms;
            let stopwatch = Stopwatch::start(terms.lattice().device());
            let schur = system.schur(terms)?;
            terms.check_regular(Sites::All)?;
            let space = terms.sources(terms.space(Sites::from(parity).batch(terms.flavours())))?;
            let mut noise = context.memory.equation.prepared[0].reserve(space)?;
            noise.set_random(NOISE_SEED)?;
            noise.confine(terms.boundary)?;

            let MethodMemory { sloppy, normal, cg, .. } = &mut context.memory.methods;
            let normalisation = terms.clover.factor.powi(2);
            let shift = normalisation * REGULARISATION;
            let exact = NormalMatrix { schur, form: SchurForm::Asymmetric, shift };
            let mut operators = CgOperators { exact, space, sloppy, memory: normal };
            let cg = Cg::new(&mut operators, cg, options.inner_precision)?;
            let (ends, cause) = find_ends(cg, noise.view(), &options, progress)?;
            let ending = Ending { cause, ..Ending::cancelled(ends.report()) };
            let outcome = Outcome::new(Solver::Cg, vec![ending]);
            Outcome { elapsed: stopwatch.elapsed(), ..outcome }.into_result(system.into())?;
            let [lowest, highest] = [ends.lowest, ends.highest].map(|it| normalisation * it);
            Ok(Spectrum { lowest, highest, ..ends })
        })
    }
}
