//! The pieces of the Dirac operator in any storage: a hop, fused where it can be with what follows.

use twisted_clover_kernels::{
    layout::{halo::Halo, per_source::PerSource, tiles::Tiles},
    variant::{Epilogue, SiteOp},
    wilson::{hop::HopArgs, stencil::StencilArgs},
};

use crate::{
    base::{error::Result, sites::Sites},
    comm::exchange::Writer,
    field::view::{View, ViewMut},
    lattice::reduction::Sums,
    operator::{
        halo::Meanwhile,
        launch::{PendingStencil, has_stencil},
        site::{Action, SiteTerm},
        source_values::{ActiveSources, SourceValues, mask},
        terms::DiracTerms,
    },
};

/// H and T, or H† and T†. Below they go by the first names.
///
/// Fields have the storage of the terms, and `input` lies on the sites opposite to the others. Sums
/// and steps are for each source.
#[derive(Clone, Copy)]
pub(crate) struct Stencil<'a> {
    pub(crate) terms: &'a DiracTerms,
    pub(crate) a: f64,
    /// 1 for H, -1 for its adjoint.
    sign: f64,
    active: ActiveSources<'a>,
    /// What has written the edges of the input.
    writer: Writer,
    meanwhile: Option<Meanwhile<'a>>,
}

impl<'a> Stencil<'a> {
    /// The pieces of M.
    pub(crate) fn new(terms: &'a DiracTerms) -> Self {
        Self { terms, a: terms.a, sign: 1.0, active: None, writer: Writer::Any, meanwhile: None }
    }

    pub(crate) fn adjoint(self) -> Self {
        Self { a: -self.a, sign: -self.sign, ..self }
    }

    pub(crate) fn is_adjoint(self) -> bool {
        self.sign < 0.0
    }

    /// With `extra` added to the twist of T.
    pub(crate) fn with_extra_twist(self, extra: f64) -> Self {
        Self { a: self.a + self.sign * extra, ..self }
    }

    /// With the same H, but T† for T.
    pub(crate) fn with_opposite_twist(self) -> Self {
        Self { a: -self.a, ..self }
    }

    /// Skipping the other sources, where the kernels can.
    pub(crate) fn only_for(self, active: ActiveSources<'a>) -> Self {
        Self { active, ..self }
    }

    /// With work to queue beside each hop.
    pub(super) fn beside(self, meanwhile: Option<Meanwhile<'a>>) -> Self {
        Self { meanwhile, ..self }
    }

    /// For an input whose edges this has written.
    pub(super) fn after(self, writer: Writer) -> Self {
        Self { writer, ..self }
    }

    /// What writes the edges of the outputs of a hop with this epilogue.
    pub(super) fn writer_with(self, epilogue: Epilogue) -> Result<Writer> {
        Ok(self.fused(epilogue)?.map_or(Writer::Any, |_| Writer::HaloQueue))
    }

    /// `between = T⁻¹ H input`, for the next stencil to read.
    pub(super) fn first_hop(self, input: View<'_>, between: &mut ViewMut<'_>) -> Result<Writer> {
        self.hop_inverse(1.0, input, None, between)?;
        self.writer_with(Epilogue::Inverse)
    }

    pub(crate) fn kappa(self) -> f64 {
        self.terms.clover.kappa
    }

    fn site(self, action: &'a Action, factor: f64) -> SiteTerm<'a> {
        SiteTerm { clover: &self.terms.clover, action, a: self.a, factor }
    }

    /// `output = T x`.
    pub(crate) fn multiply(self, x: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.multiply_scaled(1.0, x, output)
    }

    /// `output = factor T x`.
    pub(crate) fn multiply_scaled(
        self,
        factor: f64,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        match self.terms.doublet_at(self.a) {
            Some(doublet) => doublet.multiply(factor, x, output),
            None => self.site(&Action::Twist, factor).apply(Some(x), output),
        }
    }

    /// `output = (factor T)⁻¹ x`.
    pub(crate) fn invert(self, factor: f64, x: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.invert_either(factor, Some(x), output)
    }

    /// `x = (factor T)⁻¹ x`.
    pub(crate) fn invert_in_place(self, factor: f64, x: &mut ViewMut<'_>) -> Result<()> {
        self.invert_either(factor, None, x)
    }

    fn invert_either(
        self,
        factor: f64,
        x: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        match self.terms.doublet_at(self.a) {
            Some(doublet) => doublet.invert(factor, x, output),
            None => self.site(&Action::Inverse, factor).apply(x, output),
        }
    }

    /// Fails if T is singular on these sites.
    pub(crate) fn check_regular(self, sites: Sites) -> Result<()> {
        self.terms.clover.check_regular(self.terms.eigenvalue_at(self.a), sites)
    }

    /// The epilogue that does for this T what `epilogue` does for one flavour, if there is one. What is
    /// rare runs unfused: a general or indefinite C, and a doublet on three-row links below `f64`.
    fn fused(self, epilogue: Epilogue) -> Result<Option<Epilogue>> {
        let terms = self.terms;
        let op = match epilogue {
            Epilogue::Twisted => SiteOp::Multiply,
            _ => terms.clover.elimination(terms.eigenvalue_at(self.a))?,
        };
        let epilogue = match (op, epilogue) {
            (SiteOp::Pivoted, _) => None,
            _ if terms.e.is_none() => Some(epilogue),
            (_, Epilogue::Twisted) => Some(Epilogue::DoubletTwisted),
            (SiteOp::Solve, Epilogue::Inverse | Epilogue::InversePlus) => {
                Some(Epilogue::DoubletInverse)
            }
            (_, Epilogue::Inverse | Epilogue::InversePlus) => {
                Some(Epilogue::DoubletInverseHermitian)
            }
            _ => None,
        };
        Ok(epilogue.filter(|&epilogue| has_stencil(terms, epilogue)))
    }

    /// `output = weight H input + x`.
    pub(crate) fn hop(
        self,
        weight: f64,
        input: View<'_>,
        x: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.pending(weight, input, x, output)?.launch(Epilogue::Plain, None)
    }

    /// `output = scales (weight H input + T x)`, with a scale for each chirality.
    pub(crate) fn hop_plus_twist(
        self,
        scales: [f64; 2],
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let fused = self.fused(Epilogue::Twisted)?;
        if fused.is_none() {
            self.multiply(x, output)?;
        }
        let mut pending = self.pending(weight, input, Some(x), output)?;
        pending.args.scales = scales.map(Into::into);
        if fused.is_none() {
            pending.args.x = pending.args.output;
        }
        pending.launch(fused.unwrap_or(Epilogue::Plain), None)
    }

    /// `output = weight T⁻¹ H input + x`.
    pub(crate) fn hop_inverse(
        self,
        weight: f64,
        input: View<'_>,
        x: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let epilogue = if x.is_some() { Epilogue::InversePlus } else { Epilogue::Inverse };
        if let Some(epilogue) = self.fused(epilogue)? {
            return self.pending(weight, input, x, output)?.launch(epilogue, None);
        }
        self.check_regular(output.space().shape.sites)?;
        self.hop(weight, input, None, output)?;
        self.invert_in_place(1.0, output)?;
        x.map_or(Ok(()), |x| output.axpby(1.0, x, 1.0))
    }

    /// As [`Self::hop_inverse`], with `|output|²` collected in `sums` and `extra = T⁻† output`.
    pub(super) fn cg_forward(
        self,
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
        extra: &mut ViewMut<'_>,
        sums: &mut Sums,
    ) -> Result<()> {
        let space = output.space();
        if let Some(epilogue) = self.fused(Epilogue::CgForward)? {
            let mut pending = self.pending(weight, input, Some(x), output)?;
            pending.args.extra = extra.tiles_in("extra", space)?;
            return pending.launch(epilogue, Some(sums));
        }
        self.hop_inverse(weight, input, Some(x), output)?;
        output.view().collect_norms_squared(sums)?;
        self.adjoint().invert(1.0, output.view(), extra)
    }

    /// `residual -= step (weight H input + x)`, with `|residual|²` collected in `sums`.
    pub(super) fn cg_backward(
        self,
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        steps: SourceValues<'_, f64>,
        residual: &mut ViewMut<'_>,
        sums: &mut Sums,
    ) -> Result<()> {
        let mut pending = self.pending(weight, input, Some(x), residual)?;
        pending.args.steps = steps.covering(pending.space.shape.sources)?;
        pending.launch(Epilogue::CgBackward, Some(sums))
    }

    pub(super) fn pending(
        self,
        weight: f64,
        input: View<'a>,
        x: Option<View<'a>>,
        output: &'a mut ViewMut<'_>,
    ) -> Result<PendingStencil<'a>> {
        let terms = self.terms;
        let (input, x, mut output) = (input.spinors(), x.map(View::spinors), output.spinors());
        let space = terms.space(output.space().shape);
        terms.sources(space)?;
        let doublet = terms.doublet_at(self.a);
        let args = StencilArgs {
            hop: HopArgs {
                links: terms.links.links(),
                input: input.tiles_in("input", space.opposite())?,
                halo: Halo::NONE,
                weights: terms.weights(weight),
                sign: self.sign.into(),
            },
            x: x.map_or(Ok(Tiles::NONE), |x| x.tiles_in("x", space))?,
            output: output.tiles_in("output", space)?,
            extra: Tiles::NONE,
            clover: terms.clover.tiles(),
            members: space.shape.sources as u32,
            a: self.a.into(),
            scales: [1.0.into(); 2],
            flavour_matrix: doublet.map(|doublet| doublet.matrix.into()).unwrap_or_default(),
            active: mask(self.active, space.shape.sources, terms.flavours())?,
            steps: PerSource::NONE,
            shift: 0.0,
        };
        Ok(PendingStencil { terms, space, args, writer: self.writer, meanwhile: self.meanwhile })
    }
}
