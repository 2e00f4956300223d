//! The part of a doublet's site term that is not C, as a matrix in flavour for each chirality:
//!
//! ```text
//! N = i a γ5 τ3 - e τ1 + i m γ5 τ1
//! ```
//!
//! The *flavour twist* m is zero in M. It comes from a shift: with `S_m = S + i m γ5 τ1`,
//! `S† S + m² = S_m† S_m`.

use nalgebra::Matrix2;
use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::apply::MOST_MATRICES,
    layout::{mixing::Mixing, per_source::PerSource},
};

use crate::{
    base::{error::Result, precision::narrowed, sites::Parity},
    device::buffer::Buffer,
    lattice::handle::Lattice,
    operator::{source_values::SourceValues, terms::DiracTerms},
};

/// The most doublets that a multigrid takes together.
pub(crate) const MAX_DOUBLETS: usize = MOST_MATRICES;

/// `C⁻¹` on the modes of a typical field with a clover term.
const TYPICAL_INVERSE: f64 = 1.1;

/// The numbers in N.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct FlavourTerm {
    pub(crate) a: f64,
    pub(crate) e: f64,
    pub(crate) m: f64,
}

type ByChirality = [Matrix2<Complex<f64>>; 2];

impl FlavourTerm {
    /// The N of M, if `terms` are a doublet's.
    pub(crate) fn of(terms: &DiracTerms) -> Option<Self> {
        terms.e.map(|e| Self { a: terms.a, e, m: 0.0 })
    }

    /// N on the upper and on the lower chirality.
    pub(crate) fn matrices(self) -> ByChirality {
        [1.0, -1.0].map(|sign| {
            let twist = Complex::new(0.0, sign * self.a);
            let coupling = Complex::new(-self.e, sign * self.m);
            Matrix2::new(twist, coupling, coupling, -twist)
        })
    }

    /// `1 + C⁻¹ N`, with a number for `C⁻¹`.
    fn over_clover(self) -> ByChirality {
        self.matrices().map(|matrix| Matrix2::identity() + matrix.scale(TYPICAL_INVERSE))
    }
}

/// A [`Mixing`] on the device for each of up to [`MAX_DOUBLETS`].
pub(crate) struct Mixings(Buffer);

impl Mixings {
    pub(crate) fn zeros(lattice: &Lattice) -> Result<Self> {
        lattice.upload(&[Mixing(Default::default()); MAX_DOUBLETS]).map(Self)
    }

    pub(crate) fn write(&self, doublets: impl IntoIterator<Item = ByChirality>) -> Result<()> {
        let rows = |matrix: Matrix2<_>| [0, 1].map(|to| [0, 1].map(|k| narrowed(matrix[(to, k)])));
        let mixings: Vec<_> = doublets.into_iter().map(|both| Mixing(both.map(rows))).collect();
        self.0.write(&mixings)
    }

    /// For a kernel that reads those of this many doublets.
    pub(crate) fn covering(&self, doublets: usize) -> Result<PerSource<Mixing>> {
        SourceValues::member_of::<Mixing, 0>(&self.0).covering(doublets)
    }
}

/// The smoother takes T as C times a mixing. That is off by N times the spread of `C⁻¹`, which is
/// about the rounding of its links, and lets all doublets share one stored inverse.
pub(crate) struct SmootherMixings {
    /// `T⁻¹ C`, by parity.
    pub(super) inverses: [Mixings; 2],
    /// `T C⁻¹` on the even sites.
    pub(crate) even: Mixings,
}

impl SmootherMixings {
    pub(super) fn zeros(lattice: &Lattice) -> Result<Self> {
        let zeros = || Mixings::zeros(lattice);
        Ok(Self { inverses: [zeros()?, zeros()?], even: zeros()? })
    }

    /// For doublets with these flavour twists on the sites of `twisted`.
    pub(crate) fn write(&self, term: FlavourTerm, twisted: Parity, twists: &[f64]) -> Result<()> {
        let on = |parity| {
            let own = move |&m| if parity == twisted { FlavourTerm { m, ..term } } else { term };
            twists.iter().map(own).map(FlavourTerm::over_clover)
        };
        // Without an inverse the multigrid stalls, and CG takes over.
        let invert = |both: ByChirality| both.map(|it| it.try_inverse().unwrap_or_default());
        for parity in Parity::BOTH {
            self.inverses[parity as usize].write(on(parity).map(invert))?;
        }
        self.even.write(on(Parity::Even))
    }
}
