//! What a level must offer, to have another below it.

use crate::{
    base::error::Result,
    comm::exchange::Writer,
    field::view::{Space, View, ViewMut},
    lattice::handle::Lattice,
    multigrid::{aggregation::Aggregation, patches::Patches},
    operator::mixing::Mixings,
};

/// The weights in `output = hops K input + x x + old output`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) hops: f64,
    pub(super) x: f64,
    pub(super) old: f64,
    /// What has written the edges of the input, if that is on the lattice itself.
    pub(super) writer: Writer,
}

impl Step {
    /// `Ŝ input`, where x is the input.
    pub(super) const SCHUR: Self = Self { hops: -1.0, x: 1.0, ..Self::K };

    /// `K input`.
    pub(super) const K: Self = Self { hops: 1.0, x: 0.0, old: 0.0, writer: Writer::Any };
}

/// An operator `M = T + hops` between nearest neighbours, whose symmetric Schur operator on the even
/// sites is `Ŝ = 1 - K`. Fields are batches, in the storage of [`Self::space`].
pub(super) trait Level {
    /// One vector on the even sites.
    fn space<'a>(&self, lattice: &'a Lattice) -> Space<'a>;

    /// Takes a step. Without an `input`, the old output is that too.
    fn step(
        &mut self,
        step: Step,
        input: Option<View<'_>>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()>;

    /// The real part of `v_j† v_k` for each j up to k, where the v are the members of `vectors`.
    fn real_overlaps(&self, vectors: View<'_>, k: usize) -> Result<Vec<f64>>;

    /// A factor of a doublet's T that acts on the flavours alone, if it has one. It commutes with the
    /// restriction, after which it costs far less.
    fn source_mixings(&self) -> Option<&Mixings> {
        None
    }

    /// `segments = T r`, but for that factor, in the order of the level's [`Aggregation`].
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
