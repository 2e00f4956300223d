//! The plaquette and link trace of a gauge field, one time slice at a time.

use num_complex::Complex;
use rayon::prelude::*;
use twisted_clover_site::Extents;
use twisted_clover_threads::with_threads;

use crate::error::Outcome;
use crate::field::Part;
use crate::input::Input;
use crate::link::{self, Site, sites};
use crate::number::Real;
use crate::payload::Payload;
use crate::progress::Meter;
use crate::sub_lattice::SubLattice;

/// The links whose traces are added first, which keeps the rounding error of the whole sum small.
const BLOCK_LINKS: usize = 4096;

/// What the header of a gauge file states of its links.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkMeans {
    /// The mean of Re tr / 3 over all plaquettes.
    pub plaquette: f64,
    /// The mean of Re tr / 3 over all links.
    pub link_trace: f64,
}

/// The mean of Re tr / 3 over `links`, which may be those of a sub-lattice.
pub fn link_trace<R: Real>(links: &[Complex<R>]) -> f64 {
    let links = sites(links).as_flattened();
    let blocks = links.chunks(BLOCK_LINKS).map(|block| block.iter().map(link::trace).sum::<f64>());
    blocks.sum::<f64>() / links.len() as f64
}

/// Adds the sums of some sites, which `per_site` then turns into means.
fn total(shares: impl IntoIterator<Item = LinkMeans>) -> LinkMeans {
    shares.into_iter().fold(LinkMeans::default(), |sum, share| LinkMeans {
        plaquette: sum.plaquette + share.plaquette,
        link_trace: sum.link_trace + share.link_trace,
    })
}

impl LinkMeans {
    /// Measures a whole field in memory.
    pub(crate) fn of<R: Real>(extents: Extents, links: &[Complex<R>]) -> Self {
        let slices = sites(links).chunks(extents.x * extents.y * extents.z);
        let later = slices.clone().cycle().skip(1);
        let sums = slices.zip(later).map(|(slice, next)| Self::slice_sum(extents, slice, next));
        total(sums).per_site(extents)
    }

    /// Measures a field in a file with three time slices in memory, each as `visit` leaves it.
    pub(crate) fn of_file(
        input: &Input,
        payload: &Payload,
        meter: &Meter,
        mut visit: impl FnMut(SubLattice, &mut Part<f64>),
    ) -> Outcome<Self> {
        let extents = payload.extents;
        let mut read = |t| -> Outcome<_> {
            let place = SubLattice::new([0, 0, 0, t], Extents { t: 1, ..extents });
            let mut slice = payload.read_metered(input, place, meter)?;
            visit(place, &mut slice);
            Ok(slice.values)
        };
        let first = read(0)?;
        let mut current = None;
        let sums = (1..=extents.t).map(|t| {
            let next = (t < extents.t).then(|| read(t)).transpose()?;
            let [slice, later] = [&current, &next].map(|it| sites(it.as_ref().unwrap_or(&first)));
            let sum = Self::slice_sum(extents, slice, later);
            current = next;
            Ok(sum)
        });
        Ok(total(sums.collect::<Outcome<Vec<_>>>()?).per_site(extents))
    }

    /// Sums by rows, planes and slices in a fixed order, which keeps the rounding error small and
    /// the same for any number of threads.
    fn slice_sum<R: Real>(extents: Extents, slice: &[Site<R>], next: &[Site<R>]) -> Self {
        let Extents { x: lx, y: ly, z: lz, .. } = extents;
        let index = |x: usize, y: usize, z: usize| x % lx + lx * (y % ly + ly * (z % lz));
        let site_sum = |x, y, z| {
            let here = &slice[index(x, y, z)];
            let ahead = [
                &slice[index(x + 1, y, z)],
                &slice[index(x, y + 1, z)],
                &slice[index(x, y, z + 1)],
                &next[index(x, y, z)],
            ];
            let link_trace = here.iter().map(link::trace).sum::<f64>() / 4.0;
            Self { plaquette: link::plaquette(here, ahead), link_trace }
        };
        let plane_sum = |z| total((0..ly).map(|y| total((0..lx).map(|x| site_sum(x, y, z)))));
        let planes: Vec<Self> = with_threads(|| (0..lz).into_par_iter().map(plane_sum).collect());
        total(planes)
    }

    fn per_site(self, extents: Extents) -> Self {
        let volume = SubLattice::from(extents).volume() as f64;
        Self { plaquette: self.plaquette / volume, link_trace: self.link_trace / volume }
    }
}

/// The mean of the plaquettes that start in a box and do not leave it in any direction.
pub(crate) fn interior_plaquette<R: Real>(extents: Extents, links: &[Complex<R>]) -> f64 {
    plaquette_from(extents.to_array().map(|length| length - 1).into(), extents, links)
}

/// The mean of the plaquettes that start in the corner `starts` of a periodic box.
pub(crate) fn plaquette_from<R: Real>(
    starts: Extents,
    extents: Extents,
    links: &[Complex<R>],
) -> f64 {
    let (starts, sites) = (SubLattice::from(starts), sites(links));
    let Extents { x: lx, y: ly, z: lz, t: lt } = extents;
    let at = |x: usize, y: usize, z: usize, t: usize| {
        &sites[x % lx + lx * (y % ly + ly * (z % lz + lz * (t % lt)))]
    };
    let plaquette_at = |site| {
        let [x, y, z, t] = starts.coordinates(site);
        let ahead =
            [at(x + 1, y, z, t), at(x, y + 1, z, t), at(x, y, z + 1, t), at(x, y, z, t + 1)];
        link::plaquette(at(x, y, z, t), ahead)
    };
    (0..starts.volume()).map(plaquette_at).sum::<f64>() / starts.volume() as f64
}

/// The interior plaquette of a box's first time slices, if they have enough sites to give it to
/// about 0.03.
pub(crate) fn sampled_plaquette<R: Real>(extents: Extents, links: &[Complex<R>]) -> Option<f64> {
    let sample = Extents { t: extents.t.min(3), ..extents };
    let interior_sites: usize = sample.to_array().iter().map(|length| length - 1).product();
    (interior_sites >= 12).then(|| interior_plaquette(sample, links))
}
