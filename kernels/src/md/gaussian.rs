//! Gaussian momenta and spinors, which exist only as a function of a seed, a draw and the global site.

use twisted_clover_site::{
    complex::Vector,
    gaussian,
    momentum::Momentum,
    philox::{Purpose, Stream},
};

use crate::{
    geometry::Placement,
    launch::Thread,
    layout::{Layout, Load},
};

/// One of the fields of a random stream.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GaussianArray {
    /// This rank's sites within the whole lattice.
    pub lattice: Placement,
    /// The stream.
    pub seed: u64,
    /// The field.
    pub draw: u32,
}

impl GaussianArray {
    #[inline(always)]
    fn stream(&self, purpose: Purpose, thread: Thread, direction: u32) -> Stream {
        let site = self.lattice.site(thread.index, thread.parity).lexicographic;
        Stream::new(self.seed, purpose, self.draw, site, direction)
    }
}

pub(crate) struct Gaussian;

impl Layout for Gaussian {
    type Real = f64;
    type Array = GaussianArray;
}

impl Load<4> for Gaussian {
    #[inline(always)]
    unsafe fn load(array: &GaussianArray, thread: Thread) -> Vector<f64, 4> {
        Momentum::gaussian(&mut array.stream(Purpose::Momenta, thread, thread.member)).0
    }
}

impl Load<12> for Gaussian {
    #[inline(always)]
    unsafe fn load(array: &GaussianArray, thread: Thread) -> Vector<f64, 12> {
        let mut stream = array.stream(Purpose::Spinors, thread, 0);
        stream.skip(12 * thread.member);
        gaussian::vector(&mut stream)
    }
}
