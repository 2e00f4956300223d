//! Links from and to a caller's arrays.

use std::array;

use num_complex::Complex;
use twisted_clover_kernels::{
    layout::{
        caller::{CallerLinks, LinkOrder, Window},
        links::Links,
        tiles::TILE,
    },
    transfer,
    variant::{LinkForm, Storage},
    wilson,
};
use twisted_clover_site::{color::ColorMatrix, link_order::DOUBTFUL_PLAQUETTE};

use crate::{
    base::{
        convention::{boundary::Boundary, preset::Convention},
        error::{Error, Result},
        geometry::grid,
        sites::Sites,
    },
    device::{
        array::{RawArray, sealed::Array},
        launch::Call,
    },
    field::{
        caller_matrices::CallerMatrices,
        link_order::{check_order, has_open_boundary},
        links::{DIRECTIONS, LinkField},
        transfer::{Records, Transfer, TransferKernel},
    },
    lattice::handle::Lattice,
};

/// Links carry a sign if their determinants are this near -1; those of `f32` files are off by 1e-6.
const SIGN_TOLERANCE: f64 = 1e-3;

/// The sites of each parity that give an import its plaquette, to about 0.01 in each pair of planes.
const PLAQUETTE_SAMPLE: u32 = 128;

impl LinkField {
    /// The links of `arrays`, which are equal parts of one array in `convention`.
    pub(super) fn import(
        lattice: &Lattice,
        storage: Storage,
        convention: &Convention,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<Self> {
        let mut field = Self::copy_of_arrays(lattice, storage, convention, arrays, caller)?;
        let mut matrices = CallerMatrices::new(arrays, caller);
        // Trying other orders takes many times as long as an import, so most fields skip it.
        if field.plaquettes(PLAQUETTE_SAMPLE)?.iter().any(|&it| it < DOUBTFUL_PLAQUETTE) {
            let plaquette = field.plaquette()?;
            lattice.ranks().agree(check_order(lattice, convention, &mut matrices, plaquette))?;
        }
        field.history.has_open_boundary = has_open_boundary(lattice, convention, &mut matrices)?;
        Ok(field)
    }

    fn copy_of_arrays(
        lattice: &Lattice,
        storage: Storage,
        convention: &Convention,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<Self> {
        let parts = link_records(lattice, convention, arrays, 9)?;
        // SAFETY: the kernel is for this storage and form, and the parts hold every link.
        let read = |storage, form, kernel| unsafe {
            let mut field = Self::unfilled(lattice, storage, form, 1)?;
            field.read(kernel, convention, &parts)?;
            Ok::<_, Error>(field)
        };
        // Most fields are in SU(3), and are read once. The others are read again and looked at.
        let compress = transfer::table::import_compressed_links(caller, storage);
        match read(storage, LinkForm::TwoRows, compress) {
            Err(Error::NotFinite { .. }) => {}
            compressed => return compressed?.settle(storage),
        }
        let wide = storage.arithmetic();
        let mut raw = read(wide, LinkForm::ThreeRows, transfer::table::import_links(caller, wide))?;
        let [_, distance_from_sign] = raw.survey()?;
        if distance_from_sign < SIGN_TOLERANCE {
            let call =
                Call::new(wilson::table::negate_last_links(raw.storage()), raw.grid(), raw.args())?;
            // SAFETY: the field covers the grid, and is still ours alone.
            unsafe { call.run(lattice.device()) }?;
            raw.history.had_boundary_sign = true;
        }
        raw.settle(storage)
    }

    /// Takes new links of `f64` into its own memory, and says whether two rows could hold them. If not,
    /// it is left with neither the old links nor the new.
    pub(super) fn overwrite(
        &mut self,
        convention: &Convention,
        arrays: &[RawArray<'_>],
    ) -> Result<bool> {
        assert_eq!(self.form(), LinkForm::TwoRows);
        let parts = link_records(self.lattice(), convention, arrays, 9)?;
        let compress = transfer::table::import_compressed_links(Storage::F64, self.storage());
        // SAFETY: the kernel is for this storage and form, and the parts hold every link.
        match unsafe { self.read(compress, convention, &parts) } {
            Err(Error::NotFinite { .. }) => return Ok(false),
            read => read?,
        }
        self.fill_frame()?;
        let mut matrices = CallerMatrices::new(arrays, Storage::F64);
        self.history.has_open_boundary =
            has_open_boundary(self.lattice(), convention, &mut matrices)?;
        Ok(true)
    }

    /// The kernel must be for this field's storage and form, and for that of the parts.
    unsafe fn read(
        &mut self,
        kernel: TransferKernel<CallerLinks, Links>,
        convention: &Convention,
        parts: &[Records<'_>],
    ) -> Result<()> {
        let to = self.links_mut();
        let ends = |_, window| (caller_links(self.lattice(), convention, window), to);
        // SAFETY: the caller's promise.
        unsafe { self.transfer(kernel).import(parts, ends) }
    }

    /// The arrays must be writable.
    pub(super) unsafe fn export(
        &self,
        convention: &Convention,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<()> {
        self.identity().note();
        let parts = link_records(self.lattice(), convention, arrays, 9)?;
        let ends = |_, window| (self.tagged(), caller_links(self.lattice(), convention, window));
        let kernel = transfer::table::export_links(caller);
        // SAFETY: the field covers the grid, and the caller vouches for the arrays.
        unsafe { self.transfer(kernel).export(&parts, ends) }
    }

    /// The links of this rank's first 64 sites, or of all if it has fewer, in the order of files.
    pub(crate) fn first_links(&self) -> Result<Vec<ColorMatrix<f64>>> {
        let lattice = self.lattice();
        let sites = lattice.geometry().half_volume().min(TILE as u32);
        let count = 8 * sites as usize;
        let mut values = vec![Complex::<f64>::ZERO; 9 * count];
        let records = Records::local(lattice, values.raw_mut(), count, 9)?;
        let ends =
            |_, window| (self.tagged(), caller_links(lattice, &Convention::default(), window));
        let kernel = transfer::table::export_links(Storage::F64);
        let transfer = Transfer { lattice, kernel, grid: grid(sites, DIRECTIONS) };
        // SAFETY: the field covers the grid, and the array is ours alone.
        unsafe { transfer.export(&[records], ends) }?;
        Ok(values.as_chunks().0.iter().copied().map(ColorMatrix).collect())
    }

    /// The plaquette of each pair of orthogonal planes, on at most this many sites of each parity and rank.
    fn plaquettes(&self, sites: u32) -> Result<Vec<f64>> {
        let sites = sites.min(self.lattice().geometry().half_volume());
        let diagonal_entries = 12.0 * f64::from(sites) * self.lattice().ranks().count() as f64;
        Ok(self.plaquette_traces(sites)?.iter().map(|sum| sum / diagonal_entries).collect())
    }
}

/// A caller's arrays, which are equal parts of one with `values` values for each link.
pub(super) fn link_records<'a>(
    lattice: &Lattice,
    convention: &Convention,
    arrays: &[RawArray<'a>],
    values: usize,
) -> Result<Vec<Records<'a>>> {
    let links = 4 * lattice.local_sites(Sites::All) / arrays.len();
    let part = |(part, &array)| Ok(Records::local(lattice, array, links, values)?.as_part(part));
    let parts = if arrays.len() > 1 && convention.link_order != LinkOrder::DirectionMajor {
        Err(Error::Unsupported("an array for each direction in this link order"))
    } else if lattice.ranks().is_split() && convention.link_order == LinkOrder::AroundOddSites {
        Err(Error::Unsupported("openQCD's link order on a lattice split over ranks"))
    } else {
        arrays.iter().enumerate().map(part).collect()
    };
    lattice.ranks().agree(parts)
}

pub(super) fn caller_links(
    lattice: &Lattice,
    convention: &Convention,
    window: Window,
) -> CallerLinks {
    let carried =
        if convention.links_carry_boundary { convention.boundary } else { Boundary::PERIODIC };
    CallerLinks {
        window,
        sites: lattice.site_order(&convention.site_order),
        order: convention.link_order,
        bulk_phases: array::from_fn(|direction| carried.phase(lattice.extents(), direction, false)),
        edge_phases: array::from_fn(|direction| {
            carried.phase(lattice.extents(), direction, lattice.has_ends(direction)[1])
        }),
    }
}
