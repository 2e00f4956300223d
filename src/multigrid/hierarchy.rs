//! All the levels of a lattice: setting them up, and using them to precondition a solve.

use twisted_clover_kernels::{
    coarse::galerkin::link_patch,
    layout::patches::SEGMENT_BYTES,
    variant::{PatchFormat, Storage},
};
use twisted_clover_site::Extents;

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    krylov::{
        chebyshev::LowPass,
        gcr::{Gcr, GcrMemory, Goal, Preconditioned},
    },
    lattice::handle::Lattice,
    multigrid::{
        aggregation::Aggregation,
        cycle::{Coarsening, Effort},
        fine::{FineLevel, FineMemory, FineOperator},
        grid::{CoarseGrid, GATHERED_SITES, levels},
        level::Level,
        prolongator::TEST_VECTORS,
        setup::BATCH,
        share::Share,
    },
    operator::{
        linear::LinearOperator,
        normal::{NormalMatrix, NormalMemory},
    },
};

/// The passes that every set-up makes, and the most that it does.
const PASSES: [usize; 2] = [3, 5];
/// It ends once a step of GCR gains this many factors of ten. A light quark reaches about 0.9.
const GOOD_RATE: f64 = 0.8;
/// Or once a pass has not raised that rate by this factor.
const WORTHWHILE: f64 = 1.1;
/// The steps of GCR in which that rate is measured.
const PROBE_STEPS: usize = 4;
/// The coarse levels get at least this twist, which keeps them regular at mu = 0.
const LEAST_TWIST: f64 = 2e-5;

const POWER_SEED: u64 = 0x706F_7700;
const VECTOR_SEED: u64 = 0x7665_6300;
const PROBE_SEED: u64 = 0x7072_6F00;

/// Whether a set-up is to stop, once it has made this many passes.
pub(crate) type ShouldStop<'a> = &'a mut dyn FnMut(usize) -> Result<bool>;

pub(crate) struct Hierarchy {
    below: Coarsening,
    /// The twist of the coarse levels; none until they are whole.
    twist: Option<f64>,
    fine: FineMemory,
    /// A residual and its cycle, in 16 bits.
    rounded: [Workspace; 2],
}

impl Hierarchy {
    /// The extents of the coarse levels that a lattice gets.
    pub(crate) fn extents(lattice: &Lattice) -> Vec<Extents> {
        grids(lattice)
            .iter()
            .map(|grid| grid.whole().extents.map(|extent| extent as usize).into())
            .collect()
    }

    /// Room for the levels, unless the lattice is too small for any. Fails at once unless the device
    /// has the memory for a set-up.
    pub(crate) fn new(lattice: &Lattice) -> Result<Option<Self>> {
        let grids = grids(lattice);
        let Some((&first, further)) = grids.split_first() else { return Ok(None) };
        let aggregation = Aggregation::of_spinors(lattice.geometry(), first)?;
        let bytes = peak_bytes(lattice, &aggregation, further);
        lattice.ranks().agree(lattice.device().check_allocatable(bytes))?;
        let below = Coarsening::new(lattice, aggregation, further)?;
        Ok(Some(Self {
            below,
            twist: None,
            fine: FineMemory::default(),
            rounded: Default::default(),
        }))
    }

    /// Whether the last set-up or refresh came to its end.
    pub(crate) fn is_built(&self) -> bool {
        self.twist.is_some()
    }

    /// Finds test vectors from noise. If it is stopped, the levels are not whole.
    pub(crate) fn set_up(
        &mut self,
        operator: FineOperator<'_>,
        should_stop: ShouldStop<'_>,
    ) -> Result<()> {
        let a = self.begin(operator);
        let normal = NormalMatrix::symmetric(operator.rounded);
        let mut memory = NormalMemory::default();
        let one_vector = operator.rounded.stencil.terms.space(Sites::Even.into());
        let low_pass = LowPass::new(&mut normal.on(one_vector, &mut memory)?, POWER_SEED)?;
        let mut filter = Some((low_pass, memory));
        let (below, mut fine) = self.split(operator);
        below.build(&mut fine, a, &mut |_, _, range, vectors| {
            if let Some((low_pass, memory)) = &mut filter {
                let mut normal = normal.on(vectors.space(), memory)?;
                low_pass.fill(&mut normal, VECTOR_SEED + range.start as u64, vectors)?;
            }
            filter.take_if(|_| range.end == TEST_VECTORS);
            Ok(())
        })?;

        below.fit_smoother(&mut fine)?;

        let [least, most] = PASSES;
        let mut last_rate = 0.0;
        for pass in 1..=most {
            if should_stop(pass - 1)? {
                self.free_scratch();
                return Ok(());
            }
            let (below, mut fine) = self.split(operator);
            below.pass(&mut fine, a)?;
            if pass < least {
                continue;
            }
            below.fit_smoother(&mut fine)?;
            let rate = self.measure_rate(operator)?;
            let is_gaining = rate < GOOD_RATE && rate > WORTHWHILE * last_rate;
            if !is_gaining {
                break;
            }
            last_rate = rate;
        }
        self.finish(a);
        Ok(())
    }

    /// One pass with the old coarse levels and the new operator.
    pub(crate) fn refresh(&mut self, operator: FineOperator<'_>) -> Result<()> {
        self.set_twist(operator)?;
        let a = self.begin(operator);
        let (below, mut fine) = self.split(operator);
        below.pass(&mut fine, a)?;
        below.fit_smoother(&mut fine)?;
        self.finish(a);
        Ok(())
    }

    /// Gives the coarse levels the operator's twist, unless they have it.
    pub(crate) fn set_twist(&mut self, operator: FineOperator<'_>) -> Result<()> {
        let a = regular_twist(operator);
        if self.twist != Some(a) {
            self.twist = None;
            self.below.set_twist(a)?;
            self.twist = Some(a);
        }
        Ok(())
    }

    /// The cycle, for GCR on the operator's Ŝ.
    pub(crate) fn preconditioner<'a>(&'a mut self, operator: FineOperator<'a>) -> FineCycle<'a> {
        let blocks = self.below.prolongator.aggregation.blocks;
        let fine = FineLevel { operator, blocks, memory: &mut self.fine };
        FineCycle { below: &mut self.below, fine, rounded: &mut self.rounded }
    }

    fn split<'a>(&'a mut self, operator: FineOperator<'a>) -> (&'a mut Coarsening, FineLevel<'a>) {
        let FineCycle { below, fine, .. } = self.preconditioner(operator);
        (below, fine)
    }

    /// Makes room for a set-up, and gives its twist.
    fn begin(&mut self, operator: FineOperator<'_>) -> f64 {
        self.twist = None;
        self.free_scratch();
        regular_twist(operator)
    }

    fn finish(&mut self, a: f64) {
        self.free_scratch();
        self.twist = Some(a);
    }

    pub(crate) fn free_scratch(&mut self) {
        self.fine = FineMemory::default();
        self.rounded = Default::default();
        self.below.free_scratch();
    }

    /// The factors of ten that a step of GCR gains on noise.
    fn measure_rate(&mut self, operator: FineOperator<'_>) -> Result<f64> {
        let mut memory = GcrMemory::default();
        let space = operator.single.stencil.terms.space(Sites::Even.into());
        let mut gcr = Gcr::new(&mut memory, space, PROBE_STEPS)?;
        gcr.residuals()?.set_random(PROBE_SEED)?;
        let goal = Goal { ratio: 0.0, steps: PROBE_STEPS };
        let runs = gcr.run(&mut self.preconditioner(operator), &[goal])?;
        Ok(-runs[0].ratio.log10() / 2.0 / runs[0].steps as f64)
    }
}

fn grids(lattice: &Lattice) -> Vec<CoarseGrid> {
    let gathered_sites = lattice.ranks().gathered_sites().unwrap_or(GATHERED_SITES);
    levels(lattice.geometry().extents, Share::of(lattice), gathered_sites)
}

fn regular_twist(operator: FineOperator<'_>) -> f64 {
    let a = operator.coarse_twist();
    a.abs().max(LEAST_TWIST).copysign(a)
}

/// An upper bound on the memory that a set-up takes, which is more than a solve of one source does.
fn peak_bytes(lattice: &Lattice, first: &Aggregation, further: &[CoarseGrid]) -> usize {
    let [float32, int16, int8] =
        [PatchFormat::Float32, PatchFormat::Int16, PatchFormat::Int8].map(PatchFormat::bytes);
    // The lists of a patch take about this much.
    let listed = 64;
    let basis = first.basis_patches() as usize * (int16 + int8 + listed);
    let spinors = 5 * Storage::Fixed16.spinor_bytes() * lattice.geometry().half_volume() as usize;
    // In segments every block has the size of the largest.
    let batch = (BATCH + 1) * (spinors + first.patches[0].len() * SEGMENT_BYTES);
    let site = 30 * int16 + 36 * int8 + 12 * float32;
    let sites: u32 = first.grid.volume() + further.iter().map(|grid| grid.volume()).sum::<u32>();
    let last = further.last().unwrap_or(&first.grid).whole().segments() as usize;
    let dense = last * last * (int16 + float32 + listed);
    basis + batch + site * sites as usize + dense + bytes_for_ranks(first, further, site)
}

/// What a split lattice adds to that, where a coarse site takes `site` bytes.
fn bytes_for_ranks(first: &Aggregation, further: &[CoarseGrid], site: usize) -> usize {
    // A ghost patch is in its array, and in the buffers at both ends of an exchange.
    let ghost = 3 * PatchFormat::Int16.bytes();
    let links = link_patch(1, 0, 0, 0) as usize * PatchFormat::Int16.bytes();
    let parts = std::iter::once(&first.grid).chain(further);
    let of_level = |(k, part): (usize, &CoarseGrid)| {
        let held = part.as_held(further.get(k));
        if held == *part {
            // Four patches of Y behind, and two of a basis ahead.
            6 * ghost * part.first_ghost(4) as usize
        } else {
            (site + 3 * links) * held.volume() as usize
        }
    };
    ghost * first.ghost_patches() as usize + parts.enumerate().map(of_level).sum::<usize>()
}

/// The cycle of the lattice itself, between vectors in `f32` of either parity.
pub(crate) struct FineCycle<'a> {
    below: &'a mut Coarsening,
    fine: FineLevel<'a>,
    rounded: &'a mut [Workspace; 2],
}

impl LinearOperator for FineCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        match input.space().parity()? {
            Parity::Even => Level::apply(&mut self.fine, input, output),
            Parity::Odd => self.fine.apply_on_odd_sites(input, output),
        }
    }
}

impl Preconditioned for FineCycle<'_> {
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        let space = r.space().stored_as(Storage::Fixed16);
        let [rounded_r, rounded_z] = self.rounded;
        let mut rounded_r = rounded_r.reserve(space)?;
        let mut rounded_z = rounded_z.reserve(space)?;
        if space.parity()? == Parity::Odd {
            // With D = kappa T⁻¹ H, the inverse of 1 - D_oe D_eo is 1 + D_oe (1 - D_eo D_oe)⁻¹ D_eo.
            let FineOperator { single, rounded } = self.fine.operator;
            let kappa = single.stencil.kappa();
            rounded_z.set(r)?;
            let mut even_r = rounded_r.into_opposite()?;
            rounded.outer().hop_inverse(kappa, rounded_z.view(), None, &mut even_r)?;
            let mut even_z = rounded_z.into_opposite()?;
            self.below.cycle(&mut self.fine, Effort::Solve, even_r.view(), &mut even_z)?;
            let mut widened = self.fine.memory.single.reserve(z.space().opposite())?;
            widened.set(even_z.view())?;
            return single.stencil.hop_inverse(kappa, widened.view(), Some(r), z);
        }
        rounded_r.set(r)?;
        self.below.cycle(&mut self.fine, Effort::Solve, rounded_r.view(), &mut rounded_z)?;
        z.set(rounded_z.view())
    }
}
