//! One source's equation in `f64`: its true residual, and the solution on the odd sites.

use crate::{
    Parity::{self, Even, Odd},
    Result,
    dirac::Stencil,
    field::View,
};

/// The error that rounding among subnormal numbers leaves in one real of a residual.
const UNDERFLOW: f64 = 4.0 * f64::from_bits(1);

/// `factor M x = b`, as the Schur system on the even sites.
///
/// Norms are taken of fields times `scale`, which keeps their squares in range.
#[derive(Clone, Copy)]
pub(super) struct System<'a> {
    pub(super) stencil: Stencil<'a>,
    pub(super) factor: f64,
    pub(super) scale: f64,
    pub(super) b: View<'a>,
    pub(super) x: View<'a>,
    /// The source of the asymmetric Schur system.
    pub(super) prepared: View<'a>,
    /// Three fields on the even sites, shared by all sources.
    pub(super) scratch: [View<'a>; 3],
}

/// The squared norms of a residual.
#[derive(Clone, Copy)]
pub(super) struct Residual {
    /// Of `b - factor M x`, once the odd sites are reconstructed.
    pub(super) true_norm: f64,
    /// Of the symmetric Schur system, which CG minimises.
    pub(super) schur_norm: f64,
}

impl<'a> System<'a> {
    pub(super) fn norm_squared(&self, field: View<'_>) -> Result<f64> {
        Ok(field.norms_squared(self.scale)?[0])
    }

    pub(super) fn prepare(&self) -> Result<()> {
        self.stencil.prepare(self.b, self.scratch[0], self.prepared)
    }

    /// A field for a trial solution. [`Self::gradient`] overwrites it.
    pub(super) fn trial(&self) -> View<'a> {
        self.scratch[2]
    }

    /// Room for the even sites of another solution: the odd ones, until [`Self::complete`].
    pub(super) fn spare(&self) -> View<'a> {
        self.x.on(Odd).on(Even)
    }

    /// The residual that `even` would leave as the solution; kept for [`Self::gradient`].
    pub(super) fn residual(&self, even: View<'_>) -> Result<Residual> {
        let [between, residual, _] = self.scratch;
        self.stencil.asymmetric_schur(self.factor, 0.0, even, between, residual)?;
        residual.set_sum(1.0, self.prepared, -1.0, residual)?;
        let true_norm = self.norm_squared(residual)?;
        self.stencil.invert(self.factor, residual, residual)?;
        Ok(Residual { true_norm, schur_norm: self.norm_squared(residual)? })
    }

    /// `S†` times the last residual: the residual of the normal equations.
    pub(super) fn gradient(&self) -> Result<View<'a>> {
        let [between, residual, gradient] = self.scratch;
        self.stencil.adjoint().symmetric_schur_adjoint(0.0, residual, between, gradient)?;
        Ok(gradient)
    }

    /// Fills in the odd sites, and returns `|b - factor M x|²` over all sites.
    pub(super) fn complete(&self) -> Result<f64> {
        self.stencil.reconstruct(self.factor, self.b, Even, self.x)?;
        let on = |parity: Parity| {
            let (residual, x) = (self.scratch[0].on(parity), self.x);
            let kappa = self.stencil.kappa();
            self.stencil.hop_plus_twist(
                [self.factor; 2],
                -kappa,
                x.on(parity.opposite()),
                x.on(parity),
                residual,
            )?;
            residual.set_sum(1.0, self.b.on(parity), -1.0, residual)?;
            self.norm_squared(residual)
        };
        // What underflow can hide. It is zero unless the source is near the smallest `f64`.
        let reals = 24.0 * self.b.lattice.extents().volume().unwrap_or(usize::MAX) as f64;
        let hidden = reals * (self.scale * UNDERFLOW).powi(2);
        Ok(on(Even)? + on(Odd)? + hidden)
    }
}
