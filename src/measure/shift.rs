//! Covariant shifts of spinors, and the faces of whole spinors that they need from other ranks.

use std::{array, ops::Range, ptr};

use twisted_clover_kernels::{
    geometry::{Sense, TIME},
    layout::tiles::{TILE, Tiles},
    smearing::{
        faces::{Faces, PackArgs, Stretch, Surrounded},
        quarks::{ShiftArgs, Shifting},
        table,
    },
    variant::Storage,
};

use crate::{
    base::{
        error::{Result, require},
        geometry::grid,
        sites::Sites,
    },
    comm::{exchange::Writer, split::FaceBytes},
    device::launch::Call,
    field::{gauge::GaugeField, spinor::SpinorField, view::Space},
    lattice::handle::Lattice,
};

impl GaugeField<f64> {
    /// `output(x) = U_m(x) psi(x + m)` for the sign 1, and `U_m(x - m)† psi(x - m)` for -1. The direction
    /// m is 0 to 3 for x, y, z, t. The lattice is periodic here: no boundary phase is applied.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 4))?;
    /// let gauge = GaugeField::random(&lattice, 1, 0.0)?;
    /// let mut psi = SpinorField::zeros(&lattice, Sites::All)?;
    /// psi.set_point_source(0, [0, 0, 0, 2], 0, 0)?;
    /// let mut shifted = psi.zeros_like()?;
    /// gauge.shift(3, 1, &psi, &mut shifted)?;
    /// assert_eq!(shifted.norms_squared_by_slice()?, [[0.0, 1.0, 0.0, 0.0]]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// A mismatch of device, lattice or shape. Both fields must cover all sites.
    pub fn shift(
        &self,
        direction: usize,
        sign: i32,
        psi: &SpinorField<f64>,
        output: &mut SpinorField<f64>,
    ) -> Result<()> {
        let lattice = self.lattice();
        let sources = psi.shape().sources;
        lattice
            .arguments_of("shift")
            .fields(
                "the fields of a shift",
                [self.links.identity(), psi.identity(), output.identity()],
            )
            .value("the direction and sign of a shift", (direction, sign))
            .compare()?;
        require(direction < 4, "the direction", direction as f64, "from 0 to 3")?;
        require(matches!(sign, 1 | -1), "the sign", sign.into(), "1 or -1")?;
        let space = on_all_sites(lattice, sources);
        let input = Stretch { tiles: psi.view().tiles_in("psi", space)?, first: 0 };
        let output = Stretch { tiles: output.view_mut().tiles_in("output", space)?, first: 0 };
        let sense = if sign == 1 { Sense::Forward } else { Sense::Backward };
        let mut hops = [[false; 2]; 4];
        hops[direction][sense as usize] = true;

        let slab = Slab { lattice, slices: 0..lattice.own_slices().count, sources, hops };
        let shift = |input| {
            let fields = Shifting { links: self.links.links(), input, output };
            let args = ShiftArgs { fields, direction: direction as u32, is_forward: sign == 1 };
            let call = Call::new(table::shift_spinors(self.links.form()), space.grid(), args)?;
            // SAFETY: both fields cover the grid, and the face of this shift has arrived.
            unsafe { call.run(lattice.device()) }
        };
        // SAFETY: the input has every slice and source.
        unsafe { slab.with_neighbours(input, shift) }
    }
}

/// This many spinors in `f64`, on both parities.
pub(super) fn on_all_sites(lattice: &Lattice, sources: usize) -> Space<'_> {
    Space::new(lattice, Storage::F64, Sites::All.batch(sources))
}

/// Tiles from `base` on, with `sites` spinors in `f64` for each parity of each source.
pub(super) fn spinor_tiles(base: *mut u8, sites: u32) -> Tiles {
    let parity_stride = (sites as usize).next_multiple_of(TILE) * Storage::F64.spinor_bytes();
    Tiles { base, parity_stride, member_stride: 2 * parity_stride }
}

/// Sources on consecutive time slices, and the neighbours that their sites need.
pub(super) struct Slab<'a> {
    pub(super) lattice: &'a Lattice,
    /// Counted from this rank's first. With a hop in time, they must be all of them.
    pub(super) slices: Range<u32>,
    pub(super) sources: usize,
    /// By direction, then by `Sense`.
    pub(super) hops: [[bool; 2]; 4],
}

impl Slab<'_> {
    /// The indices of its sites within a parity.
    pub(super) fn indices(&self) -> Range<u32> {
        let sites = self.lattice.slice_sites();
        self.slices.start * sites..self.slices.end * sites
    }

    /// Fetches the faces of the neighbouring ranks' spinors, and lends them to `work` with its `own`,
    /// which must cover the slab.
    pub(super) unsafe fn with_neighbours(
        &self,
        own: Stretch,
        work: impl FnOnce(Surrounded) -> Result<()>,
    ) -> Result<()> {
        let bytes = self.face_bytes();
        if bytes == FaceBytes::default() {
            return work(Surrounded { own, faces: [[Stretch::NONE; 2]; 4] });
        }
        self.lattice.exchange_faces(bytes, Writer::Any, |exchange| {
            let indices = self.indices();
            let spinors = Surrounded { own, faces: self.faces_at(exchange.outgoing()) };
            let args =
                PackArgs { spinors, lattice: *self.lattice.geometry(), first: indices.start };
            let threads = grid(indices.len() as u32, Sites::All.batch(self.sources));
            // SAFETY: the caller vouches for `own`, and the exchange has room for these faces.
            unsafe {
                Call::new(table::pack_whole_spinors(), threads, args)?.run(exchange.queue())
            }?;
            exchange.transfer()?;
            work(Surrounded { own, faces: self.faces_at(exchange.finish()?) })
        })
    }

    /// The indices within a parity of the slab's sites in a face.
    fn face_indices(&self, direction: usize) -> Range<u32> {
        if direction == TIME as usize {
            return 0..self.lattice.slice_sites();
        }
        let (indices, length) = (self.indices(), self.lattice.geometry().extents[direction]);
        indices.start / length..indices.end / length
    }

    fn face_tiles(&self, direction: usize, base: *mut u8) -> Tiles {
        spinor_tiles(base, self.face_indices(direction).len() as u32)
    }

    fn face_bytes(&self) -> FaceBytes {
        let has_halo = self.lattice.ranks().has_halo();
        array::from_fn(|direction| {
            let bytes = self.sources * self.face_tiles(direction, ptr::null_mut()).member_stride;
            self.hops[direction].map(|hops| if hops && has_halo[direction] { bytes } else { 0 })
        })
    }

    /// The faces follow one another from `base` on, as an exchange sends them.
    fn faces_at(&self, mut base: *mut u8) -> Faces {
        let mut faces = [[Stretch::NONE; 2]; 4];
        for (direction, pair) in self.face_bytes().into_iter().enumerate() {
            for (side, bytes) in pair.into_iter().enumerate().filter(|&(_, bytes)| bytes > 0) {
                let first = self.face_indices(direction).start;
                faces[direction][side] = Stretch { tiles: self.face_tiles(direction, base), first };
                base = base.wrapping_add(bytes);
            }
        }
        faces
    }
}
