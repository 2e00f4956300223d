//! Sets of parallel links that share no loop of the action, and so can be updated at once.
//!
//! For plaquettes they are the two parities. Rectangles need four colours: a link along `m` has the
//! colour `(x + y + z + t + x_m) mod 4`, on a lattice whose extents 4 divides.

use core::num::NonZeroU32;

use twisted_clover_primitives::magic::Divisor;

use crate::geometry::{Placement, Site, pick};

/// The links of one direction that have one of the four colours.
///
/// A cell of two sites along the links by two across them has each colour once. Such cells fill any
/// rank's box, whether or not 4 divides its own extents, so a thread takes one cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Colour {
    /// The cells along x, y and z.
    cells: [Divisor; 3],
    along: u32,
    across: u32,
    colour: u32,
}

impl Colour {
    /// The number of colours.
    pub const COUNT: u32 = 4;

    /// The links of a direction and a colour in this rank's part of `lattice`.
    pub fn new(lattice: &Placement, direction: u32, colour: u32) -> Self {
        let across = u32::from(direction == 0);
        let cells = [0, 1, 2].map(|axis| {
            let side = if axis == direction || axis == across { 2 } else { 1 };
            let count = lattice.inner.extents[axis as usize] / side;
            Divisor::new(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN))
        });
        Self { cells, along: direction, across, colour }
    }

    /// The site of this rank's part that has the link of cell `index`.
    #[inline(always)]
    pub(crate) fn site(&self, lattice: &Placement, index: u32) -> Site {
        let (row, x) = self.cells[0].div_rem(index);
        let (plane, y) = self.cells[1].div_rem(row);
        let (t, z) = self.cells[2].div_rem(plane);

        let mut coordinates = [x, y, z, t];
        let mut global = [0; 4];
        for axis in 0..4 {
            if axis as u32 == self.along || axis as u32 == self.across {
                coordinates[axis] *= 2;
            }
            global[axis] = coordinates[axis] + lattice.origin[axis];
        }
        let of_corner = global[0] + global[1] + global[2] + global[3] + pick(global, self.along);

        // A step along the links adds 2 to the colour, and a step across them 1.
        let lacking = self.colour.wrapping_sub(of_corner) % Self::COUNT;
        for axis in 0..4 {
            coordinates[axis] += u32::from(axis as u32 == self.along) * (lacking / 2);
            coordinates[axis] += u32::from(axis as u32 == self.across) * (lacking % 2);
        }
        lattice.inner.site_at(coordinates)
    }
}
