//! The pieces of the Dirac operator in any storage: a hop, fused where it can be with what follows.

use std::sync::Arc;

use twisted_clover_kernels::{
    body::{cg::CgArgs, stencil::StencilArgs},
    layout::tiles::Tiles,
    variant::{CloverForm, Epilogue, SiteOp, Storage},
};

use crate::{
    Boundary, Lattice, Result,
    field::{CloverTerm, LinkField, View},
    reduction::Sums,
    site_operator::{Action, SiteTerm},
};

/// The fields and numbers of `M = C + i a γ5 - kappa H`, in our convention.
#[derive(Clone)]
pub(crate) struct Terms {
    pub(crate) links: Arc<LinkField>,
    pub(crate) clover: Arc<CloverTerm>,
    pub(crate) a: f64,
    pub(crate) boundary: Boundary,
}

impl Terms {
    pub(crate) fn lattice(&self) -> &Lattice {
        self.links.lattice()
    }

    pub(crate) fn convert(&self, storage: Storage) -> Result<Self> {
        let (links, clover) =
            (self.links.convert(storage)?.into(), self.clover.convert(storage)?.into());
        Ok(Self { links, clover, ..*self })
    }

    /// The pieces of M.
    pub(crate) fn stencil(&self) -> Stencil<'_> {
        Stencil { terms: self, a: self.a, sign: 1.0, cg: CgArgs::NONE }
    }
}

/// H and T, or H† and T†. Below they go by the first names.
///
/// Fields have the storage of the terms. `input` lies on the sites opposite to the others, and must
/// not be an output.
#[derive(Clone, Copy)]
pub(crate) struct Stencil<'a> {
    pub(super) terms: &'a Terms,
    pub(super) a: f64,
    /// 1 for H, -1 for its adjoint.
    pub(super) sign: f64,
    pub(super) cg: CgArgs,
}

impl<'a> Stencil<'a> {
    pub(crate) fn adjoint(self) -> Self {
        Self { a: -self.a, sign: -self.sign, ..self }
    }

    pub(super) fn is_adjoint(self) -> bool {
        self.sign < 0.0
    }

    /// With `extra` added to the twist of T.
    pub(super) fn with_extra_twist(self, extra: f64) -> Self {
        Self { a: self.a + self.sign * extra, ..self }
    }

    /// With the same H, but T† for T.
    pub(super) fn with_opposite_twist(self) -> Self {
        Self { a: -self.a, ..self }
    }

    /// Skipping the sources that CG has paused, where the kernels can.
    pub(crate) fn within(self, cg: CgArgs) -> Self {
        Self { cg, ..self }
    }

    pub(crate) fn kappa(self) -> f64 {
        self.terms.clover.kappa
    }

    fn site(self, action: &'a Action, factor: f64) -> SiteTerm<'a> {
        SiteTerm { clover: &self.terms.clover, action, a: self.a, factor }
    }

    /// `output = (factor T)⁻¹ x`. They may be the same.
    pub(crate) fn invert(self, factor: f64, x: View<'_>, output: View<'_>) -> Result<()> {
        self.site(&Action::Inverse, factor).apply(x, output)
    }

    /// Whether a stencil can invert T itself. A general or indefinite C is rare, and runs unfused.
    fn fuses_inverse(self) -> Result<bool> {
        let clover = &self.terms.clover;
        Ok(clover.form() == CloverForm::Compact && clover.elimination(self.a)? == SiteOp::Solve)
    }

    /// `output = weight H input + x`, where `x` may be the output.
    pub(crate) fn hop(
        self,
        weight: f64,
        input: View<'_>,
        x: Option<View<'_>>,
        output: View<'_>,
    ) -> Result<()> {
        let x = x.map_or(Tiles::NONE, |x| x.tiles);
        self.launch(
            Epilogue::Plain,
            StencilArgs { x, ..self.args(weight, input, output) },
            output,
            None,
        )
    }

    /// `output = scales (weight H input + T x)`, with a scale for each chirality.
    pub(crate) fn hop_plus_twist(
        self,
        scales: [f64; 2],
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        output: View<'_>,
    ) -> Result<()> {
        let args = StencilArgs {
            x: x.tiles,
            scales: scales.map(Into::into),
            ..self.args(weight, input, output)
        };
        if self.terms.clover.form() == CloverForm::Compact {
            return self.launch(Epilogue::Twisted, args, output, None);
        }
        self.site(&Action::Twist, 1.0).apply(x, output)?;
        self.launch(Epilogue::Plain, StencilArgs { x: output.tiles, ..args }, output, None)
    }

    /// `output = weight T⁻¹ H input + x`, where `x` is not the output.
    pub(crate) fn hop_inverse(
        self,
        weight: f64,
        input: View<'_>,
        x: Option<View<'_>>,
        output: View<'_>,
    ) -> Result<()> {
        if self.fuses_inverse()? {
            let args = self.args(weight, input, output);
            return match x {
                Some(x) => self.launch(
                    Epilogue::InversePlus,
                    StencilArgs { x: x.tiles, ..args },
                    output,
                    None,
                ),
                None => self.launch(Epilogue::Inverse, args, output, None),
            };
        }
        self.terms.clover.check_regular(self.a, output.shape.sites)?;
        self.hop(weight, input, None, output)?;
        self.invert(1.0, output, output)?;
        x.map_or(Ok(()), |x| output.set_sum(1.0, x, 1.0, output))
    }

    /// As [`Self::hop_inverse`], with `|output|²` left in `sums` and `extra = T⁻† output`.
    pub(crate) fn cg_forward(
        self,
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        [output, extra]: [View<'_>; 2],
        sums: &mut Sums,
    ) -> Result<()> {
        let lattice = output.lattice;
        if self.fuses_inverse()? && output.storage != Storage::F64 {
            let args =
                StencilArgs { x: x.tiles, extra: extra.tiles, ..self.args(weight, input, output) };
            self.launch(Epilogue::CgForward, args, output, Some(sums))?;
        } else {
            self.hop_inverse(weight, input, Some(x), output)?;
            // SAFETY: the view covers the grid.
            unsafe { sums.collect(output.norm_call(1.0)?, lattice)?.run(lattice.device()) }?;
            self.adjoint().invert(1.0, output, extra)?;
        }
        sums.finish_on_device(lattice)
    }

    /// `residual -= alpha (weight H input + x)` with CG's alpha, and its sums left in `sums`.
    pub(crate) fn cg_backward(
        self,
        weight: f64,
        input: View<'_>,
        x: View<'_>,
        residual: View<'_>,
        sums: &mut Sums,
    ) -> Result<()> {
        let args = StencilArgs { x: x.tiles, ..self.args(weight, input, residual) };
        self.launch(Epilogue::CgBackward, args, residual, Some(sums))?;
        sums.finish_on_device(residual.lattice)
    }
}
