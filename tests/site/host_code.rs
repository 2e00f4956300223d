//! The arrays and the operator of each lattice code, built from the tables of `docs/conventions.md`
//! with none of the library's index code. The lattice and links are those of the reference numbers.

use twisted_clover::{Boundary, Convention, Lattice, Sites};
use twisted_clover_oracle::{
    self as dense, Block, Complex64, Links, Site, SiteMatrix,
    reference::{self, EXTENTS, PARAMETERS},
};
use twisted_clover_testkit::device::device;

use crate::support::covers;

const VOLUME: usize = EXTENTS[0] * EXTENTS[1] * EXTENTS[2] * EXTENTS[3];
const TIME_FIRST: [usize; 4] = [3, 0, 1, 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Code {
    Quda,
    Chroma,
    Tmlqcd,
    Grid,
    OpenQcd,
}

fn z_fastest([x, y, z, t]: Site) -> usize {
    z + EXTENTS[2] * (y + EXTENTS[1] * (x + EXTENTS[0] * t))
}

fn parity(site: Site) -> usize {
    site.iter().sum::<usize>() % 2
}

/// An `ipt` that shuffles each parity in its own way.
pub(crate) fn openqcd_table() -> Vec<u32> {
    let mut table = vec![0; VOLUME];
    for site in dense::sites(EXTENTS) {
        table[z_fastest(site)] = Code::OpenQcd.position(site) as u32;
    }
    table
}

impl Code {
    pub(crate) fn convention(self) -> Convention {
        match self {
            Self::Quda => Convention::quda(),
            Self::Chroma => Convention::chroma(),
            Self::Tmlqcd => Convention::tmlqcd(),
            Self::Grid => Convention::grid(),
            Self::OpenQcd => Convention::openqcd(openqcd_table()),
        }
    }

    pub(crate) fn lattice(self) -> Lattice {
        Lattice::with_convention(&device(), EXTENTS.into(), self.convention()).unwrap()
    }

    /// The code's default boundary, written out here and not read from the preset.
    pub(crate) fn boundary(self) -> Boundary {
        let time = [0.0, 0.0, 0.0, 1.0];
        if self == Self::Tmlqcd { Boundary::theta(time) } else { Boundary::on_last_slice(time) }
    }

    /// What the code is given for this bare mu.
    pub(crate) fn mu(self, bare: f64) -> f64 {
        if self == Self::Tmlqcd { 2.0 * PARAMETERS.kappa * bare } else { bare }
    }

    /// The code's operator over the one in kappa normalisation.
    pub(crate) fn factor(self) -> f64 {
        if matches!(self, Self::Quda | Self::Tmlqcd) { 1.0 } else { 0.5 / PARAMETERS.kappa }
    }

    /// The operator in the code's basis, in kappa normalisation.
    pub(crate) fn operator(self, mu: f64, boundary: Boundary) -> dense::Operator {
        let chiral = matches!(self, Self::Tmlqcd | Self::OpenQcd);
        let basis = if chiral { dense::Basis::Tmlqcd } else { dense::Basis::DeGrandRossi };
        let parameters =
            dense::Parameters { mu, basis, boundary: dense::Boundary::Periodic, ..PARAMETERS };
        // The phases cancel in every plaquette, but only to rounding, so C is made without them.
        let clover = dense::Operator::new(phased_links(Boundary::PERIODIC), parameters);
        dense::Operator::new(phased_links(boundary), parameters)
            .with_site_operator(clover.site().clone())
    }

    fn position(self, site: Site) -> usize {
        let j = dense::site_index(EXTENTS, site);
        let k = z_fastest(site);
        let half = VOLUME / 2;
        match self {
            Self::Quda | Self::Chroma => parity(site) * half + j / 2,
            Self::Tmlqcd => k,
            Self::Grid => j,
            Self::OpenQcd => parity(site) * half + ([7, 11][parity(site)] * (k / 2) + 5) % half,
        }
    }

    fn order(self, sites: Sites) -> Vec<Site> {
        let mut order: Vec<_> = dense::sites(EXTENTS).filter(|&x| covers(sites, x)).collect();
        order.sort_by_key(|&site| self.position(site));
        order
    }

    /// The code's array for these sites of a field in the oracle's order.
    pub(crate) fn spinors(self, field: &[Complex64], sites: Sites) -> Vec<Complex64> {
        self.order(sites).into_iter().flat_map(dense::spinor_stored(EXTENTS, field)).collect()
    }

    /// The code's array of all sites, in the oracle's order.
    pub(crate) fn unordered(self, array: &[Complex64]) -> Vec<Complex64> {
        dense::spinor_field(EXTENTS, |site| array.as_chunks().0[self.position(site)])
    }

    pub(crate) fn links(self, boundary: Boundary) -> Vec<Complex64> {
        let carries_phases = !matches!(self, Self::Tmlqcd | Self::Grid);
        let links = phased_links(if carries_phases { boundary } else { Boundary::PERIODIC });
        let sites = self.order(Sites::All).into_iter();
        let order: Vec<(Site, usize)> = match self {
            Self::Quda | Self::Chroma => {
                (0..4).flat_map(|m| sites.clone().map(move |site| (site, m))).collect()
            }
            Self::Tmlqcd => sites.flat_map(|site| TIME_FIRST.map(|m| (site, m))).collect(),
            Self::Grid => sites.flat_map(|site| [0, 1, 2, 3].map(|m| (site, m))).collect(),
            Self::OpenQcd => {
                let pair = |site, m| [(site, m), (dense::step(EXTENTS, site, m, -1), m)];
                let odd = sites.skip(VOLUME / 2);
                odd.flat_map(|site| TIME_FIRST.map(|m| pair(site, m))).flatten().collect()
            }
        };
        order.into_iter().flat_map(|(site, m)| links.at(site, m).0).flatten().collect()
    }

    /// The code's arrays for a field of matrices: two for Grid, and otherwise one.
    pub(crate) fn clover(self, matrix: impl Fn(Site) -> SiteMatrix) -> Vec<Vec<f64>> {
        let mut arrays = vec![Vec::new(); if self == Self::Grid { 2 } else { 1 }];
        for site in self.order(Sites::All) {
            for (array, record) in arrays.iter_mut().zip(self.pack(matrix(site).blocks())) {
                array.extend(record);
            }
        }
        arrays
    }

    fn pack(self, blocks: [Block; 2]) -> Vec<Vec<f64>> {
        let diagonal = |block: &Block| (0..6).map(|i| block.0[i][i].re).collect::<Vec<_>>();
        let by_rows = |block: &Block, keep: &dyn Fn(usize, usize) -> bool| -> Vec<f64> {
            let entries = block.entries().iter().enumerate().filter(|(k, _)| keep(k / 6, k % 6));
            entries.flat_map(|(_, entry)| [entry.re, entry.im]).collect()
        };
        let both = |part: &dyn Fn(&Block) -> Vec<f64>| blocks.each_ref().map(part).concat();
        let upper = |block: &Block| by_rows(block, &|row, column| row < column);
        match self {
            Self::Quda => vec![both(&|block| dense::pack_block(block).to_vec())],
            Self::Chroma => {
                vec![[both(&diagonal), both(&|b| by_rows(b, &|row, column| row > column))].concat()]
            }
            Self::Grid => vec![both(&|b| by_rows(b, &|row, column| row == column)), both(&upper)],
            Self::OpenQcd => vec![both(&|block| [diagonal(block), upper(block)].concat())],
            Self::Tmlqcd => {
                let corner = |at| both(&|b| by_rows(b, &|row, column| (row / 3, column / 3) == at));
                vec![[(0, 0), (0, 1), (1, 1)].map(corner).concat()]
            }
        }
    }
}

fn phased_links(boundary: Boundary) -> Links {
    let links = Links::stored(EXTENTS, reference::links());
    Links::from_fn(EXTENTS, move |site, m| {
        let edge = if site[m] + 1 == EXTENTS[m] { boundary.last_slice[m] } else { 0.0 };
        let half_turns = edge + boundary.theta[m] / EXTENTS[m] as f64;
        links.at(site, m) * Complex64::cis(std::f64::consts::PI * half_turns)
    })
}
