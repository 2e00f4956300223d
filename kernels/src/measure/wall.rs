//! Z2 x Z2 noise, which is a function of a seed, a draw and the global site alone.

use core::f64::consts::FRAC_1_SQRT_2;

use twisted_clover_site::{
    Complex,
    basis::{Basis, to_internal},
    complex::{Vector, VectorOps, zeros},
    format::Format,
    philox::{Purpose, Stream},
    spinor::Spinor,
};

use crate::{
    geometry::Placement,
    launch::Thread,
    layout::{
        Store,
        tiles::{Tiled, Tiles},
    },
};

/// Noise for consecutive sites, as many as the grid has.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct WallArgs {
    /// Each of its members gets noise of its own.
    pub field: Tiles,
    /// This rank's sites within the whole lattice.
    pub placement: Placement,
    /// The stream.
    pub seed: u64,
    /// Which field of the stream is drawn.
    pub draw: u32,
    /// The index of the first site.
    pub first: u32,
    /// The one spin that gets noise, whose values do not depend on the spin; or
    /// [`Self::ALL_SPINS`].
    pub spin: u32,
    /// The basis of the spins.
    pub basis: Basis,
}

impl WallArgs {
    /// Each spin gets noise of its own.
    pub const ALL_SPINS: u32 = 4;
}

#[inline(always)]
pub(crate) unsafe fn wall<F: Format>(args: &WallArgs, thread: Thread) {
    let site = Thread { index: args.first + thread.index, ..thread };
    let global = args.placement.site(site.index, site.parity).lexicographic;
    let mut stream = Stream::new(args.seed, Purpose::Walls, args.draw, global, 0);
    stream.skip(thread.member);
    let noise = z2_z2(&mut stream);

    let mut value: Spinor<f64> = zeros();
    for spin in 0..4 {
        for color in 0..3 {
            if args.spin == WallArgs::ALL_SPINS {
                value[3 * spin + color] = noise[3 * spin + color];
            } else if args.spin == spin as u32 {
                value[3 * spin + color] = noise[color];
            }
        }
    }
    // SAFETY: the grid's sites from `first` on lie in the field, one for each thread.
    unsafe { Tiled::<F>::store(&args.field, site, &to_internal(args.basis, &value).cast()) }
}

/// Each is `(±1 ± i) / √2`.
#[inline(always)]
fn z2_z2(stream: &mut Stream) -> Vector<f64, 12> {
    let bits = stream.bits()[0];
    let part = |bit: usize| if bits >> bit & 1 == 0 { FRAC_1_SQRT_2 } else { -FRAC_1_SQRT_2 };
    let mut noise = zeros();
    for k in 0..12 {
        noise[k] = Complex::new(part(2 * k), part(2 * k + 1));
    }
    noise
}
