//! Arrays that exist only as a formula of the seed and the global site.

use twisted_clover_site::{
    basis::{self, Basis},
    complex::Vector,
    noise,
};

use super::{Layout, Load};
use crate::{geometry::Placement, launch::Thread};

/// Seeded random spinors or links.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RandomArray {
    /// This rank's sites within the whole lattice.
    pub placement: Placement,
    /// The stream. The sources of a batch follow one another in it.
    pub seed: u64,
    /// For links, their distance from the identity.
    pub roughness: f64,
    /// For spinors, the basis in which they equal the stream.
    pub basis: Basis,
}

pub(crate) struct Random;

impl Layout for Random {
    type Real = f64;
    type Array = RandomArray;
}

impl Load<12> for Random {
    #[inline(always)]
    unsafe fn load(array: &RandomArray, thread: Thread) -> Vector<f64, 12> {
        let lexicographic = array.placement.site(thread.index, thread.parity).lexicographic;
        let earlier = 2 * u64::from(array.placement.outer.half_volume()) * u64::from(thread.member);
        basis::to_internal(
            array.basis,
            &noise::vector(array.seed, earlier + u64::from(lexicographic)),
        )
    }
}

impl Load<9> for Random {
    #[inline(always)]
    unsafe fn load(array: &RandomArray, thread: Thread) -> Vector<f64, 9> {
        let lexicographic = array.placement.site(thread.index, thread.parity).lexicographic;
        noise::link(
            array.seed,
            4 * u64::from(lexicographic) + u64::from(thread.member),
            array.roughness,
        )
        .0
    }
}
