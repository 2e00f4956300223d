//! The 4 x 4 matrix in spin that pairs of spinors form at each site.

use bytemuck::{Pod, Zeroable, must_cast};
use twisted_clover_site::{
    Complex,
    color::ColorVector,
    complex::{Vector, VectorOps, conj, mul_add, zeros},
    spinor::Spinor,
};

use crate::{
    geometry::Geometry,
    gpu::memory::{Access, store_part},
    launch::Thread,
    layout::tiles::Tiles,
};

/// One pair of sources.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    /// The member of the left field.
    pub left: u32,
    /// The member of the right field.
    pub right: u32,
    /// What the pair is multiplied by.
    pub weight: Complex<f64>,
}

/// `B[r][s] = Σ weight conj(left[r]) right[s]`, summed over colours and terms.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BilinearArgs {
    /// Spinors in `f64`, on all sites.
    pub left: Tiles,
    /// The same, or others.
    pub right: Tiles,
    /// The terms.
    pub terms: *const Term,
    /// How many there are.
    pub count: u32,
    /// Whether the output is the one sum of `closure[4 r + s] B[r][s]`, or all sixteen entries.
    pub is_closed: bool,
    /// The weights of the entries.
    pub closure: Vector<f64, 16>,
    /// This rank's sites.
    pub lattice: Geometry,
    /// Takes `[entry][t][z][y][x]`.
    pub output: *mut Complex<f64>,
}

#[inline(always)]
pub(crate) unsafe fn bilinear(args: &BilinearArgs, thread: Thread) {
    let mut entries = zeros::<f64, 16>();
    for k in 0..args.count as usize {
        // SAFETY: the list has `count` terms, whose members both fields have.
        let (left, right) = unsafe {
            let Term { left, right, weight } = args.terms.add(k).read();
            let left = args.left.own::<Spinor<f64>>(Thread { member: left, ..thread });
            let right = args.right.own::<Spinor<f64>>(Thread { member: right, ..thread });
            let left: [ColorVector<f64>; 4] = left.load(Access::Streaming);
            let right = right.load::<Spinor<f64>>(Access::Streaming).times(weight);
            (left, must_cast::<_, [ColorVector<f64>; 4]>(right))
        };
        for entry in 0..16 {
            for colour in 0..3 {
                let (left, right) = (left[entry / 4][colour], right[entry % 4][colour]);
                entries[entry] = mul_add(conj(left), right, entries[entry]);
            }
        }
    }
    if args.is_closed {
        let mut sum = Complex::new(0.0, 0.0);
        for entry in 0..16 {
            sum = mul_add(args.closure[entry], entries[entry], sum);
        }
        entries[0] = sum;
    }
    let site = args.lattice.site(thread.index, thread.parity).lexicographic as usize;
    let volume = 2 * args.lattice.half_volume() as usize;
    for entry in 0..16 {
        if entry == 0 || !args.is_closed {
            let address = args.output.wrapping_add(entry * volume + site).cast();
            // SAFETY: the output has a number for each entry of each site.
            unsafe { store_part(&entries[entry], 0, size_of::<Complex<f64>>(), address) };
        }
    }
}
