//! A kernel that does nothing but divide, to compare magic division with the hardware's.

use core::{marker::PhantomData, num::NonZeroU32};

use crate::{
    geometry::Geometry,
    launch::{Body, Sum, Thread},
};

/// How many sites a thread finds the coordinates of, with three divisions each.
pub const SITES_PER_THREAD: u32 = 64;

pub(crate) trait Division {
    /// The sum of x / 2, y, z and t.
    fn coordinate_sum(geometry: &Geometry, index: u32) -> u32;
}

pub(crate) struct Magic;

impl Division for Magic {
    #[inline(always)]
    fn coordinate_sum(geometry: &Geometry, index: u32) -> u32 {
        let [x, y, z, t] = geometry.site(index, 0).coordinates;
        x / 2 + y + z + t
    }
}

pub(crate) struct Hardware;

impl Division for Hardware {
    #[inline(always)]
    fn coordinate_sum(geometry: &Geometry, index: u32) -> u32 {
        let mut rest = index;
        let mut sum = 0;
        for direction in 0..3 {
            let length = geometry.extents[direction] >> u32::from(direction == 0);
            let length = NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN);
            (rest, sum) = (rest / length, sum + rest % length);
        }
        sum + rest
    }
}

pub(crate) struct CoordinatesBy<D>(PhantomData<D>);

impl<D: Division> Body for CoordinatesBy<D> {
    type Args = Geometry;
    type Output = Sum<1>;

    #[inline(always)]
    unsafe fn run(geometry: &Geometry, thread: Thread) -> Sum<1> {
        let mut sum = 0_u32;
        for k in 0..SITES_PER_THREAD {
            sum = sum.wrapping_add(D::coordinate_sum(geometry, thread.index + k));
        }
        Sum([sum.into()])
    }
}
