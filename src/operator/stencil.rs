//! The pieces of the Dirac operator in any storage: a hop, fused where it can be with what follows.

use num_complex::Complex;
use twisted_clover_kernels::{
    layout::{
        halo::Halo,
        per_source::{ActiveMask, PerSource},
        tiles::Tiles,
    },
    variant::{CloverForm, Epilogue, SiteOp, Storage},
    wilson::{hop::HopArgs, stencil::StencilArgs},
};

use crate::{
    base::error::Result,
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    lattice::reduction::Sums,
    operator::{
        launch::PendingStencil,
        site::{Action, SiteTerm},
        terms::Terms,
    },
};

/// H and T, or H† and T†. Below they go by the first names.
///
/// Fields have the storage of the terms, and `input` lies on the sites opposite to the others.
#[derive(Clone, Copy)]
pub(crate) struct Stencil<'a> {
    pub(crate) terms: &'a Terms,
    pub(crate) a: f64,
    /// 1 for H, -1 for its adjoint.
    sign: f64,
    active: ActiveMask,
}

impl<'a> Stencil<'a> {
    /// The pieces of M.
    pub(crate) fn new(terms: &'a Terms) -> Self {
        Self { terms, a: terms.a, sign: 1.0, active: ActiveMask::ALL }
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
    pub(crate) fn only_for(self, active: ActiveMask) -> Self {
        Self { active, ..self }
    }

    pub(crate) fn kappa(self) -> f64 {
        self.terms.clover.kappa
    }

    fn site(self, action: &'a Action, factor: f64) -> SiteTerm<'a> {
        SiteTerm { clover: &self.terms.clover, action, a: self.a, factor }
    }

    /// `output = T x`.
    pub(crate) fn multiply(self, x: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.site(&Action::Twist, 1.0).apply(Some(x), output)
    }

    /// `output = (factor T)⁻¹ x`.
    pub(crate) fn invert(self, factor: f64, x: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.site(&Action::Inverse, factor).apply(Some(x), output)
    }

    /// `x = (factor T)⁻¹ x`.
    pub(crate) fn invert_in_place(self, factor: f64, x: &mut ViewMut<'_>) -> Result<()> {
        self.site(&Action::Inverse, factor).apply(None, x)
    }

    /// Whether a stencil can invert T itself. A general or indefinite C is rare, and runs unfused.
    fn fuses_inverse(self) -> Result<bool> {
        let clover = &self.terms.clover;
        Ok(clover.form() == CloverForm::Compact && clover.elimination(self.a)? == SiteOp::Solve)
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
        let is_fused = self.terms.clover.form() == CloverForm::Compact;
        if !is_fused {
            self.multiply(x, output)?;
        }
        let mut pending = self.pending(weight, input, Some(x), output)?;
        pending.args.scales = scales.map(Into::into);
        if is_fused {
            return pending.launch(Epilogue::Twisted, None);
        }
        pending.args.x = pending.args.output;
        pending.launch(Epilogue::Plain, None)
    }

    /// `output = weight T⁻¹ H input + x`.
    pub(crate) fn hop_inverse(
        self,
        weight: f64,
        input: View<'_>,
        x: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        if self.fuses_inverse()? {
            let epilogue = if x.is_some() { Epilogue::InversePlus } else { Epilogue::Inverse };
            return self.pending(weight, input, x, output)?.launch(epilogue, None);
        }
        self.terms.clover.check_regular(self.a, output.space().shape.sites)?;
        self.hop(weight, input, None, output)?;
        self.invert_in_place(1.0, output)?;
        x.map_or(Ok(()), |x| output.axpby(1.0, x, 1.0))
    }

    /// `output = (1 - omega) output + omega (weight T⁻¹ H input + x)`, in 16 bits.
    pub(super) fn relax(
        self,
        omega: Complex<f64>,
        weight: f64,
        [input, x]: [View<'_>; 2],
        output: &mut ViewMut<'_>,
        unfused: &mut Workspace,
    ) -> Result<()> {
        if self.fuses_inverse()? {
            let mut pending = self.pending(weight, input, Some(x), output)?;
            pending.args.omega = Complex::new(omega.re.into(), omega.im.into());
            return pending.launch(Epilogue::Relax, None);
        }
        let mut target = unfused.reserve(output.space())?;
        self.hop_inverse(weight, input, Some(x), &mut target)?;
        output.axpby(omega, target.view(), 1.0 - omega)
    }

    /// As [`Self::hop_inverse`], with `|output|²` left in `sums` and `extra = T⁻† output`.
    pub(super) fn cg_forward(
        self,
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        [output, extra]: [&mut ViewMut<'_>; 2],
        sums: &mut Sums,
    ) -> Result<()> {
        let space = output.space();
        if self.fuses_inverse()? && space.storage != Storage::F64 {
            let mut pending = self.pending(weight, input, Some(x), output)?;
            pending.args.extra = extra.tiles_in("extra", space)?;
            return pending.launch(Epilogue::CgForward, Some(sums));
        }
        self.hop_inverse(weight, input, Some(x), output)?;
        output.view().queue_norms_squared(sums)?;
        self.adjoint().invert(1.0, output.view(), extra)
    }

    /// `residual -= step (weight H input + x)`, with `|residual|²` left in `sums`.
    pub(super) fn cg_backward(
        self,
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        steps: PerSource<f64>,
        residual: &mut ViewMut<'_>,
        sums: &mut Sums,
    ) -> Result<()> {
        let mut pending = self.pending(weight, input, Some(x), residual)?;
        pending.args.steps = steps;
        pending.launch(Epilogue::CgBackward, Some(sums))
    }

    fn pending(
        self,
        weight: f64,
        input: View<'_>,
        x: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<PendingStencil<'a>> {
        let terms = self.terms;
        let space = terms.space(output.space().shape);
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
            sources: space.shape.sources as u32,
            a: self.a.into(),
            scales: [1.0.into(); 2],
            omega: Complex::default(),
            active: self.active,
            steps: PerSource::NONE,
        };
        Ok(PendingStencil { terms, space, args })
    }
}
