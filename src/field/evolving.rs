//! Links that change in place.

use std::ops::Range;

use twisted_clover_kernels::{
    geometry::Placement,
    layout::links::Links,
    md,
    variant::{LinkForm, Storage},
};

#[cfg(feature = "mpi")]
use crate::field::frame::FrameExchange;
use crate::{
    base::{
        error::{Error, Result},
        geometry::geometry_of,
    },
    field::{gauge::GaugeField, links::LinkField},
    lattice::handle::Lattice,
};

/// SU(3) links in two rows of `f64`, whose frame is brought up to date after each change.
pub(crate) struct EvolvingLinks {
    field: LinkField,
    #[cfg(feature = "mpi")]
    exchange: FrameExchange,
}

impl EvolvingLinks {
    /// A copy of `gauge`, for kernels that reach `depth` sites from their own: 1 or 2, as a rank
    /// may be only two sites thick.
    pub(crate) fn new(gauge: &GaugeField<f64>, depth: u32) -> Result<Self> {
        let start = &*gauge.links;
        let lattice = start.lattice();
        let frame = deepened(&start.links().frame, depth)?;
        let kernel = md::table::copy_special_unitary(start.form());
        // SAFETY: both fields cover the grid, and the kernel fills the new one.
        let (field, copied) = unsafe {
            let mut field = LinkField::in_frame(lattice, Storage::F64, LinkForm::TwoRows, frame)?;
            let copied = start.transfer(kernel).checked(start.links(), field.links_mut());
            (field, copied)
        };
        copied.map_err(|error| match error {
            Error::NotFinite { site } => Error::NotSpecialUnitary { site },
            other => other,
        })?;
        let mut links = Self {
            field,
            #[cfg(feature = "mpi")]
            exchange: FrameExchange::new(lattice, &frame)?,
        };
        links.change(0..4, |_| Ok(()))?;
        Ok(links)
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        self.field.lattice()
    }

    /// Lets `work` queue kernels that write this rank's links in these directions, and then fetches
    /// the neighbours'.
    pub(crate) fn change(
        &mut self,
        #[cfg_attr(not(feature = "mpi"), expect(unused_variables))] directions: Range<usize>,
        work: impl FnOnce(Links) -> Result<()>,
    ) -> Result<()> {
        work(self.field.links_mut())?;
        #[cfg(feature = "mpi")]
        {
            let mut changed = self.field.view_mut().into_sources(directions)?;
            // SAFETY: the exchange was made for this field's frame.
            unsafe { self.exchange.fill(&mut changed, LinkForm::TwoRows) }?;
        }
        Ok(())
    }

    pub(crate) fn plaquette(&self) -> Result<f64> {
        self.field.plaquette()
    }

    /// A copy of the links as they are now.
    pub(crate) fn to_gauge(&self) -> Result<GaugeField<f64>> {
        self.field.convert(Storage::F64).map(GaugeField::new)
    }
}

/// A frame with `depth` layers wherever `frame` has one.
fn deepened(frame: &Placement, depth: u32) -> Result<Placement> {
    let origin = frame.origin.map(|layers| layers * depth);
    let extents = [0, 1, 2, 3].map(|axis| (frame.inner.extents[axis] + 2 * origin[axis]) as usize);
    Ok(Placement { inner: frame.inner, outer: geometry_of(extents.into())?, origin })
}
