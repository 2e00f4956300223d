//! The sum of fermion forces on one set of links, between its two stages.

use std::{array, sync::Arc};

use num_complex::Complex;
use twisted_clover_kernels::{
    launch::Grid,
    layout::halo::Halo,
    md::{
        bilinear::{BilinearArgs, BilinearSide, MOST_TERMS},
        clover_force::CloverForceArgs,
        insertions::{INSERTION_BYTES, Insertions, PLANES},
        log_det::LogDetArgs,
        table,
    },
    variant::{CloverForm, SiteOp, Storage},
};

use crate::hmc::bilinear_halo::SplitBilinears;
use crate::{
    base::{
        error::{Error, Result, finite},
        sites::{Parity, Sites},
    },
    device::{launch::Call, tuning},
    field::{
        clover_term::FlavourEigenvalue,
        framed::Framed,
        links::{DIRECTIONS, LinkField},
        momentum::MomentumField,
        view::{Space, View},
    },
    lattice::{arguments::Identity, handle::Lattice},
    operator::terms::DiracTerms,
};

/// The kind of a field's records: a Hermitian colour matrix, with the planes as members.
enum InsertionMatrices {}

/// Spinors on all sites, whose parities may lie in two fields.
#[derive(Clone, Copy)]
pub(crate) struct BothParities<'a>(pub(crate) [View<'a>; 2]);

impl BothParities<'_> {
    /// These spinors for the kernel, if the caller's `argument` is of the `expected` space.
    fn side_in(self, argument: &'static str, expected: Space<'_>) -> Result<BilinearSide> {
        let [first, second] = self.0;
        let is_even_first = first.space().parity()? == Parity::Even;
        let [even, odd] = if is_even_first { [first, second] } else { [second, first] };
        Ok(BilinearSide {
            even: even.tiles_in(argument, expected.on(Parity::Even))?,
            odd: odd.tiles_in(argument, expected.on(Parity::Odd))?,
            halo: Halo::NONE,
        })
    }
}

/// The hopping part, which is a force already, and the clover part, which is still to meet the links.
pub(crate) struct ForceSum {
    hopping: MomentumField,
    /// In the frame of the last links.
    insertions: Option<Framed<InsertionMatrices>>,
    /// The links of the terms so far. Without any term, the two fields hold nothing.
    links: Option<Arc<LinkField>>,
    has_clover_part: bool,
}

impl ForceSum {
    pub(crate) fn new(lattice: &Lattice) -> Result<Self> {
        let hopping = MomentumField::zeros(lattice)?;
        Ok(Self { hopping, insertions: None, links: None, has_clover_part: false })
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        self.hopping.lattice()
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.hopping.identity()
    }

    pub(crate) fn clear(&mut self) {
        self.links = None;
        self.has_clover_part = false;
    }

    /// Fails unless this operator has a force, and that can join the sum.
    pub(crate) fn check_takes(&self, terms: &DiracTerms) -> Result<()> {
        self.lattice().check_same(terms.lattice())?;
        if terms.boundary.open.is_some() {
            return Err(Error::Unsupported("a force with open boundaries"));
        }
        if terms.clover.form() != CloverForm::Compact {
            return Err(Error::Unsupported("the force of a clover term that was imported"));
        }
        if terms.clover.origin() != Some(terms.links.version()) {
            return Err(Error::Unsupported("the force of a clover term built from other links"));
        }
        if self.links.as_ref().is_some_and(|links| !Arc::ptr_eq(links, &terms.links)) {
            return Err(Error::Unsupported("summing the forces of operators on different links"));
        }
        Ok(())
    }

    /// The insertions, in the frame of these links.
    fn reserve(&mut self, links: &LinkField) -> Result<&mut Framed<InsertionMatrices>> {
        let frame = links.links().frame;
        let insertions = match self.insertions.take() {
            Some(old) if old.frame().origin == frame.origin => old,
            // SAFETY: the first term writes all, or zeroes them.
            _ => unsafe {
                Framed::unfilled(links.lattice(), Storage::F64, frame, PLANES, INSERTION_BYTES)
            }?,
        };
        Ok(self.insertions.insert(insertions))
    }

    fn note_term(&mut self, terms: &DiracTerms) {
        self.links = Some(Arc::clone(&terms.links));
        self.has_clover_part |= kappa_csw(terms) != 0.0;
    }

    /// Adds the force of `Σ w Re <Y, M X>`, in our normalisation, with a weight for each member and
    /// at most [`MOST_TERMS`] of them. The operator must have passed [`Self::check_takes`].
    pub(crate) fn add_bilinears(
        &mut self,
        terms: &DiracTerms,
        weights: &[f64],
        y: BothParities<'_>,
        x: BothParities<'_>,
    ) -> Result<()> {
        let space = terms.space(Sites::All.batch(weights.len().min(MOST_TERMS)));
        let args = BilinearArgs {
            links: terms.links.links(),
            x: x.side_in("x", space)?,
            y: y.side_in("y", space)?,
            terms: space.shape.sources as u32,
            weights: array::from_fn(|k| weights.get(k).copied().unwrap_or_default()),
            hops: terms.weights(terms.clover.kappa).map(|[_, forward]| forward),
            kappa_csw: kappa_csw(terms),
            hopping: self.hopping.tiles_mut(),
            insertions: Insertions(self.reserve(&terms.links)?.tiles_mut()),
            is_first: self.links.is_none(),
        };
        // SAFETY: the fields have been checked against the lattice of the links.
        unsafe { first_stage(&terms.links, args) }?;
        self.note_term(terms);
        Ok(())
    }

    /// Adds the force of `weight Σ ln |det(C + λ) det(C - λ)|` over these sites. The operator must have
    /// passed [`Self::check_takes`].
    pub(crate) fn add_log_det(
        &mut self,
        terms: &DiracTerms,
        weight: f64,
        sites: Sites,
    ) -> Result<()> {
        terms.check_regular(sites)?;
        let elimination = match terms.clover.elimination(terms.eigenvalue())? {
            SiteOp::Pivoted => SiteOp::Pivoted,
            _ => SiteOp::Solve,
        };
        let lattice = terms.lattice();
        if self.links.is_none() {
            self.hopping.set_zero()?;
            self.reserve(&terms.links)?.set_zero()?;
        }
        let insertions = Insertions(self.reserve(&terms.links)?.tiles_mut());
        let add = |weight: f64, eigenvalue: Complex<f64>| {
            let args = LogDetArgs {
                clover: terms.clover.tiles(),
                eigenvalue,
                weighted_kappa_csw: weight * kappa_csw(terms),
                frame: terms.links.links().frame,
                insertions,
            };
            let call = Call::new(table::log_det_force(elimination), lattice.grid(sites), args)?;
            // SAFETY: C is compact, and the insertions lie in this frame.
            unsafe { call.in_blocks_of(tuning::SITE_WARPS).run(lattice.device()) }
        };
        match terms.eigenvalue() {
            FlavourEigenvalue::Twist(a) => add(2.0 * weight, Complex::new(0.0, a))?,
            FlavourEigenvalue::Real(lambda) => {
                add(weight, lambda.into())?;
                add(weight, (-lambda).into())?;
            }
        }
        self.note_term(terms);
        Ok(())
    }

    /// Adds `weight` times the force to momenta, and clears the sum.
    pub(crate) fn empty_into(&mut self, weight: f64, momenta: &mut MomentumField) -> Result<()> {
        momenta
            .lattice()
            .arguments_of("add_fermion_force")
            .fields("the force and the momenta", [self.identity(), momenta.identity()])
            .reals("the weight", [weight])
            .compare()?;
        self.lattice().check_same(momenta.lattice())?;
        finite("the weight", weight)?;
        match self.links.clone() {
            Some(links) if self.has_clover_part => self.second_stage(&links, weight, momenta)?,
            Some(_) => momenta.axpy(weight, &self.hopping)?,
            None => {}
        }
        self.clear();
        Ok(())
    }

    fn second_stage(
        &mut self,
        links: &LinkField,
        weight: f64,
        momenta: &mut MomentumField,
    ) -> Result<()> {
        let lattice = links.lattice();
        let hopping = self.hopping.tiles();
        let insertions = self.reserve(links)?;
        insertions.fill_frame(0..PLANES)?;
        let args = CloverForceArgs {
            links: links.links(),
            insertions: Insertions(insertions.tiles()),
            hopping,
            weight,
            momenta: momenta.kicked(),
        };
        let walk = tuning::clover_force_walk(lattice.geometry());
        let grid = Grid { walk, ..lattice.grid(DIRECTIONS) };
        let call = Call::new(table::fermion_force(links.form()), grid, args)?;
        // SAFETY: all fields cover the grid, and the two in a frame have it filled.
        unsafe { call.run(lattice.device()) }
    }
}

/// Queues the first stage of bilinears. The launch contract applies.
unsafe fn first_stage(links: &LinkField, args: BilinearArgs) -> Result<()> {
    let lattice = links.lattice();
    let walk = tuning::bilinear_walk(lattice.geometry(), args.terms as usize);
    let grid = Grid { walk, ..lattice.grid(DIRECTIONS) };
    if let Some(plan) = lattice.halo_plan() {
        let split = SplitBilinears { links, plan, args };
        // SAFETY: the caller's promise that the fields of `args` cover the lattice of `links`.
        return Parity::BOTH.into_iter().try_for_each(|parity| unsafe { split.run(grid, parity) });
    }
    let call = Call::new(table::bilinear_force(links.form()), grid, args)?;
    // SAFETY: the caller's promise that the fields of `args` cover the lattice of `links`.
    unsafe { call.in_blocks_of(tuning::BILINEAR_WARPS).run(lattice.device()) }
}

fn kappa_csw(terms: &DiracTerms) -> f64 {
    terms.clover.kappa * terms.clover.csw().unwrap_or_default()
}
