//! What the Dirac operator is made of.

use std::{array, sync::Arc};

use num_complex::Complex;
use twisted_clover_kernels::{variant::Storage, wilson::hop::Weight};

use crate::{
    base::{convention::boundary::Boundary, error::Result, sites::Shape},
    field::{clover_term::CloverTerm, links::LinkField, view::Space},
    lattice::handle::Lattice,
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
