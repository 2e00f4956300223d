//! The cases that do nothing but divide.

use twisted_clover::probe::{SITES_PER_THREAD, coordinate_sum};
use twisted_clover::{Extents, Lattice, Result, Sites};

use crate::{sample::HostBuffer, workload::Workload};

pub(crate) struct Coordinates {
    lattice: Lattice,
    by_magic: bool,
    sum: f64,
}

impl Coordinates {
    pub(crate) fn new(lattice: &Lattice, by_magic: bool) -> Self {
        Self { lattice: lattice.clone(), by_magic, sum: 0.0 }
    }

    fn threads(&self) -> usize {
        self.lattice.local_sites(Sites::Even)
    }
}

impl Workload for Coordinates {
    fn call(&mut self) -> Result<()> {
        self.sum = coordinate_sum(&self.lattice, self.by_magic)?;
        Ok(())
    }

    /// Nothing moves, so each index counts as a byte: the rate is in 10^9 indices a second.
    fn bytes(&self) -> usize {
        self.threads() * SITES_PER_THREAD as usize
    }

    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        let Extents { x, y, z, .. } = self.lattice.extents();
        let threads = self.threads();
        let each = SITES_PER_THREAD as usize;
        let row = x / 2;
        let term = |index: usize| {
            let visitors = (index + 1).min(threads) - (index + 1).saturating_sub(each);
            let (line, plane) = (index / row, index / row / y);
            visitors * (index % row + line % y + plane % z + plane / z)
        };
        let expected = (0..threads + each - 1).map(term).sum::<usize>() as f64;
        Ok((self.sum - expected).abs() / expected)
    }
}
