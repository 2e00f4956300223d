//! The sites of a periodic four-dimensional lattice.

/// The lattice's size along x, y, z and t.
pub type Extents = [usize; 4];

/// The coordinates x, y, z and t of a site.
pub type Site = [usize; 4];

/// The two colours of the chequerboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parity {
    /// The sites where x + y + z + t is even.
    Even,
    /// The sites where it is odd.
    Odd,
}

impl Parity {
    /// The parity of `site`.
    pub fn of(site: Site) -> Self {
        if site.iter().sum::<usize>().is_multiple_of(2) { Self::Even } else { Self::Odd }
    }

    /// The sites of this parity, in the order of [`sites`].
    pub fn sites(self, extents: Extents) -> impl Iterator<Item = Site> {
        sites(extents).filter(move |&site| Self::of(site) == self)
    }
}

/// The number of sites.
pub fn volume(extents: Extents) -> usize {
    extents.iter().product()
}

/// The place of a site in a field.
pub fn site_index([nx, ny, nz, _]: Extents, [x, y, z, t]: Site) -> usize {
    x + nx * (y + ny * (z + nz * t))
}

/// The site at a place in a field.
pub fn site_at([nx, ny, nz, _]: Extents, index: usize) -> Site {
    [index % nx, index / nx % ny, index / (nx * ny) % nz, index / (nx * ny * nz)]
}

/// All sites, in the order that fields store them.
pub fn sites(extents: Extents) -> impl Iterator<Item = Site> {
    (0..volume(extents)).map(move |index| site_at(extents, index))
}

/// The site `distance` steps along `direction`, around the lattice if need be.
pub fn step(extents: Extents, mut site: Site, direction: usize, distance: isize) -> Site {
    let moved = site[direction] as isize + distance;
    site[direction] = moved.rem_euclid(extents[direction] as isize) as usize;
    site
}
