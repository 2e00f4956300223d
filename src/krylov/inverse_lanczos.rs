//! The lowest eigenvalue of a positive matrix, by Lanczos's method on its inverse. The caller solves.
//!
//! The steps do not grow with the condition number, and the error has the bound of
//! [`spectrum`](crate::krylov::spectrum). A solve that leaves a residual δ moves a Ritz value by no more
//! than the part δ, times the weight of that step in its vector. So k steps add at most `δ √k`.

use crate::{
    base::error::Result,
    field::{
        tiled::Field,
        view::{View, ViewMut},
    },
    krylov::{spectrum::MISS_PROBABILITY, tridiagonal::Tridiagonal},
};

/// A bound beyond this many times the Ritz value counts as none.
const WIDEST_BOUND: f64 = 1e6;

/// An eigenvalue, approached from above.
#[derive(Clone, Copy)]
pub(crate) struct Lowest {
    pub(crate) value: f64,
    /// The matrix has no eigenvalue under this.
    pub(crate) floor: f64,
    /// The part by which the residuals of the solves may have moved both, over one of those.
    pub(crate) sensitivity: f64,
}

pub(crate) struct InverseLanczos {
    /// The last of Lanczos's vectors but one, the last, and its image.
    vectors: [Field; 3],
    flavours: usize,
    /// The entry of the matrix between the last two.
    coupling: f64,
    matrix: Tridiagonal,
}

impl InverseLanczos {
    /// From one source of noise.
    pub(crate) fn new(noise: View<'_>) -> Result<Self> {
        let space = noise.space();
        let mut vectors = [Field::zeros(space)?, Field::zeros(space)?, Field::zeros(space)?];
        let norm = noise.norms_squared(1.0)?[0].sqrt();
        vectors[1].view_mut().set_scaled(norm.recip(), noise.spinors())?;
        Ok(Self {
            vectors,
            flavours: space.flavours,
            coupling: 0.0,
            matrix: Tridiagonal::default(),
        })
    }

    /// The source of the next solve, which has the norm 1, and the place for its solution.
    pub(crate) fn next_solve(&mut self) -> Result<(View<'_>, ViewMut<'_>)> {
        let [_, last, image] = &mut self.vectors;
        Ok((
            last.view().with_flavours(self.flavours)?,
            image.view_mut().with_flavours(self.flavours)?,
        ))
    }

    /// Takes the solution of [`Self::next_solve`] in.
    pub(crate) fn step(&mut self) -> Result<Lowest> {
        let [earlier, last, image] = &mut self.vectors;
        let mut image = image.view_mut();
        image.axpby(-self.coupling, earlier.view(), 1.0)?;
        let diagonal =
            last.view().inner_products(image.view())?.iter().map(|it| it.re).sum::<f64>();
        image.axpby(-diagonal, last.view(), 1.0)?;
        let coupling_squared = image.view().norms_squared(1.0)?.iter().sum::<f64>();
        self.coupling = coupling_squared.sqrt();
        image.scale(self.coupling.recip())?;
        let weight = MISS_PROBABILITY / image.space().with_flavours(self.flavours)?.dimension();
        self.vectors.rotate_left(1);

        self.matrix.push_row(diagonal, coupling_squared);
        let [_, highest] = self.matrix.ends();
        let limit = WIDEST_BOUND * highest;
        let ceiling = self.matrix.bound(highest, limit, weight);
        Ok(Lowest {
            value: highest.recip(),
            floor: if ceiling < limit { ceiling.recip() } else { 0.0 },
            sensitivity: (self.matrix.len() as f64).sqrt(),
        })
    }
}
