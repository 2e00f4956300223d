//! Sparse matrices of patches, and their product with vectors.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        apply::{self, ApplyArgs},
        table,
    },
    layout::{patches::Segments, tiles::Tiles},
    variant::PatchFormat,
};

use crate::{
    base::{
        error::{Error, Result},
        geometry::divisor,
        precision::narrowed,
    },
    device::{buffer::Buffer, launch::Call},
    field::view::{Content, Space, View, ViewMut},
    lattice::handle::Lattice,
    multigrid::{ghosts::Ghosts, patches::Patches},
};

/// A matrix with the same number of patches for each segment of its output.
pub(super) struct SparseMatrix {
    /// The patches of each segment in turn.
    pub(super) patches: Patches,
    /// For each patch, the segment of the input that it multiplies.
    columns: Buffer,
    terms: u32,
    inputs: u32,
    /// The columns after the `inputs`, which other ranks hold.
    ghosts: Option<Ghosts>,
}

/// The weights in `output = own W input + x_weight x + output_weight output`.
#[derive(Clone, Copy)]
pub(super) struct Weights<'a> {
    pub(super) own: Complex<f64>,
    pub(super) x: Option<(Complex<f64>, View<'a>)>,
    pub(super) output: Complex<f64>,
}

impl<'a> Weights<'a> {
    /// `output = W input`.
    pub(super) const PRODUCT: Self = Self { own: Complex::ONE, x: None, output: Complex::ZERO };

    /// `output = -W input`.
    pub(super) const NEGATIVE: Self = Self { own: Complex::new(-1.0, 0.0), ..Self::PRODUCT };

    /// These weights, and `x` added.
    pub(super) fn plus(self, x: View<'a>) -> Self {
        Self { x: Some((Complex::ONE, x)), ..self }
    }
}

impl SparseMatrix {
    /// A matrix of zeros, with `terms` of the `columns` for each segment of the output in turn.
    pub(super) fn zeros(
        lattice: &Lattice,
        format: PatchFormat,
        terms: u32,
        columns: impl IntoIterator<Item = u32>,
    ) -> Result<Self> {
        let columns: Vec<_> = columns.into_iter().collect();
        Ok(Self {
            patches: Patches::zeros(lattice, format, columns.len() as u32)?,
            columns: lattice.upload(&columns)?,
            terms,
            inputs: columns.iter().max().map_or(0, |last| last + 1),
            ghosts: None,
        })
    }

    /// This matrix, for an input with this many `own` segments, and then any `ghosts`.
    pub(super) fn with_ghosts(self, own: u32, ghosts: Option<Ghosts>) -> Self {
        Self { inputs: own, ghosts, ..self }
    }

    /// Zeros in square matrices along the diagonal, each with `size` patches to a side.
    pub(super) fn block_diagonal(lattice: &Lattice, size: u32, matrices: u32) -> Result<Self> {
        let columns =
            (0..matrices * size).flat_map(|row| row / size * size..(row / size + 1) * size);
        Self::zeros(lattice, PatchFormat::Int16, size, columns)
    }

    /// `output = self input`.
    pub(super) fn apply(&self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.combine(Weights::PRODUCT, input, output)
    }

    pub(super) fn combine(
        &self,
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let space = output.space();
        let rows = self.patches.count() / self.terms;
        let sources = space.shape.sources as u32;
        input.space().check_is("input", input.space().batch(space.shape.sources))?;
        let (x_weight, x) = match weights.x {
            Some((weight, x)) => (weight, segments(space, x.tiles_in("x", space)?, rows)?),
            None => (Complex::ZERO, Segments::NONE),
        };
        let format = self.patches.format();
        let groups = sources.div_ceil(apply::GROUP as u32);
        let kernel = match (sources, &self.ghosts) {
            (1, None) => table::coarse_apply(format),
            (_, None) => table::coarse_apply_batch(format),
            (1, Some(_)) => table::coarse_apply_terms(format),
            (_, Some(_)) => table::coarse_apply_terms_batch(format),
        };
        let sharing = self.terms.trailing_zeros().min(apply::WARPS.ilog2());
        let args = ApplyArgs {
            patches: self.patches.array(self.patches.count())?,
            columns: self.columns.start(),
            taken_columns: [0, self.inputs],
            rows,
            terms: self.terms,
            sharing,
            sources,
            groups: divisor(groups),
            input: segments(input.space(), input.tiles(), self.inputs)?,
            x,
            output: segments(space, output.tiles(), rows)?,
            weight: narrowed(weights.own),
            x_weight: narrowed(x_weight),
            output_weight: narrowed(weights.output),
        };
        let teams = (rows << sharing).div_ceil(apply::WARPS) * groups;
        // SAFETY: the vectors have every segment that the matrix names, and the input is not written.
        let run =
            |args| unsafe { Call::in_teams(kernel, teams, args)?.run(space.lattice.device()) };
        let Some(ghosts) = &self.ghosts else { return run(args) };
        // Few sites of a coarse level are interior, so the work is divided by term and not by site.
        let add_ghost_terms = |input| {
            let taken_columns = [self.inputs, ghosts.count()];
            run(ApplyArgs {
                input,
                taken_columns,
                x: Segments::NONE,
                output_weight: Complex::ONE,
                ..args
            })
        };
        // SAFETY: the input has the segments that are sent, and is not the output.
        unsafe { ghosts.with_vectors(args.input, sources as usize, || run(args), add_ghost_terms) }
    }
}

/// The `tiles` of a field of `space` for a kernel that reaches `count` segments of each source.
pub(super) fn segments(space: Space<'_>, tiles: Tiles, count: u32) -> Result<Segments> {
    let Content::Segments(per_parity) = space.content else {
        return Err(Error::Unsupported("spinors in place of a multigrid's vectors"));
    };
    let found = per_parity as usize * space.shape.sites.parities().len();
    if found < count as usize {
        return Err(Error::WrongLength { expected: count as usize, found });
    }
    Ok(Segments::of(tiles, per_parity))
}
