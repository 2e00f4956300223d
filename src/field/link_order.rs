//! What a caller's array of links shows: open boundaries, or an order other than the declared one.
//!
//! Single links look the same in every order, but only in the right one do they close their plaquettes.

use std::{array, collections::BTreeSet, fmt};

use num_complex::Complex;
use twisted_clover_kernels::layout::caller::LinkOrder;
use twisted_clover_site::{
    color::ColorMatrix,
    complex::VectorOps,
    link_order::{evident_plaquette, permutations, quadruples},
};

use crate::{
    base::{
        convention::{preset::Convention, site_order::SiteOrder},
        error::{Error, Result},
    },
    field::caller_matrices::CallerMatrices,
    lattice::handle::Lattice,
};

/// Unrelated links stay under this plaquette in every order.
const LEAST_PLAQUETTE: f64 = 0.2;

/// Fewer different links than this in a sample repeat a pattern, whose loops can close by that alone.
const LEAST_DIFFERENT_LINKS: usize = 64;

/// Coordinates, or the lengths of the axes, with the fastest axis first.
type Axes = [usize; 4];

/// Whether the time links of the lattice's last slice are zero, by three of each rank's.
pub(super) fn has_open_boundary(
    lattice: &Lattice,
    convention: &Convention,
    links: &mut CallerMatrices<'_>,
) -> Result<bool> {
    let lengths @ [x, y, z, t] = lattice.local_extents().to_array();
    let mut joins_the_ends = || {
        for site in [[0, 0, 0, t - 1], [x / 2, y / 2, z / 2, t - 1], [x - 1, y - 1, z - 1, t - 1]] {
            if links.get(declared_record(convention, lengths, site, 3))?.0 != [Complex::ZERO; 9] {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let own = if lattice.has_ends(3)[1] { joins_the_ends() } else { Ok(false) };
    Ok(!lattice.ranks().any(lattice.ranks().agree(own)?)?)
}

/// Fails if this rank's links have a clearly larger plaquette in some order than in the declared one,
/// in which that of the whole field is `plaquette`.
pub(super) fn check_order(
    lattice: &Lattice,
    convention: &Convention,
    links: &mut CallerMatrices<'_>,
    plaquette: f64,
) -> Result<()> {
    let extents = lattice.local_extents().to_array();
    let sample = Sample::new(links, extents, |site, direction| {
        declared_record(convention, extents, site, direction)
    })?;
    // Another order samples other links, which may lie in a smoother region.
    let declared = mean_plaquette(&sample.planes(false), [0, 1, 2, 3]).max(plaquette);
    // Ten times what chance gives. Links larger than those of SU(3) scale that up.
    let scale = sample.plaquette_scale();
    let margin = scale / (sample.0.len() as f64).sqrt();
    let mut to_beat =
        (declared + margin).max(evident_plaquette(declared)).max(scale * LEAST_PLAQUETTE);
    let mut best = None;
    for layout in Layout::all(extents) {
        let sample = Sample::new(links, layout.lengths, |site, slot| layout.record(site, slot))?;
        if sample.different_links() < LEAST_DIFFERENT_LINKS {
            continue;
        }
        for is_transposed in [false, true] {
            let planes = sample.planes(is_transposed);
            for directions in permutations() {
                let plaquette = mean_plaquette(&planes, directions);
                if plaquette > to_beat {
                    to_beat = plaquette;
                    best = Some(Order { layout, directions, is_transposed });
                }
            }
        }
    }
    best.map_or(Ok(()), |order| {
        Err(Error::LinksInAnotherOrder { declared, found: to_beat, order: order.to_string() })
    })
}

/// The place of a link in an array in this convention, as `CallerLinks` finds it in a kernel.
fn declared_record(convention: &Convention, extents: Axes, site: Axes, direction: usize) -> usize {
    let volume: usize = extents.iter().product();
    let reversed = |[x, y, z, t]: Axes| [z, y, x, t];
    let position = |site| match &convention.site_order {
        SiteOrder::Lexicographic => lexicographic(extents, site),
        SiteOrder::EvenOdd => even_first(extents, site),
        SiteOrder::ZFastest => lexicographic(reversed(extents), reversed(site)),
        SiteOrder::Table(table) => table[lexicographic(reversed(extents), reversed(site))] as usize,
    };
    let time_first = (direction + 1) % 4;
    match convention.link_order {
        LinkOrder::TimeFirst => 4 * position(site) + time_first,
        LinkOrder::DirectionMajor => volume * direction + position(site),
        LinkOrder::AroundOddSites => {
            let arrives = parity(site) == 0;
            let odd = position(if arrives { step(extents, site, direction) } else { site });
            let is_blocked =
                matches!(convention.site_order, SiteOrder::EvenOdd | SiteOrder::Table(_));
            8 * if is_blocked { odd - volume / 2 } else { odd / 2 }
                + 2 * time_first
                + usize::from(arrives)
        }
        _ => 4 * position(site) + direction,
    }
}

/// Where an array keeps the four links of each site.
#[derive(Clone, Copy)]
struct Layout {
    lengths: Axes,
    is_even_first: bool,
    is_direction_major: bool,
}

impl Layout {
    /// Axes of equal length need no exchanging, since exchanging their directions does the same.
    fn all(extents: Axes) -> impl Iterator<Item = Self> {
        let shapes: BTreeSet<Axes> =
            permutations().map(|axes| axes.map(|it| extents[it])).collect();
        shapes.into_iter().flat_map(|lengths| {
            [(false, false), (false, true), (true, false), (true, true)].map(
                |(is_even_first, is_direction_major)| Self {
                    lengths,
                    is_even_first,
                    is_direction_major,
                },
            )
        })
    }

    fn record(self, site: Axes, slot: usize) -> usize {
        let numbering = if self.is_even_first { even_first } else { lexicographic };
        let (position, volume) =
            (numbering(self.lengths, site), self.lengths.iter().product::<usize>());
        if self.is_direction_major { volume * slot + position } else { 4 * position + slot }
    }
}

/// A way to read an array as links.
struct Order {
    layout: Layout,
    /// Which of a site's four links lies along each axis.
    directions: [usize; 4],
    is_transposed: bool,
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Layout { lengths: [x, y, z, t], is_even_first, is_direction_major } = self.layout;
        let sites = match is_even_first {
            true => format!("parity, {t}, {z}, {y}, {}", x / 2),
            false => format!("{t}, {z}, {y}, {x}"),
        };
        let links = match is_direction_major {
            true => format!("direction, {sites}"),
            false => format!("{sites}, direction"),
        };
        let entries = if self.is_transposed { "column, row" } else { "row, column" };
        let [a, b, c, d] = self.directions;
        write!(f, "({links}, {entries}), with the directions {d}, {c}, {b}, {a} along those axes")
    }
}

/// The mean `Re tr / 3` of the loops along the axes `[m][n]`, with the links `[a][b]` along them.
type Planes = [[[[f64; 4]; 4]; 4]; 4];

/// For up to 4⁴ sites at the origin, the four links one step along each axis, and last their own.
struct Sample(Vec<[[ColorMatrix<f64>; 4]; 5]>);

impl Sample {
    fn new(
        links: &mut CallerMatrices<'_>,
        lengths: Axes,
        record: impl Fn(Axes, usize) -> usize,
    ) -> Result<Self> {
        let corner = quadruples().filter(|site| (0..4).all(|axis| site[axis] < lengths[axis]));
        let mut sample = Vec::new();
        for site in corner {
            let mut around = [[ColorMatrix([Complex::ZERO; 9]); 4]; 5];
            for (axis, matrices) in around.iter_mut().enumerate() {
                let owner = if axis < 4 { step(lengths, site, axis) } else { site };
                for (slot, matrix) in matrices.iter_mut().enumerate() {
                    *matrix = links.get(record(owner, slot))?;
                }
            }
            sample.push(around);
        }
        Ok(Self(sample))
    }

    fn links(&self) -> impl Iterator<Item = &ColorMatrix<f64>> {
        self.0.iter().flatten().flatten()
    }

    fn different_links(&self) -> usize {
        let bits: BTreeSet<[u64; 18]> = self.links().map(|link| bytemuck::cast(link.0)).collect();
        bits.len()
    }

    /// The fourth power of the largest link's size, if that is over the 1 of SU(3).
    fn plaquette_scale(&self) -> f64 {
        self.links().map(|link| link.0.inner(&link.0).re / 3.0).fold(1.0, f64::max).powi(2)
    }

    fn planes(&self, is_transposed: bool) -> Planes {
        let mut planes = Planes::default();
        for [ahead @ .., own] in &self.0 {
            // Link a from here along the axis m, and then link b.
            let paths: [[[_; 4]; 4]; 4] = array::from_fn(|m| {
                own.each_ref().map(|a| {
                    ahead[m]
                        .each_ref()
                        .map(|b| if is_transposed { b.product(a) } else { a.product(b) })
                })
            });
            for [m, n, a, b] in quadruples().filter(|[m, n, a, b]| m < n && a != b) {
                let trace = paths[m][a][b].0.inner(&paths[n][b][a].0).re;
                planes[m][n][a][b] += trace / (3 * self.0.len()) as f64;
            }
        }
        planes
    }
}

fn mean_plaquette(planes: &Planes, directions: [usize; 4]) -> f64 {
    let pairs = (0..4).flat_map(|n| (0..n).map(move |m| (m, n)));
    pairs.map(|(m, n)| planes[m][n][directions[m]][directions[n]]).sum::<f64>() / 6.0
}

fn step(lengths: Axes, mut site: Axes, axis: usize) -> Axes {
    site[axis] = (site[axis] + 1) % lengths[axis];
    site
}

fn parity(site: Axes) -> usize {
    site.iter().sum::<usize>() % 2
}

fn lexicographic([lx, ly, lz, _]: Axes, [x, y, z, t]: Axes) -> usize {
    x + lx * (y + ly * (z + lz * t))
}

fn even_first(lengths: Axes, site: Axes) -> usize {
    (parity(site) * lengths.iter().product::<usize>() + lexicographic(lengths, site)) / 2
}
