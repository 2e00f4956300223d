//! Checking and timing the ranks of a job, one transport after another.

use std::array;

use strum::VariantArray;
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::mpi::rsmpi::topology::SimpleCommunicator;
use twisted_clover::mpi::{Communicator, Disturbance, RankGrid, Transport};
use twisted_clover::{Convention, Device, Extents, Lattice, Result};

use crate::light_quarks::largest;
use crate::list::{Case, Operation, local_extents, whole_extents};
use crate::measurement::Measurement;
use crate::quantities::{Problem, Quantity, operator_error};
use crate::repeated::{of_each_process, periodic};
use crate::timing::{Failure, Workbench};

/// A rank's part of the lattice that is checked. Two of them have two coarse levels.
const CHECKED_EXTENTS: Extents = Extents::new(4, 4, 4, 12);
const OPERATOR_TOLERANCE: f64 = 1e-14;
const DISTURBANCES: [Option<Disturbance>; 3] =
    [None, Some(Disturbance::DelayedWork), Some(Disturbance::DelayedHalos)];
const TIMED: [Operation; 2] = [Operation::SplitCgIteration, Operation::SplitMultigridIteration];

/// A quantity whose bits, on some rank, are not those of its first computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    /// What differs.
    pub quantity: Quantity,
    /// The queue that was delayed, if any.
    pub disturbance: Option<Disturbance>,
}

/// What the check of one transport has found. All ranks have the same.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The largest relative error of the operator on any rank, by the oracle.
    pub operator_error: f64,
    /// Empty if all is well.
    pub differences: Vec<Difference>,
    /// The exchanges of halos that the check took.
    pub exchanges: u64,
}

impl Findings {
    /// Whether nothing differs, and the operator is the oracle's to rounding.
    pub fn is_sound(&self) -> bool {
        self.differences.is_empty() && self.operator_error <= OPERATOR_TOLERANCE
    }
}

/// The check of all ranks of `MPI_COMM_WORLD`, each of which must make the same calls.
pub struct RankCheck {
    /// The lattice that is timed, with the default transport.
    lattice: Lattice,
    /// The values of each quantity from the first transport that was checked, undisturbed.
    first_values: Vec<Vec<f64>>,
    workbench: Workbench,
    /// The microseconds of each timed case unsplit, which serve every transport.
    unsplit_times: [Option<f64>; TIMED.len()],
}

impl RankCheck {
    /// A check on the grid `ranks`, whose counts of 0 are left to the library. By default the lattice that
    /// is timed has as many sites for each rank as the split cases of the benchmark.
    pub fn new(device: &Device, ranks: Extents, extents: Option<Extents>) -> Result<Self> {
        let world = world()?;
        let by_default =
            || whole_extents(local_extents(device.is_gpu()), spread(ranks, world.size()));
        let extents = extents.unwrap_or_else(by_default);
        Ok(Self {
            lattice: Lattice::split(device, extents, periodic(), world, &RankGrid::new(ranks))?,
            first_values: Vec::new(),
            workbench: Workbench::new(device),
            unsplit_times: [None; TIMED.len()],
        })
    }

    /// The lattice that is timed, whose transport is the one that the default takes.
    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// The same lattice with another transport, unless that is missing.
    pub fn lattice_through(&self, transport: Transport) -> Result<Lattice> {
        self.split(self.lattice.extents(), periodic(), &self.grid(transport))
    }

    /// Whether [`Transport::Device`] cannot crash, as it does in an MPI that is not CUDA-aware.
    pub fn is_device_transport_safe(&self) -> bool {
        let is_aware =
            |communicator: &Communicator| communicator.is_surely_cuda_aware() == Ok(true);
        !self.lattice.device().is_gpu() || self.lattice.communicator().is_some_and(is_aware)
    }

    /// Computes every quantity through `transport`: plainly, and with either queue delayed and the incoming
    /// faces poisoned.
    ///
    /// # Errors
    /// [`twisted_clover::Error::MissingTransport`], and whatever a faulty transport does to a solve.
    pub fn check(&mut self, transport: Transport) -> Result<Findings> {
        let extents = whole_extents(CHECKED_EXTENTS, self.lattice.rank_counts());
        let mut findings = Findings { operator_error: 0.0, differences: Vec::new(), exchanges: 0 };
        for disturbance in DISTURBANCES {
            let grid = self.grid(transport).with_gathered_sites(0);
            let grid = disturbance.map_or(grid, |it| grid.with_disturbance(it));
            let lattice = self.split(extents, Convention::default(), &grid)?;
            let mut problem = Problem::new(&lattice)?;
            for (place, &quantity) in Quantity::VARIANTS.iter().enumerate() {
                let values = problem.compute(quantity)?;
                if (quantity, disturbance) == (Quantity::Operator, None) {
                    let errors = of_each_process(&lattice, operator_error(&lattice, &values))?;
                    findings.operator_error = largest(errors);
                }
                let differs = self.differs_from_first(place, values);
                if of_each_process(&lattice, differs.into())?.contains(&1.0) {
                    findings.differences.push(Difference { quantity, disturbance });
                }
            }
            findings.exchanges += lattice.traffic().exchanges;
        }
        Ok(findings)
    }

    /// Times an iteration of CG and of the multigrid through `transport`, as the benchmark's split cases do.
    pub fn time(&mut self, transport: Transport) -> Result<Vec<(Case, Measurement)>, Failure> {
        let lattice = self.lattice_through(transport)?;
        let extents = lattice.local_extents();
        let mut rows = Vec::new();
        for (operation, known) in TIMED.into_iter().zip(&mut self.unsplit_times) {
            let case = Case { operation, precision: PrecisionTag::Fixed16, extents, sources: 1 };
            let unsplit =
                known.map_or_else(|| self.workbench.unsplit_microseconds(case, &lattice), Ok)?;
            rows.push((
                case,
                self.workbench.measure_split(case, &lattice, *known.insert(unsplit))?,
            ));
        }
        Ok(rows)
    }

    fn differs_from_first(&mut self, place: usize, values: Vec<f64>) -> bool {
        let Some(first) = self.first_values.get(place) else {
            self.first_values.push(values);
            return false;
        };
        bytemuck::cast_slice::<_, u64>(first) != bytemuck::cast_slice::<_, u64>(&values)
    }

    /// The grid of the timed lattice, with each rank in the same place.
    fn grid(&self, transport: Transport) -> RankGrid {
        let (origin, local) = (self.lattice.origin(), self.lattice.local_extents().to_array());
        RankGrid::new(self.lattice.rank_counts())
            .with_coordinates(array::from_fn(|d| origin[d] / local[d]))
            .with_transport(transport)
    }

    fn split(&self, extents: Extents, convention: Convention, grid: &RankGrid) -> Result<Lattice> {
        Lattice::split(self.lattice.device(), extents, convention, world()?, grid)
    }
}

fn world() -> Result<Communicator> {
    Communicator::duplicate(&SimpleCommunicator::world())
}

/// `given`, with its counts of 0 filled in so that there are `total` ranks if that can be. The factors go
/// evenly to t, z and y, and to x only if those are all given.
fn spread(given: Extents, total: usize) -> Extents {
    let given = given.to_array();
    let mut counts = given.map(|count| count.max(1));
    let mut left = counts.iter().fold(total, |left, count| left / count);
    while let Some(factor) = (2..=left).find(|&factor| left.is_multiple_of(factor)) {
        let free = (0..4).rev().filter(|&d| given[d] == 0);
        let Some(fewest) = free.min_by_key(|&d| (d == 0, counts[d])) else { break };
        counts[fewest] *= factor;
        left /= factor;
    }
    counts.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_spread_over_the_directions_that_are_free() {
        for (given, total, expected) in [
            ([0; 4], 1, [1; 4]),
            ([0; 4], 2, [1, 1, 1, 2]),
            ([0; 4], 216, [1, 6, 6, 6]),
            ([0, 1, 2, 1], 6, [3, 1, 2, 1]),
            ([1, 1, 2, 2], 8, [1, 1, 2, 2]),
        ] {
            assert_eq!(spread(given.into(), total), expected.into());
        }
    }
}
