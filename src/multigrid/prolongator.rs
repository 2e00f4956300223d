//! The prolongator P, an orthonormal basis of the test vectors on each aggregate, and the
//! restriction `P†`.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        combine::CombineArgs,
        products::{Operand, Runs},
        reorder::RowArgs,
        table,
    },
    geometry::Sense,
    layout::patches::{PatchArray, SEGMENT, Segment},
    variant::{PatchFormat, Storage},
};

use crate::{
    base::{
        error::{Result, require},
        geometry::{divisor, grid},
        precision::narrowed,
        sites::Sites,
    },
    device::{buffer::Buffer, launch::Call},
    field::{
        tiled::Field,
        view::{Space, View},
    },
    krylov::gram::{Orthonormal, gram_column},
    lattice::handle::Lattice,
    multigrid::{
        aggregation::{Aggregation, CHIRALITIES},
        ghosts::Ghosts,
        patches::{Patches, Plan, product},
        sparse::{NO_COLUMN, SparseMatrix, segments},
    },
};

/// The test vectors of a level: as many as a patch has rows.
pub(super) const TEST_VECTORS: usize = SEGMENT;

/// What Cholesky's factorisation adds to the diagonal in each round. The first must exceed the
/// rounding of a Gram matrix in `f32`; the second then finds one that is near the identity.
const REGULARISATIONS: [f32; 2] = [1e-5, 1e-6];

/// P on the even sites of the level above, which is all that a cycle needs.
pub(super) struct Prolongator {
    lattice: Lattice,
    pub(super) aggregation: Aggregation,
    /// By parity, [`Aggregation::patches`] on the device.
    patches: [Buffer; 2],
    /// [`Aggregation::owners`] on the device.
    owners: Buffer,
    /// `P†`, to a coarse vector on both parities. Its adjoint is the prolongation.
    pub(super) restriction: SparseMatrix,
    /// `P† v` for each test vector v, from which P gives them back.
    pub(super) test_vectors: Field,
    plans: ProlongatorPlans,
    ghosts: Option<Ghosts>,
}

struct ProlongatorPlans {
    /// For each coarse segment, the inner products of the basis's rows there.
    gram: Plan,
    /// Each patch, times the one with the same number.
    pairwise: Plan,
}

impl Prolongator {
    pub(super) fn new(lattice: &Lattice, aggregation: Aggregation) -> Result<Self> {
        let Aggregation { grid, size, patches: [even, odd], .. } = &aggregation;
        let owners: Vec<_> = aggregation.owners().collect();
        let coarse_segments =
            || grid.all_sites().flat_map(|block| CHIRALITIES.map(|side| (block, side)));
        let even_patches =
            || coarse_segments().flat_map(|(block, side)| aggregation.aggregate(block, 0, side));
        let mut segment_of = vec![NO_COLUMN; aggregation.basis_patches() as usize];
        for (segment, &patch) in (0..).zip(even) {
            segment_of[patch as usize] = segment;
        }

        let first = |block, parity, side| aggregation.aggregate(block, parity, side).start;
        let grams = coarse_segments().map(|(block, side)| {
            let gram = |patch| product(Operand::patch(patch), Operand::adjoint(patch));
            [0, 1].map(|parity| gram(first(block, parity, side)))
        });
        let pairs = [(0, [product(Operand::patch(0), Operand::patch(0))])];
        let in_pairs = Runs { outputs: divisor(2 * grid.segments()), steps: [1, 1], depth: 1 };
        let plans = ProlongatorPlans {
            gram: Plan::in_runs(lattice, Runs { depth: *size, ..Runs::NONE }, (0..).zip(grams))?,
            pairwise: Plan::in_runs(lattice, in_pairs, pairs)?,
        };
        let segments = even_patches().map(|patch| segment_of[patch as usize]);
        let coarse = Space::new(lattice, Storage::F32, Sites::All.batch(TEST_VECTORS));
        Ok(Self {
            lattice: lattice.clone(),
            patches: [lattice.upload(even)?, lattice.upload(odd)?],
            owners: lattice.upload(&owners)?,
            restriction: SparseMatrix::zeros(lattice, PatchFormat::Int8, *size, segments)?,
            test_vectors: Field::zeros(coarse.of_segments(grid.segments()))?,
            plans,
            ghosts: Ghosts::of_patches(lattice, Sense::Forward, |d| aggregation.faces[d].clone())?,
            aggregation,
        })
    }

    /// The segments of one parity of the level above.
    pub(super) fn segments(&self) -> u32 {
        self.aggregation.patches[0].len() as u32
    }

    pub(super) fn empty_basis(&self) -> Result<Patches> {
        let count = self.aggregation.basis_patches() + self.aggregation.ghost_patches();
        Patches::zeros(&self.lattice, PatchFormat::Int16, count)
    }

    /// Appends to `basis` what a projection needs from the next ranks.
    pub(super) fn fetch_ghosts(&self, basis: &mut Patches) -> Result<()> {
        let own = self.aggregation.basis_patches();
        self.ghosts.as_ref().map_or(Ok(()), |ghosts| ghosts.append_to(basis, own))
    }

    /// Writes vectors of one parity to the rows of `basis`, from `first_row` on.
    pub(super) fn set_rows(
        &self,
        vectors: View<'_>,
        first_row: usize,
        basis: &mut Patches,
    ) -> Result<()> {
        let space = vectors.space();
        let count = space.shape.sources;
        require(first_row + count <= TEST_VECTORS, "the row", first_row as f64, "within a patch")?;
        let args = RowArgs {
            vectors: segments(space, vectors.tiles(), self.segments())?,
            count: divisor(count as u32),
            first_row: first_row as u32,
            patches: self.patches[space.parity()? as usize].start(),
            basis: basis.array_mut(self.aggregation.basis_patches())?,
        };
        let threads = grid(self.segments() * count as u32, Sites::Even.into());
        // SAFETY: each segment has its patch, and each vector its row.
        unsafe { Call::new(table::coarse_to_rows(), threads, args)?.run(self.lattice.device()) }
    }

    /// Turns the test vectors in `basis` into `P†`, by Cholesky QR twice, and takes P from it.
    pub(super) fn orthonormalise(&mut self, basis: &mut Patches) -> Result<()> {
        let count = 2 * self.aggregation.grid.segments();
        let zeros = || Patches::zeros(&self.lattice, PatchFormat::Float32, count);
        let [mut grams, mut inverse_factors, mut overlaps] = [zeros()?, zeros()?, zeros()?];
        for (round, regularisation) in REGULARISATIONS.into_iter().enumerate() {
            grams.assign(&self.plans.gram, basis, basis)?;
            if round == 0 {
                overlaps.copy_from(&grams)?;
            }
            inverse_factors.set_inverse_cholesky(&grams, regularisation)?;
            self.combine_rows(basis, &inverse_factors, round + 1 == REGULARISATIONS.len())?;
            // These stay the inner products of the basis's rows with the test vectors.
            overlaps.multiply_from_left(&self.plans.pairwise, &inverse_factors)?;
        }
        self.keep_test_vectors(&overlaps)
    }

    /// Multiplies each aggregate of `basis` by the factor of its coarse segment. The last time, the
    /// restriction takes the result too.
    fn combine_rows(
        &mut self,
        basis: &mut Patches,
        factors: &Patches,
        is_last: bool,
    ) -> Result<()> {
        let Aggregation { grid, size, .. } = self.aggregation;
        let (patches, segments) = (self.aggregation.basis_patches(), 2 * grid.segments());
        let restriction = self.restriction.patches.array_mut(segments * size)?;
        let args = CombineArgs {
            basis: basis.array_mut(patches)?,
            size,
            owners: self.owners.start(),
            factors: factors.array(segments)?,
            restriction: if is_last { restriction } else { PatchArray::NONE },
        };
        let formats = [basis.format(), factors.format()];
        let kernel = table::coarse_combine()
            .filter(|_| formats == [PatchFormat::Int16, PatchFormat::Float32]);
        // SAFETY: the arrays have each aggregate and each owner, in the formats that the kernel takes.
        unsafe { Call::in_teams(kernel, patches / size, args)?.run(self.lattice.device()) }
    }

    /// Takes the test vectors from the columns of `overlaps`, orthonormalised over the whole
    /// lattice: otherwise inverse iteration would turn them all into the lowest mode.
    fn keep_test_vectors(&mut self, overlaps: &Patches) -> Result<()> {
        let lattice = &self.lattice;
        let columns = std::iter::repeat_n(0, overlaps.count() as usize);
        let mut vectors = SparseMatrix::zeros(lattice, PatchFormat::Int16, 1, columns)?;
        vectors.patches.copy_from(overlaps)?;
        let mut combinations = [Segment::default(); TEST_VECTORS];
        for (k, combination) in combinations.iter_mut().enumerate() {
            combination[k] = Complex::ONE;
        }
        let weights = Field::holding(lattice, &combinations)?;
        vectors.apply(weights.view(), &mut self.test_vectors.view_mut())?;

        let mut orthonormal = Orthonormal::default();
        for (k, combination) in combinations.iter_mut().enumerate() {
            let mut gram = gram_column(self.test_vectors.view(), k)?;
            gram[k] *= 1.0 + f64::from(f32::EPSILON);
            let Some(found) = orthonormal.push(&gram, 0.0) else { break };
            combination.iter_mut().zip(found).for_each(|(narrow, &wide)| *narrow = narrowed(wide));
        }
        let weights = Field::holding(lattice, &combinations)?;
        vectors.apply(weights.view(), &mut self.test_vectors.view_mut())
    }
}
