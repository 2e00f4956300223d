//! How a kernel addresses the arrays that are not in tiles: a caller's, and those of random numbers.

use twisted_clover_kernels::{
    layout::caller::{CallerSpinors, SiteRecords, Window},
    md::gaussian::GaussianArray,
};

use crate::{
    base::{convention::site_order::SiteOrder, error::Result, sites::Sites},
    lattice::handle::Lattice,
};

impl Lattice {
    /// A window of records in this site order.
    pub(crate) fn site_records(
        &self,
        window: Window,
        order: &SiteOrder,
        sites: Sites,
    ) -> SiteRecords {
        SiteRecords { window, order: self.site_order(order), all_sites: sites == Sites::All }
    }

    /// A window of spinors in this site order, and this lattice's basis.
    pub(crate) fn caller_spinors(
        &self,
        window: Window,
        order: &SiteOrder,
        sites: Sites,
    ) -> CallerSpinors {
        CallerSpinors {
            records: self.site_records(window, order, sites),
            basis: self.convention().basis,
        }
    }

    pub(crate) fn gaussian_array(&self, seed: u64, draw: u32) -> Result<GaussianArray> {
        self.ranks().compare("the seed and draw of a Gaussian field", (seed, draw))?;
        Ok(GaussianArray { lattice: *self.placement(), seed, draw })
    }
}
