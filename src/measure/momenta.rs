//! Sums over each time slice with momenta, one axis at a time.

use std::{collections::HashMap, f64::consts::TAU};

use num_complex::Complex;
use twisted_clover_kernels::contraction::{fourier::FourierArgs, table};

use crate::{
    base::{
        error::{Result, finite, require},
        geometry::{divisor, grid},
        sites::Sites,
    },
    comm::settings::bits_of,
    device::{backend::MemoryKind, buffer::Buffer, launch::Call},
    field::spinor::host_zeros,
    lattice::{arguments::Arguments, handle::Lattice},
};

/// The momenta p of a correlator, which sums over each time slice with `exp(-i p (x - origin))`. The
/// default is the one momentum 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SliceMomenta {
    /// Each as x, y, z, in units of `2π / L`. They need not be whole.
    pub momenta: Vec<[f64; 3]>,
    /// The x, y, z of the source.
    pub origin: [usize; 3],
}

impl Default for SliceMomenta {
    fn default() -> Self {
        Self::new([[0.0; 3]], [0; 3])
    }
}

impl SliceMomenta {
    /// These momenta, of which there must be at least one, from a site of the lattice.
    pub fn new(momenta: impl Into<Vec<[f64; 3]>>, origin: [usize; 3]) -> Self {
        Self { momenta: momenta.into(), origin }
    }

    /// Fails if they or the `other` arguments differ between ranks, or if they are out of range.
    pub(super) fn check_with(&self, lattice: &Lattice, other: Arguments<'_>) -> Result<()> {
        let components = self.momenta.as_flattened();
        other
            .reals("the momenta", components.iter().copied())
            .value("the origin", self.origin)
            .compare()?;
        require(!components.is_empty(), "the number of momenta", 0.0, "at least 1")?;
        for (coordinate, extent) in self.origin.into_iter().zip(lattice.extents().to_array()) {
            require(
                coordinate < extent,
                "a coordinate of the origin",
                coordinate as f64,
                "within the lattice",
            )?;
        }
        components.iter().try_for_each(|&component| finite("a momentum", component).map(drop))
    }

    /// The phases of one component on this rank's coordinates along an axis.
    fn phases(
        &self,
        lattice: &Lattice,
        axis: usize,
        component: f64,
    ) -> impl Iterator<Item = Complex<f64>> {
        let rate = (component / lattice.extents().to_array()[axis] as f64).fract();
        let start = lattice.origin()[axis] as f64 - self.origin[axis] as f64;
        let coordinates = 0..lattice.geometry().extents[axis];
        coordinates.map(move |k| Complex::cis(-TAU * (rate * (start + f64::from(k))).fract()))
    }
}

/// The sums along one axis: one for each different value of the components that are summed so far.
struct AxisSums {
    axis: usize,
    count: usize,
    /// For each, the sum of the earlier axis that it goes on from.
    parents: Buffer,
    phases: Buffer,
    /// The numbers in each.
    size: usize,
    output: Buffer,
}

/// The memory for the sums of a field with a few complex entries on each site.
pub(super) struct MomentumSums<'a> {
    lattice: &'a Lattice,
    entries: usize,
    field: Buffer,
    /// Along z, y and x.
    axes: Vec<AxisSums>,
    /// For each momentum, its place among the last sums.
    places: Vec<u32>,
}

impl<'a> MomentumSums<'a> {
    /// The momenta must have been checked.
    pub(super) fn new(
        lattice: &'a Lattice,
        momenta: &SliceMomenta,
        entries: usize,
    ) -> Result<Self> {
        let numbers = |count: usize| {
            let bytes = count.saturating_mul(size_of::<Complex<f64>>());
            // SAFETY: each kernel writes all that the next one reads.
            lattice
                .ranks()
                .agree(unsafe { Buffer::unfilled(MemoryKind::Device, lattice.device(), bytes) })
        };
        let mut size = entries * lattice.local_sites(Sites::All);
        let field = numbers(size)?;
        let mut places = vec![0; momenta.momenta.len()];
        let mut axes = Vec::new();
        for axis in (0..3).rev() {
            let (mut known, mut parents, mut phases) = (HashMap::new(), Vec::new(), Vec::new());
            for (place, momentum) in places.iter_mut().zip(&momenta.momenta) {
                *place = *known.entry((*place, bits_of(momentum[axis]))).or_insert_with(|| {
                    phases.extend(momenta.phases(lattice, axis, momentum[axis]));
                    parents.push(*place);
                    parents.len() as u32 - 1
                });
            }
            size /= lattice.geometry().extents[axis] as usize;
            let (count, output) = (parents.len(), numbers(parents.len() * size)?);
            let (parents, phases) = (lattice.upload(&parents)?, lattice.upload(&phases)?);
            axes.push(AxisSums { axis, count, parents, phases, size, output });
        }
        Ok(Self { lattice, entries, field, axes, places })
    }

    /// `[momentum][entry][t]` of the field that `fill` writes, which must be all of `[entry][t][z][y][x]`.
    pub(super) unsafe fn sum(
        &mut self,
        fill: impl FnOnce(*mut Complex<f64>) -> Result<()>,
    ) -> Result<Vec<Vec<Vec<Complex<f64>>>>> {
        let lattice = self.lattice;
        let extents = lattice.geometry().extents;
        fill(self.field.start())?;
        let mut input = &self.field;
        for sums in &self.axes {
            let args = FourierArgs {
                input: input.start(),
                parents: sums.parents.start(),
                phases: sums.phases.start(),
                length: extents[sums.axis],
                columns: divisor(extents[..sums.axis].iter().product()),
                sums: sums.size as u32,
                output: sums.output.start(),
            };
            let call = Call::new(
                table::fourier_sum(),
                grid(args.sums, Sites::Even.batch(sums.count)),
                args,
            )?;
            // SAFETY: `new` sized every buffer for these sums, and the input has been written.
            unsafe { call.run(lattice.device()) }?;
            input = &sums.output;
        }
        let mut own =
            host_zeros::<Complex<f64>>(lattice, input.bytes() / size_of::<Complex<f64>>())?;
        lattice.ranks().agree(input.read(&mut own))?;
        let rows = lattice.join_slices(&own)?;
        let by_place: Vec<_> = rows.chunks(self.entries).collect();
        Ok(self.places.iter().map(|&place| by_place[place as usize].to_vec()).collect())
    }
}
