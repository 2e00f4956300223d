//! A caller's spinors, and the fields on the device that calls borrow for them.

use std::{ffi::c_void, ops::Range};

use twisted_clover::{Complex, Gamma, Lattice, Parity, Shape, Sites, SpinorField};

use crate::{
    constants::{
        QudaDiracFieldOrder::*, QudaFieldLocation::*, QudaGammaBasis::*, QudaPrecision::*,
    },
    couplings::Matrix,
    failure::Outcome,
    host,
    member::{meaning, require_choice},
    parameters::QudaInvertParam,
};

pub(crate) type Spinors = SpinorField<f64>;

/// The fields that no call is using. A later call of the same kind finds all that it needs.
#[derive(Default)]
pub(crate) struct SpareFields(Vec<Spinors>);

impl SpareFields {
    /// A field with any values.
    pub(crate) fn take(&mut self, lattice: &Lattice, shape: Shape) -> Outcome<Spinors> {
        Ok(match self.0.iter().position(|field| field.shape() == shape) {
            Some(place) => self.0.remove(place),
            None => SpinorField::zeros(lattice, shape)?,
        })
    }

    pub(crate) fn keep(&mut self, fields: impl IntoIterator<Item = Spinors>) {
        self.0.extend(fields);
    }
}

/// How a host array holds one source: as `[parity][flavour][site][spin][colour]`.
#[derive(Clone, Copy)]
pub(crate) struct HostLayout {
    sites: Sites,
    flavours: usize,
    /// QUDA's chiral basis is DeGrand-Rossi's after γy.
    is_chiral: bool,
}

impl HostLayout {
    pub(crate) fn new(param: &QudaInvertParam, matrix: Matrix) -> Outcome<Self> {
        require_choice("cpu_prec", param.cpu_prec, QUDA_DOUBLE_PRECISION)?;
        require_choice("dirac_order", param.dirac_order, QUDA_DIRAC_ORDER)?;
        require_choice("input_location", param.input_location, QUDA_CPU_FIELD_LOCATION)?;
        require_choice("output_location", param.output_location, QUDA_CPU_FIELD_LOCATION)?;
        let bases = [(QUDA_DEGRAND_ROSSI_GAMMA_BASIS, false), (QUDA_CHIRAL_GAMMA_BASIS, true)];
        let is_chiral = meaning("gamma_basis", param.gamma_basis, &bases)?;
        Ok(Self { sites: matrix.sites, flavours: matrix.couplings.flavours(), is_chiral })
    }

    /// The shape of a field for this many arrays.
    pub(crate) fn shape(self, arrays: usize) -> Shape {
        self.sites.batch(arrays * self.flavours)
    }

    fn parities(self) -> impl Iterator<Item = Parity> {
        let is_held =
            move |&parity: &Parity| self.sites == Sites::All || self.sites == parity.into();
        [Parity::Even, Parity::Odd].into_iter().filter(is_held)
    }

    /// The members of a field that hold the array at this place.
    fn members(self, place: usize) -> Range<usize> {
        place * self.flavours..(place + 1) * self.flavours
    }

    /// The values of an array, and of each parity in it.
    fn lengths(self, lattice: &Lattice) -> [usize; 2] {
        [self.sites, Sites::Even].map(|sites| 12 * self.flavours * lattice.local_sites(sites))
    }

    /// Each of `arrays` must be null, or have this layout.
    pub(crate) unsafe fn import(self, arrays: &[*mut c_void], field: &mut Spinors) -> Outcome {
        let [whole, half] = self.lengths(field.lattice());
        for (place, array) in arrays.iter().enumerate() {
            // SAFETY: the caller's promise.
            let values = unsafe { host::values("a source", array.cast::<Complex<f64>>(), whole) }?;
            for (parity, part) in self.parities().zip(values.chunks(half)) {
                field.overwrite_parity(parity, self.members(place), part)?;
            }
        }
        self.change_basis(field)
    }

    /// As [`Self::import`]. It leaves the field in the caller's basis.
    pub(crate) unsafe fn export(self, field: &mut Spinors, arrays: &[*mut c_void]) -> Outcome {
        self.change_basis(field)?;
        let [whole, half] = self.lengths(field.lattice());
        for (place, array) in arrays.iter().enumerate() {
            // SAFETY: the caller's promise.
            let values =
                unsafe { host::values_mut("a result", array.cast::<Complex<f64>>(), whole) }?;
            for (parity, part) in self.parities().zip(values.chunks_mut(half)) {
                field.export_parity(parity, self.members(place), part)?;
            }
        }
        Ok(())
    }

    fn change_basis(self, field: &mut Spinors) -> Outcome {
        if self.is_chiral {
            field.apply_gamma(Gamma::Y)?;
        }
        Ok(())
    }
}
