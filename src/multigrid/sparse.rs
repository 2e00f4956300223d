//! Sparse matrices of patches, and their product with vectors.

use std::ptr;

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        apply::{self, ApplyArgs, MOST_MATRICES},
        table,
    },
    layout::{patches::Segments, tiles::Tiles},
    variant::{Applied, PatchFormat, WarpSources},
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
    multigrid::{ghosts::Ghosts, level::Step, patches::Patches},
};

/// The column of a patch that only fills up its row.
pub(super) const NO_COLUMN: u32 = u32::MAX;

/// Warps share the rows of a matrix until there are this many. With twice as many, twelve sources take
/// 3 % longer for a hop on 8³ x 16 on an H100, and with half as many 2 %.
const BUSY_WARPS: u32 = 1 << 14;

/// A matrix with fewer rows gives each four sources a warp of their own, which saves a third of the time
/// of a dense inverse.
const FEW_ROWS: u32 = 256;

/// A matrix up to this size is kept in the cache, which saves a hop on 4³ x 8 a third of its time.
const CACHED_BYTES: usize = 20 << 20;

/// A matrix with the same number of patches for each segment of its output.
pub(super) struct SparseMatrix {
    /// The patches of each segment in turn.
    pub(super) patches: Patches,
    /// For each patch, the segment of the input that it multiplies.
    pub(super) columns: Buffer,
    terms: u32,
    inputs: u32,
    /// Whether any patch has [`NO_COLUMN`].
    has_gaps: bool,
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

    /// The weights of a step's last product.
    pub(super) fn of_step(step: Step, x: View<'a>) -> Self {
        let x = (step.x != 0.0).then_some((step.x.into(), x));
        Self { own: step.hops.into(), x, output: step.old.into() }
    }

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
            inputs: columns.iter().filter_map(|column| column.checked_add(1)).max().unwrap_or(0),
            has_gaps: columns.contains(&NO_COLUMN),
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

    /// Whether it is too large to stay in the cache.
    pub(super) fn is_streamed(&self) -> bool {
        self.patches.count() as usize * self.patches.format().bytes() > CACHED_BYTES
    }

    /// `output = self input`.
    pub(super) fn apply(&self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        self.combine(Weights::PRODUCT, input, output)
    }

    /// `output = self† input`, for a matrix of bytes that has one patch in each column.
    pub(super) fn apply_adjoint(&self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        let args = self.arguments(Applied::Adjoint, Weights::PRODUCT, input, output)?;
        // SAFETY: the vectors have every segment that the matrix names, and the input is not written.
        unsafe { launch(input.space().lattice, Applied::Adjoint, args) }
    }

    pub(super) fn combine(
        &self,
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let skips = self.has_gaps || self.ghosts.is_some();
        let applied = if skips { Applied::SomeColumns } else { Applied::Whole };
        let args = self.arguments(applied, weights, input, output)?;
        // SAFETY: the vectors have every segment that the matrix names, and the input is not written.
        let run = |args| unsafe { launch(input.space().lattice, applied, args) };
        let Some(ghosts) = &self.ghosts else { return run(args) };
        // Few sites of a coarse level are interior, so the work is divided by term and not by site.
        let taken_columns = [self.inputs, ghosts.count()];
        let mut of_ghosts =
            ApplyArgs { taken_columns, x: Segments::NONE, output_weight: Complex::ONE, ..args };
        let add_ghost_terms = |input| {
            of_ghosts.input = input;
            run(of_ghosts)
        };
        let sources = args.sources as usize;
        // SAFETY: the input has the segments that are sent, and is not the output.
        unsafe { ghosts.with_vectors(args.input, sources, || run(args), add_ghost_terms) }
    }

    /// As [`Self::combine`], with a matrix for each source. They must differ only in their numbers, and
    /// have no gaps or ghosts.
    pub(super) fn combine_each(
        matrices: &[&Self],
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let Some(&first) = matrices.first() else { return Ok(()) };
        if matrices.iter().all(|&matrix| ptr::eq(matrix, first)) {
            return first.combine(weights, input, output);
        }
        let mut args = first.arguments(Applied::Whole, weights, input, output)?;
        let is_alike = |matrix: &&Self| matrix.patches.format() == first.patches.format();
        let is_whole = !first.has_gaps && first.ghosts.is_none();
        let sources = args.sources as usize;
        if !(is_whole && matrices.iter().all(is_alike))
            || sources > matrices.len().min(MOST_MATRICES)
        {
            return Err(Error::Unsupported("these matrices for the sources of one batch"));
        }
        for (own, matrix) in args.own_patches.iter_mut().zip(matrices) {
            *own = matrix.patches.array(first.patches.count())?.base;
        }
        args.parts = divisor(args.sources);
        // SAFETY: the vectors have every segment that the matrices name, and the input is not written.
        unsafe { launch(input.space().lattice, Applied::Whole, args) }
    }

    /// Checks that the vectors fit the matrix.
    fn arguments(
        &self,
        applied: Applied,
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<ApplyArgs> {
        let space = output.space();
        let sources = space.shape.sources as u32;
        let rows = self.patches.count() / self.terms;
        let [inputs, outputs] =
            if applied == Applied::Adjoint { [rows, self.inputs] } else { [self.inputs, rows] };
        input.space().check_is("input", input.space().batch(space.shape.sources))?;
        let (x_weight, x) = match weights.x {
            Some((weight, x)) => (weight, segments(space, x.tiles_in("x", space)?, outputs)?),
            None => (Complex::ZERO, Segments::NONE),
        };
        // The order of a sum follows from this, which therefore must not depend on the batch.
        let sharing =
            (BUSY_WARPS / rows).clamp(1, apply::WARPS).ilog2().min(self.terms.trailing_zeros());
        let of_warp = if rows < FEW_ROWS { WarpSources::Four } else { WarpSources::Sixteen };
        Ok(ApplyArgs {
            patches: self.patches.array(self.patches.count())?,
            own_patches: [ptr::null_mut(); MOST_MATRICES],
            columns: self.columns.start(),
            taken_columns: [0, self.inputs],
            rows,
            terms: divisor(self.terms),
            sharing,
            is_streamed: self.is_streamed(),
            sources,
            parts: divisor(sources.div_ceil(of_warp as u32)),
            input: segments(input.space(), input.tiles(), inputs)?,
            x,
            output: segments(space, output.tiles(), outputs)?,
            weight: narrowed(weights.own),
            x_weight: narrowed(x_weight),
            output_weight: narrowed(weights.output),
        })
    }
}

/// `args` must keep the launch contract.
unsafe fn launch(lattice: &Lattice, applied: Applied, args: ApplyArgs) -> Result<()> {
    let sources = match args.sources.div_ceil(args.parts.get()) {
        ..=4 => WarpSources::Four,
        5..=8 => WarpSources::Eight,
        9..=12 => WarpSources::Twelve,
        _ => WarpSources::Sixteen,
    };
    let warps_of_row =
        if applied == Applied::Adjoint { args.terms.get() } else { 1 << args.sharing };
    let teams = (args.rows * warps_of_row).div_ceil(apply::WARPS) * args.parts.get();
    let kernel = table::coarse_apply(args.patches.format, applied, sources);
    // SAFETY: the caller's promise.
    unsafe { Call::in_teams(kernel, teams, args)?.run(lattice.device()) }
}

/// The `tiles` of a field of `space` for a kernel that reaches `count` segments of each source. A
/// doublet must be on one parity, and has those of one flavour and then of the other.
pub(super) fn segments(space: Space<'_>, tiles: Tiles, count: u32) -> Result<Segments> {
    let Content::Segments(per_parity) = space.content else {
        return Err(Error::Unsupported("spinors in place of a multigrid's vectors"));
    };
    let runs = match space.flavours {
        1 => space.shape.sites.parities().len(),
        flavours => space.parity().map(|_| flavours)?,
    };
    let found = per_parity as usize * runs;
    if found < count as usize {
        return Err(Error::WrongLength { expected: count as usize, found });
    }
    Ok(Segments::of(tiles, per_parity))
}
