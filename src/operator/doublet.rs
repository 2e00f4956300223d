//! The site term of a doublet, `T = C + i a γ5 τ3 - e τ1`.

use twisted_clover_kernels::{
    variant::SiteOp,
    wilson::{doublet::DoubletArgs, table},
};
use twisted_clover_site::doublet::FlavourMatrix;

use crate::{
    base::error::Result,
    device::{launch::Call, tuning},
    field::{
        clover_term::{CloverTerm, FlavourEigenvalue},
        view::{Space, View, ViewMut},
    },
};

/// T in any storage.
#[derive(Clone, Copy)]
pub(super) struct DoubletTerm<'a> {
    pub(super) clover: &'a CloverTerm,
    pub(super) matrix: FlavourMatrix<f64>,
}

impl DoubletTerm<'_> {
    /// The λ of `det T = det(C + λ) det(C - λ)`.
    pub(super) fn eigenvalue(self) -> FlavourEigenvalue {
        let eigenvalue = self.matrix.eigenvalue;
        if eigenvalue.re == 0.0 {
            FlavourEigenvalue::Twist(eigenvalue.im)
        } else {
            FlavourEigenvalue::Real(eigenvalue.re)
        }
    }

    /// `output = factor T input`.
    pub(super) fn multiply(
        self,
        factor: f64,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.apply(SiteOp::Multiply, factor, Some(input), output)
    }

    /// `output = (factor T)⁻¹ input`, in place if no input is given.
    pub(super) fn invert(
        self,
        factor: f64,
        input: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        self.clover.check_regular(self.eigenvalue(), output.space().shape.sites)?;
        self.apply(self.clover.elimination(self.eigenvalue())?, factor.recip(), input, output)
    }

    fn apply(
        self,
        op: SiteOp,
        scale: f64,
        input: Option<View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let lattice = self.clover.lattice();
        let storage = self.clover.storage();
        let form = self.clover.form();
        let (input, mut output) = (input.map(View::spinors), output.spinors());
        let space = Space::new(lattice, storage, input.map_or(output.space(), View::space).shape);
        space.with_flavours(2)?;
        let args = DoubletArgs {
            input: input.unwrap_or(output.view()).tiles_in("input", space)?,
            output: output.tiles_in("output", space)?,
            clover: self.clover.tiles(),
            matrix: self.matrix.into(),
            scale: scale.into(),
            sites: lattice.geometry().half_volume(),
            lookahead: tuning::sites_ahead(lattice.device(), storage, op),
        };
        let call = Call::new(table::doublet_site(storage, form, op), space.grid(), args)?
            .looking_ahead(args.lookahead);
        // SAFETY: the fields cover the grid, and the kernel may work in place.
        unsafe { call.in_blocks_of(tuning::SITE_WARPS).run(lattice.device()) }
    }
}
