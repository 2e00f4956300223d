//! One lattice twice: split over the ranks, and whole on each of them to compare with.

use std::{array, fmt::Debug};

use twisted_clover::{
    Complex, Convention, Device, Dirac, Extents, GaugeField, Lattice, LinkPrecision, Parameters,
    Result, Sites, SpinorField,
    mpi::{RankGrid, Transport},
};
use twisted_clover_oracle::{relative_error, site_index, sites};
use twisted_clover_testkit::{device::device, fields::rough};

use crate::launch::world;

pub(crate) const PARAMETERS: Parameters = Parameters { kappa: 0.131, mu: 0.17, csw: 1.69 };

pub(crate) fn grid(ranks: [usize; 4]) -> RankGrid {
    RankGrid::new(ranks.into())
}

/// A transport that need not pass through the host. `Device` would need a CUDA-aware MPI on a GPU.
pub(crate) fn direct_transport() -> Transport {
    if device().is_gpu() { Transport::Auto } else { Transport::Device }
}

pub(crate) fn split(device: &Device, extents: [usize; 4], grid: RankGrid) -> Result<Lattice> {
    Lattice::split(device, extents.into(), Convention::default(), world(), &grid)
}

/// A lattice that is split in time over all ranks, with `2⁴` sites on each.
pub(crate) fn slabs() -> Lattice {
    let ranks = world().size();
    split(&device(), [2, 2, 2, 2 * ranks], grid([1, 1, 1, ranks])).unwrap()
}

/// Links that keep their 18 reals in every precision.
pub(crate) fn gauge_outside_su3(lattice: &Lattice) -> GaugeField<f64> {
    let mut links = rough::<f64>(lattice).to_vec().unwrap();
    links.iter_mut().for_each(|value| *value *= 0.99);
    GaugeField::import(lattice, &links).unwrap()
}

pub(crate) fn dirac<P: LinkPrecision>(lattice: &Lattice) -> Dirac<P> {
    Dirac::new(&rough(lattice), PARAMETERS).unwrap()
}

#[track_caller]
pub(crate) fn assert_same_on_all_ranks(values: &[f64]) {
    let bits: &[u64] = bytemuck::cast_slice(values);
    assert!(
        world().try_gather(bits).unwrap().chunks(bits.len()).all(|other| other == bits),
        "{values:?}"
    );
}

pub(crate) struct Pair {
    pub(crate) part: Lattice,
    pub(crate) whole: Lattice,
}

impl Pair {
    /// With `local` sites on each rank.
    pub(crate) fn new(local: [usize; 4], grid: RankGrid, convention: Convention) -> Self {
        let extents: Extents = array::from_fn(|d| local[d] * grid.ranks.to_array()[d]).into();
        let part = Lattice::split(&device(), extents, convention.clone(), world(), &grid).unwrap();
        assert_eq!((part.extents(), part.local_extents()), (extents, local.into()));
        Self { part, whole: Lattice::with_convention(&device(), extents, convention).unwrap() }
    }

    /// `make` on the part, and on the whole.
    pub(crate) fn each<T>(&self, make: impl Fn(&Lattice) -> T) -> [T; 2] {
        [&self.part, &self.whole].map(make)
    }

    /// This rank's share of a lexicographic array with `per_site` values on each of `covered`.
    pub(crate) fn cut<T: Copy>(&self, values: &[T], covered: Sites, per_site: usize) -> Vec<T> {
        let (extents, origin) = (self.whole.extents().to_array(), self.part.origin());
        let step = if covered == Sites::All { 1 } else { 2 };
        let of_source = |source| {
            sites(self.part.local_extents().to_array()).step_by(step).flat_map(move |site| {
                let index = site_index(extents, array::from_fn(|d| origin[d] + site[d])) / step;
                <[T]>::iter(source).skip(per_site * index).take(per_site).copied()
            })
        };
        values.chunks(per_site * self.whole.local_sites(covered)).flat_map(of_source).collect()
    }

    #[track_caller]
    pub(crate) fn assert_fields_match<P: LinkPrecision>(
        &self,
        [part, whole]: &[SpinorField<P>; 2],
        tolerance: f64,
        what: impl Debug,
    ) {
        let expected = self.cut(&whole.to_vec().unwrap(), whole.shape().sites, 12);
        self.assert_close(&part.to_vec().unwrap(), &expected, tolerance, (P::NAME, what));
    }

    /// Fails unless the ranks have the same bits, which match those of the whole lattice.
    #[track_caller]
    pub(crate) fn assert_sums_match(&self, [part, whole]: [f64; 2], tolerance: f64, what: &str) {
        assert_same_on_all_ranks(&[part]);
        self.assert_close(&[part.into()], &[whole.into()], tolerance, what);
    }

    #[track_caller]
    pub(crate) fn assert_close(
        &self,
        found: &[Complex<f64>],
        expected: &[Complex<f64>],
        tolerance: f64,
        what: impl Debug,
    ) {
        let (error, part) = (relative_error(found, expected), &self.part);
        let (local, origin) = (part.local_extents(), part.origin());
        assert!(
            error <= tolerance,
            "{what:?} is off by {error:e}: {local} at {origin:?} of {part:?}"
        );
    }
}
