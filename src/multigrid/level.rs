//! What a level must offer, to have another below it.

use num_complex::Complex;

use crate::{
    base::error::Result,
    field::view::{Space, View, ViewMut},
    lattice::handle::Lattice,
    multigrid::{aggregation::Aggregation, patches::Patches},
};

/// An operator `M = T + hops` between nearest neighbours, with its symmetric Schur operator Ŝ on the
/// even sites. Fields are batches, in the storage of [`Self::space`] unless stated.
pub(super) trait Level {
    /// One vector on the even sites.
    fn space<'a>(&self, lattice: &'a Lattice) -> Space<'a>;

    /// The steps of its smoother in a solve.
    fn smoothing_steps(&self) -> usize;

    /// `output = Ŝ input`, in `f32`.
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()>;

    /// `z += omega (r - Ŝ z)`.
    fn relax(&mut self, omega: Complex<f64>, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()>;

    /// `segments = T r`, in the order of the level's [`Aggregation`].
    fn multiply_to_segments(&mut self, r: View<'_>, segments: &mut ViewMut<'_>) -> Result<()>;

    /// `segments = field`.
    fn copy_to_segments(&self, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()>;

    /// `field = segments`.
    fn copy_from_segments(&self, segments: View<'_>, field: &mut ViewMut<'_>) -> Result<()>;

    /// `segments` = the odd sites that go with `even`, such that M gives zero there.
    fn extend_to_segments(&mut self, even: View<'_>, segments: &mut ViewMut<'_>) -> Result<()>;

    /// Seeded noise.
    fn set_noise(&mut self, seed: u64, field: &mut ViewMut<'_>) -> Result<()>;

    /// Writes the matrices of `P† M P` without its twist, at [`link_patch`].
    ///
    /// [`link_patch`]: twisted_clover_kernels::coarse::galerkin::link_patch
    fn galerkin_product(
        &mut self,
        aggregation: &Aggregation,
        basis: &Patches,
        links: &mut Patches,
    ) -> Result<()>;
}
