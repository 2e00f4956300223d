//! What the Dirac operator is made of.

use std::{array, sync::Arc};

use num_complex::Complex;
use twisted_clover_kernels::{variant::Storage, wilson::hop::Weight};
use twisted_clover_site::doublet::FlavourMatrix;

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Result, require},
        precision::representable,
        sites::{Shape, Sites},
    },
    field::{
        clover_term::{CloverTerm, FlavourEigenvalue},
        links::LinkField,
        view::Space,
    },
    lattice::handle::Lattice,
    operator::doublet::DoubletTerm,
};

/// The fields and numbers of `M = T - kappa H`, in our convention. T is `C + i a γ5`, or for a
/// doublet `C + i a γ5 τ3 - e τ1`.
#[derive(Clone)]
pub(crate) struct DiracTerms {
    pub(crate) links: Arc<LinkField>,
    pub(crate) clover: Arc<CloverTerm>,
    pub(crate) a: f64,
    /// `2 kappa epsilon` for a doublet, whose flavours are the members `2k` and `2k + 1` of a batch.
    pub(crate) e: Option<f64>,
    pub(crate) boundary: Boundary,
}

impl DiracTerms {
    pub(crate) fn lattice(&self) -> &Lattice {
        self.links.lattice()
    }

    /// How many members of a batch T acts on together.
    pub(crate) fn flavours(&self) -> usize {
        if self.e.is_some() { 2 } else { 1 }
    }

    /// The space of a caller's spinors as T groups them, unless they end within a doublet.
    pub(crate) fn sources<'a>(&self, spinors: Space<'a>) -> Result<Space<'a>> {
        spinors.with_flavours(self.flavours())
    }

    /// Fails if T is singular on these sites.
    pub(crate) fn check_regular(&self, sites: Sites) -> Result<()> {
        self.clover.check_regular(self.eigenvalue(), sites)
    }

    /// The λ of `C ± λ`, whose inverses make up that of T.
    pub(crate) fn eigenvalue(&self) -> FlavourEigenvalue {
        self.eigenvalue_at(self.a)
    }

    /// The λ of `C ± λ` at another twist.
    pub(super) fn eigenvalue_at(&self, a: f64) -> FlavourEigenvalue {
        self.doublet_at(a).map_or(FlavourEigenvalue::Twist(a), DoubletTerm::eigenvalue)
    }

    /// T with this twist, if it is that of a doublet.
    pub(super) fn doublet_at(&self, a: f64) -> Option<DoubletTerm<'_>> {
        self.e.map(|e| DoubletTerm { clover: &self.clover, matrix: FlavourMatrix::new(a, e) })
    }

    /// What the caller's rho adds to the twist of a Schur operator's outer block. Each call that takes a
    /// rho has compared it.
    pub(crate) fn extra_twist(&self, rho: f64) -> Result<f64> {
        let convention = self.lattice().convention();
        let extra_twist = convention.twist(self.clover.storage(), "rho", self.clover.kappa, rho)?;
        require(self.e.is_none() || rho == 0.0, "rho", rho, "0 for a doublet")?;
        representable(self.links.storage(), "2 kappa (mu + rho)", self.a + extra_twist)?;
        Ok(extra_twist)
    }

    /// The spinors of this shape that the terms act on.
    pub(crate) fn space(&self, shape: Shape) -> Space<'_> {
        Space::new(self.lattice(), self.links.storage(), shape)
    }

    /// What each of the eight hops is multiplied by: `weight`, and its boundary phase.
    pub(crate) fn weights(&self, weight: f64) -> [[Weight; 2]; 4] {
        let lattice = self.lattice();
        let weighted = |phase: Complex<f64>| {
            Complex::new((weight * phase.re).into(), (weight * phase.im).into())
        };
        array::from_fn(|direction| {
            let [first, last] = lattice.has_ends(direction);
            let [bulk, leaving] = [false, true]
                .map(|leaves| self.boundary.phase(lattice.extents(), direction, leaves));
            let across = |is_end: bool| if is_end { leaving } else { bulk };
            [
                Weight { bulk: weighted(bulk.conj()), edge: weighted(across(first).conj()) },
                Weight { bulk: weighted(bulk), edge: weighted(across(last)) },
            ]
        })
    }

    pub(crate) fn convert(&self, storage: Storage) -> Result<Self> {
        let links = self.links.convert(storage)?.into();
        let clover = self.clover.convert(storage)?.into();
        Ok(Self { links, clover, ..*self })
    }
}
