//! `T⁻¹ H` in binary16, for the multigrid's smoother.

use twisted_clover_kernels::{
    launch::Kernel,
    layout::{halo::Halo, per_source::PerSource, tiles::Tiles},
    smoother::{
        stencil::SmootherArgs,
        table,
        terms::{SiteInverseArgs, SiteLinkArgs},
    },
    variant::{LinkForm, Phases, SmootherForm, Storage},
};
use twisted_clover_site::Scalar;

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
    comm::exchange::Writer,
    device::{launch::Call, tuning},
    field::{
        links::Version,
        tiled::Field,
        view::{CloverBlocks, LinkMatrices, Space, View, ViewMut},
    },
    operator::{
        halo::{StencilArguments, run_stencil},
        mixing::SmootherMixings,
        schur::Schur,
    },
};

/// The rough form serves while it leaves no more than this error in a row of any site's `T⁻¹`.
const ROUGH_ERROR: f64 = 0.125;

/// The smoother's copy of an operator.
pub(crate) struct HalfTerms {
    form: SmootherForm,
    links: Field<LinkMatrices>,
    inverse: Field<CloverBlocks>,
    /// The `f32` links that it was made from, which change whenever their clover term does.
    version: Option<Version>,
    /// The magnitudes of the twists of `inverse`, by parity.
    twists: Option<[f64; 2]>,
    /// Whether it is precise because rough terms were too inexact.
    replaces_rough: bool,
    /// Made for the first doublet, whose `inverse` is that of C.
    mixings: Option<SmootherMixings>,
}

impl HalfTerms {
    /// The terms in `slot`, made again as far as they are not those of `even`, which is in `f32`. They
    /// are rough unless that would cost too much accuracy, or `is_precise` for one flavour.
    pub(crate) fn of<'a>(
        slot: &'a mut Option<Self>,
        even: Schur<'a>,
        is_precise: bool,
    ) -> Result<HalfSchur<'a>> {
        let links = &even.stencil.terms.links;
        let is_doublet = even.stencil.terms.flavours() > 1;
        let can_be_rough = (is_doublet || !is_precise) && links.form() == LinkForm::TwoRows;
        let form = if can_be_rough { SmootherForm::Rough } else { SmootherForm::Precise };
        // Terms that are precise for a twist at which rough ones failed do not decide for another.
        let made_for = (Some(links.version()), Some(twists_of(even)));
        let serves = |old: &Self| {
            let has_failed = old.replaces_rough && (old.version, old.twists) == made_for;
            old.form == form || (can_be_rough && has_failed)
        };
        let mut terms = slot.take().filter(serves).map_or_else(|| Self::new(even, form), Ok)?;
        if terms.follow(even)? > ROUGH_ERROR {
            drop(terms);
            terms = Self { replaces_rough: true, ..Self::new(even, SmootherForm::Precise)? };
            terms.follow(even)?;
        }
        if is_doublet && terms.mixings.is_none() {
            terms.mixings = Some(SmootherMixings::zeros(links.lattice())?);
        }
        Ok(HalfSchur { terms: slot.insert(terms), even })
    }

    fn new(even: Schur<'_>, form: SmootherForm) -> Result<Self> {
        let lattice = even.stencil.terms.lattice();
        let (shape, sites) = (Sites::All.into(), lattice.geometry().half_volume());
        // SAFETY: without a version or twists, `follow` writes both before they are read.
        unsafe {
            let links = Field::unfilled(lattice, Storage::Half2, shape, sites, form.link_bytes())?;
            let inverse =
                Field::unfilled(lattice, Storage::Half2, shape, sites, form.inverse_bytes())?;
            Ok(Self {
                form,
                links,
                inverse,
                version: None,
                twists: None,
                replaces_rough: false,
                mixings: None,
            })
        }
    }

    /// Gives the error of `T⁻¹` if it was made again, and otherwise 0.
    fn follow(&mut self, even: Schur<'_>) -> Result<f64> {
        let terms = even.stencil.terms;
        let (lattice, grid) = (terms.lattice(), terms.lattice().grid(Sites::All));
        if self.version != Some(terms.links.version()) {
            self.twists = None;
            let args =
                SiteLinkArgs { links: terms.links.links(), output: self.links.view_mut().tiles() };
            let kernel = table::smoother_links(self.form, terms.links.form());
            // SAFETY: both cover the grid, in the forms of this kernel.
            unsafe { Call::new(kernel, grid, args)?.run(lattice.device()) }?;
            self.version = Some(terms.links.version());
        }
        let twists = twists_of(even);
        if self.twists.replace(twists) == Some(twists) {
            return Ok(0.0);
        }
        let args = SiteInverseArgs {
            clover: terms.clover.tiles(),
            twists: twists.map(|twist| twist as f32),
            output: self.inverse.view_mut().tiles(),
        };
        let kernel = table::smoother_pivoted_inverse(self.form, terms.clover.form());
        // SAFETY: both cover the grid, in the forms of this kernel.
        Ok(unsafe { lattice.reduce(Call::new(kernel, grid, args)?) }?[0].sqrt())
    }
}

fn twists_of(even: Schur<'_>) -> [f64; 2] {
    Parity::BOTH.map(|parity| twist_on(even, parity).abs())
}

/// The twist in the stored inverse. A doublet has its own in its mixings.
fn twist_on(even: Schur<'_>, parity: Parity) -> f64 {
    match parity {
        _ if even.stencil.terms.flavours() > 1 => 0.0,
        Parity::Even => even.outer().a,
        Parity::Odd => even.stencil.a,
    }
}

/// `D = kappa T⁻¹ H` to either parity, so that `Ŝ = 1 - D D`.
#[derive(Clone, Copy)]
pub(crate) struct HalfSchur<'a> {
    terms: &'a HalfTerms,
    /// The same operator in `f32`, on the even sites.
    pub(crate) even: Schur<'a>,
}

/// `hop D input + x.0 x.1 + old output`.
#[derive(Clone, Copy)]
pub(crate) struct HalfSum<'a> {
    pub(crate) hop: f64,
    pub(crate) input: View<'a>,
    /// What has written the edges of the input.
    pub(crate) writer: Writer,
    pub(crate) x: Option<(f64, View<'a>)>,
    pub(crate) old: f64,
}

impl<'a> HalfSum<'a> {
    /// `D input`.
    pub(crate) fn hop_of(input: View<'a>) -> Self {
        Self { hop: 1.0, input, writer: Writer::Any, x: None, old: 0.0 }
    }
}

impl StencilArguments for SmootherArgs {
    fn input(&self) -> (Tiles, u32, Scalar) {
        (self.input, self.members, 1.0.into())
    }

    fn set_halo(&mut self, halo: Halo) {
        self.halo = halo;
    }
}

impl<'a> HalfSchur<'a> {
    /// The mixings of a doublet, unless its terms cannot be rough: only those have a stencil for it.
    pub(crate) fn mixings(self) -> Option<&'a SmootherMixings> {
        let is_doublet = self.even.stencil.terms.flavours() > 1;
        self.terms.mixings.as_ref().filter(|_| is_doublet && self.terms.form == SmootherForm::Rough)
    }

    /// The twist of the even sites, without a doublet's.
    pub(crate) fn even_twist(self) -> f64 {
        twist_on(self.even, Parity::Even)
    }

    /// `output = sum`.
    pub(crate) fn set(self, sum: HalfSum<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        let args = self.args(sum, output.view())?;
        self.launch(args, sum.writer, output.space())
    }

    /// `widened = factor sum`, in `f32`, where the sum has `old` for its old output.
    pub(crate) fn set_widened(
        self,
        sum: HalfSum<'_>,
        old: View<'_>,
        factor: f64,
        widened: &mut ViewMut<'_>,
    ) -> Result<()> {
        let widened =
            widened.spinors().tiles_in("widened", old.space().spinors().stored_as(Storage::F32))?;
        self.launch(
            SmootherArgs { widened, widening: factor as f32, ..self.args(sum, old)? },
            sum.writer,
            old.space(),
        )
    }

    fn args(self, sum: HalfSum<'_>, output: View<'_>) -> Result<SmootherArgs> {
        let terms = self.even.stencil.terms;
        let (input, output) = (sum.input.spinors(), output.spinors());
        let space = Space::new(terms.lattice(), Storage::Half2, output.space().shape);
        let (parity, sources) = (space.parity()?, terms.sources(space)?.shape.sources);
        let mixings = self.mixings().map(|it| it.inverses[parity as usize].covering(sources));
        Ok(SmootherArgs {
            geometry: *terms.lattice().geometry(),
            links: self.terms.links.view().tiles(),
            inverse: self.terms.inverse.view().tiles(),
            twist_sign: twist_on(self.even, parity).signum() as f32,
            mixings: mixings.unwrap_or(Ok(PerSource::NONE))?,
            phases: terms.weights(1.0),
            input: input.tiles_in("input", space.opposite())?,
            halo: Halo::NONE,
            x: sum.x.map_or(Ok(Tiles::NONE), |(_, x)| x.spinors().tiles_in("x", space))?,
            output: output.tiles_in("output", space)?,
            widened: Tiles::NONE,
            members: space.shape.sources as u32,
            hop_weight: (sum.hop * self.even.stencil.kappa()) as f32,
            x_weight: sum.x.map_or(0.0, |(weight, _)| weight as f32),
            old_weight: sum.old as f32,
            widening: 0.0,
        })
    }

    /// The fields of `args` must have been checked against `space`.
    fn launch(self, args: SmootherArgs, writer: Writer, space: Space<'_>) -> Result<()> {
        type Table = fn(Phases, SmootherForm) -> Option<Kernel<SmootherArgs>>;

        let space = space.spinors();
        let (form, sources) = (self.terms.form, space.shape.sources);
        let is_rough = form == SmootherForm::Rough;
        let is_unphased = is_rough && self.even.stencil.terms.boundary.is_real();
        let phases = if is_unphased { Phases::Unphased } else { Phases::Phased };
        let (interior, near_edges, group): (Table, Table, _) =
            match is_rough && tuning::pairs_pay(sources) {
                _ if self.even.stencil.terms.flavours() > 1 => {
                    (table::smoother_hop_doublets, table::halo_smoother_hop_doublets, 2)
                }
                true => (table::smoother_hop_pairs, table::halo_smoother_hop_pairs, 2),
                false => (table::smoother_hop, table::halo_smoother_hop, 1),
            };
        let mut grid = space.batch(sources.div_ceil(group)).grid();
        grid.walk =
            tuning::stencil_walk(space.lattice.geometry(), Storage::Half2.spinor_bytes() * sources);
        let call = Call::new(interior(phases, form), grid, args)?;
        let near_edges = near_edges(if group > 1 { Phases::Phased } else { phases }, form);
        // SAFETY: the terms and the fields cover the grid, and the input is not written.
        unsafe { run_stencil(space.lattice, Storage::Half2, writer, &call, near_edges, None) }
    }
}
