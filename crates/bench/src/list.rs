//! What is timed, in which precisions and at which sizes.

use std::collections::HashSet;
use std::{array, fmt};

use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Device, Extents};

/// What a case times. Unless stated, it acts on one parity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    /// A copy of spinors on all sites: the ceiling for every other rate.
    Copy,
    /// T.
    Twist,
    /// T^-1, solved on the fly.
    TwistInverse,
    /// T, with an imported clover term of 72 reals.
    TwistGeneral,
    /// T^-1, with such a term.
    TwistInverseGeneral,
    /// T^-1, through a stored (C^2 + a^2)^-1.
    TwistInverseStored,
    /// T, straight on a caller's device arrays of all sites.
    TwistArrays,
    /// T^-1, on such arrays.
    TwistInverseArrays,
    /// C from links, on all sites.
    CloverBuild,
    /// The norm of a field on all sites, as a number on the host.
    Norm,
    /// T^-1 H.
    HopInverse,
    /// T^-1 H under the mirror, with halos in z and t, on the device where a transport allows that.
    HopInverseHaloDevice,
    /// T^-1 H with those halos, through host memory and MPI.
    HopInverseHaloHost,
    /// The symmetric Schur operator.
    SchurSymmetric,
    /// T^-1 of a doublet.
    DoubletTwistInverse,
    /// T^-1 H of a doublet.
    DoubletHopInverse,
    /// The asymmetric Schur operator of a doublet.
    DoubletSchur,
    /// M^-1 on all sites, from a host source to a host solution.
    Solve,
    /// M^-1 by the multigrid on a thermalised field, at mu = 0.0038, with the fields on the device.
    MultigridSolve,
    /// The multigrid's solve at mu = 0.0007.
    MultigridSolveLight,
    /// The multigrid's set-up.
    MultigridSetup,
    /// The multigrid's change to another mu.
    MultigridRetwist,
    /// The multigrid's refresh.
    MultigridRefresh,
    /// The system of [`Self::MultigridSolve`], by CG.
    CgSolve,
    /// M^-1 at mu = 0.0007 by whichever method a new operator picks, with any set-up.
    DefaultSolveLight,
    /// (S^H S)^-1 on the odd sites of that field by the multigrid, at mu = 0.0007.
    MultigridSolveNormal,
    /// (S^H S + s)^-1 of a doublet on that field, for ten shifts.
    Multishift,
    /// The lowest and the highest eigenvalue of that S^H S, to 1 %.
    DoubletSpectrum,
    /// An iteration of CG under the mirror: the time of a whole solve on the thermalised field over its
    /// iterations, so with its reliable updates, its start and its end. The quark takes some hundreds of
    /// iterations, and is too heavy for CG to keep low modes.
    SplitCgIteration,
    /// An iteration of [`Self::MultigridSolveLight`] under the mirror, likewise.
    SplitMultigridIteration,
    /// [`Self::MultigridSetup`] under the mirror.
    SplitMultigridSetup,
    /// A sweep of the Wilson action: one heatbath and four overrelaxations of all links.
    Heatbath,
    /// The force of a determinant and its trace-log, from the solution on the odd sites.
    ForceDeterminant,
    /// The force of a doublet and its trace-log, with a source for each shift.
    ForceDoublet,
    /// The force of Iwasaki's action.
    ForceIwasaki,
    /// exp(h P) U.
    LinkUpdate,
    /// A step of Wilson's flow, of three stages.
    Flow,
    /// A step of the flow, and the energies and the charge on the host.
    FlowMeasured,
    /// A step of APE smearing in space: the time of a call over its steps, so with its allocations.
    Ape,
    /// A step of stout smearing in four dimensions, likewise.
    Stout,
    /// A step of Gaussian smearing on all time slices, likewise.
    Gaussian,
    /// Such a step on one time slice that the caller names.
    GaussianSlice,
    /// The meson of two propagators for one pair of gamma matrices, with 33 momenta, on the host.
    Meson,
    /// The coordinates of sites from their indices, by magic division.
    CoordinatesMagic,
    /// The coordinates of sites, by the hardware's division.
    CoordinatesHardware,
}

impl Operation {
    /// The name in labels and in JSON.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the case runs on a thermalised field, near the critical kappa.
    pub fn has_light_quarks(self) -> bool {
        matches!(
            self,
            Self::MultigridSolve
                | Self::MultigridSolveLight
                | Self::MultigridSetup
                | Self::MultigridRetwist
                | Self::MultigridRefresh
                | Self::CgSolve
                | Self::DefaultSolveLight
                | Self::MultigridSolveNormal
                | Self::Multishift
                | Self::DoubletSpectrum
                | Self::SplitCgIteration
                | Self::SplitMultigridIteration
                | Self::SplitMultigridSetup
        )
    }

    /// Whether the case runs on a split lattice, for which it needs the feature `mpi`.
    pub(crate) fn is_split(self) -> bool {
        self.ranks(true).is_some()
    }

    /// The grid of which a split case is rank 0. The CPU gets a smaller one, as each rank repeats the
    /// work of a multigrid's last level, which grows with the grid.
    pub(crate) fn ranks(self, on_gpu: bool) -> Option<Extents> {
        match self {
            Self::HopInverseHaloDevice | Self::HopInverseHaloHost => Some(Extents::new(1, 1, 2, 2)),
            Self::SplitCgIteration | Self::SplitMultigridIteration | Self::SplitMultigridSetup => {
                Some(if on_gpu { Extents::new(1, 6, 6, 6) } else { Extents::new(1, 2, 2, 2) })
            }
            _ => None,
        }
    }

    /// Whether the time is that of one iteration of the call.
    pub(crate) fn is_per_iteration(self) -> bool {
        matches!(
            self,
            Self::SplitCgIteration
                | Self::SplitMultigridIteration
                | Self::Ape
                | Self::Stout
                | Self::Gaussian
                | Self::GaussianSlice
        )
    }
}

/// One row of the benchmark. It prints as its label, such as `hop-inverse/f32/32x32x32x64/12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Case {
    /// What is timed.
    pub operation: Operation,
    /// The precision of the fields; for a solve, the inner one.
    pub precision: PrecisionTag,
    /// The sites that the device holds: for a split case, the local ones.
    pub extents: Extents,
    /// The size of the batch; a doublet counts as one.
    pub sources: usize,
}

/// The lattice of which each of these `ranks` holds `local` sites.
pub(crate) fn whole_extents(local: Extents, ranks: Extents) -> Extents {
    let (local, ranks) = (local.to_array(), ranks.to_array());
    array::from_fn(|direction| local[direction].saturating_mul(ranks[direction])).into()
}

impl Case {
    /// Whether its own grid would give more sites than a lattice can have.
    fn is_too_large_to_split(self, on_gpu: bool) -> bool {
        let volume =
            self.operation.ranks(on_gpu).map(|ranks| whole_extents(self.extents, ranks).volume());
        volume.is_some_and(|volume| volume.is_none_or(|sites| sites > 1 << 31))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operation, precision, extents, sources } = self;
        f.pad(&format!("{}/{}/{extents}/{sources}", operation.name(), precision.name()))
    }
}

/// The cases for a device, on `extents` in place of their own if those are given.
///
/// A `filter` keeps those whose label contains it. Without one, a GPU gets all and the CPU a few. A
/// case that is too large to split on those extents is left out, unless the filter asks for `split`.
pub fn cases(device: &Device, filter: Option<&str>, extents: Option<Extents>) -> Vec<Case> {
    let mut list = all_cases(device.is_gpu());
    list.retain(|case| cfg!(feature = "mpi") || !case.operation.is_split());
    if filter.is_none() && !device.is_gpu() {
        list.retain(is_in_short_list);
    }
    let mut seen = HashSet::new();
    let resized = |case: Case| Case { extents: extents.unwrap_or(case.extents), ..case };
    let filter = filter.unwrap_or("");
    let wanted = |case: &Case| {
        case.to_string().contains(filter)
            && (filter.contains("split") || !case.is_too_large_to_split(device.is_gpu()))
    };
    list.into_iter().map(resized).filter(wanted).filter(|&case| seen.insert(case)).collect()
}

fn is_in_short_list(case: &Case) -> bool {
    use Operation::*;
    let is_plain =
        case.sources == 1 && matches!(case.precision, PrecisionTag::F64 | PrecisionTag::F32);
    let listed =
        [Twist, TwistInverse, CloverBuild, Norm, HopInverse, SchurSymmetric, Solve, Heatbath];
    case.operation == Copy || is_plain && listed.contains(&case.operation)
}

/// One rank's part of 96³ x 192 on 216 GPUs, or a small lattice for the CPU.
pub(crate) fn local_extents(on_gpu: bool) -> Extents {
    if on_gpu { Extents::new(96, 16, 16, 32) } else { Extents::new(4, 4, 4, 4) }
}

fn all_cases(on_gpu: bool) -> Vec<Case> {
    use Operation::*;
    use PrecisionTag::*;

    // On the CPU, even the 16-bit fields of the usual lattice leave a 32 MB cache. The clover
    // build, the solves and the heatbath are bound by arithmetic there, and would only take longer.
    let [usual, large, small, built, solved, thermalised] = if on_gpu {
        [(32, 64), (48, 96), (16, 16), (32, 64), (32, 64), (32, 64)]
    } else {
        [(24, 32), (24, 32), (24, 32), (16, 16), (8, 16), (4, 8)]
    }
    .map(|(space, time)| Extents::new(space, space, space, time));
    let local = local_extents(on_gpu);

    let every = PrecisionTag::ALL;
    let of_links = PrecisionTag::OF_LINKS;
    let of_hardware = &[F64, F32, Fixed16, F16];
    let rows: [(Operation, &[PrecisionTag], Extents, usize); _] = [
        (Copy, &[F64], usual, 4),
        (Twist, every, usual, 1),
        (TwistInverse, every, usual, 1),
        (Twist, of_links, usual, 12),
        (TwistInverse, of_links, usual, 12),
        (TwistGeneral, of_hardware, usual, 1),
        (TwistInverseGeneral, of_hardware, usual, 1),
        (TwistInverseStored, of_links, usual, 1),
        (TwistArrays, &[F64, F32], usual, 1),
        (TwistInverseArrays, &[F64, F32], usual, 1),
        (CloverBuild, &[F64, F32], built, 1),
        (Norm, &[F64], usual, 1),
        (Norm, &[F64], large, 1),
        (HopInverse, of_links, usual, 1),
        (HopInverse, of_links, large, 1),
        (HopInverse, of_links, small, 1),
        (HopInverse, of_links, usual, 12),
        (HopInverseHaloDevice, &[F32], usual, 1),
        (HopInverseHaloHost, &[F32], usual, 1),
        (SchurSymmetric, of_links, usual, 1),
        (DoubletTwistInverse, of_links, usual, 1),
        (DoubletHopInverse, of_links, usual, 1),
        (DoubletSchur, of_links, usual, 1),
        (Solve, &[F32, Fixed16], solved, 1),
        (Solve, &[Fixed16], solved, 12),
        (MultigridSolve, &[Fixed16], thermalised, 1),
        (MultigridSolveLight, &[Fixed16], thermalised, 1),
        (MultigridSolveLight, &[Fixed16], thermalised, 12),
        (MultigridSetup, &[Fixed16], thermalised, 1),
        (MultigridRetwist, &[Fixed16], thermalised, 1),
        (MultigridRefresh, &[Fixed16], thermalised, 1),
        (MultigridSolveNormal, &[Fixed16], thermalised, 1),
        (CgSolve, &[Fixed16], thermalised, 1),
        (DefaultSolveLight, &[Fixed16], thermalised, 12),
        (Multishift, &[F64, Fixed16], thermalised, 1),
        (DoubletSpectrum, &[Fixed16], thermalised, 1),
        (SplitCgIteration, &[Fixed16], local, 1),
        (SplitMultigridIteration, &[Fixed16], local, 1),
        (SplitMultigridSetup, &[Fixed16], local, 1),
        (Heatbath, &[F64], solved, 1),
        (ForceDeterminant, &[F64], solved, 1),
        (ForceDoublet, &[F64], solved, 10),
        (ForceIwasaki, &[F64], solved, 1),
        (LinkUpdate, &[F64], solved, 1),
        (Flow, &[F64], solved, 1),
        (FlowMeasured, &[F64], solved, 1),
        (Ape, &[F64], solved, 1),
        (Stout, &[F64], solved, 1),
        (Gaussian, &[F64], solved, 1),
        (Gaussian, &[F64], solved, 12),
        (GaussianSlice, &[F64], solved, 12),
        (Meson, &[F64], solved, 12),
        (CoordinatesMagic, &[F64], usual, 1),
        (CoordinatesHardware, &[F64], usual, 1),
    ];
    let cases = rows.into_iter().flat_map(|(operation, precisions, extents, sources)| {
        precisions.iter().map(move |&precision| Case { operation, precision, extents, sources })
    });
    cases.collect()
}
