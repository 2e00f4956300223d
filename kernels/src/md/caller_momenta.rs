//! A caller's momenta or forces: a record for each link, in the order of its links.

use core::marker::PhantomData;

use bytemuck::must_cast;
use twisted_clover_site::{
    Complex, Real,
    color::ColorMatrix,
    complex::{Vector, VectorOps, zeros},
    momentum::Momentum,
};

use crate::{
    gpu::memory::{self, Access},
    launch::Thread,
    layout::{Layout, Load, Store, caller::CallerLinks},
};

/// The pairs of reals in the longest record.
const MOST_PAIRS: usize = 9;

/// The reals that stand for a traceless anti-Hermitian matrix X.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MomentumPacking {
    /// All entries, row by row.
    Matrix,
    /// X01, X02, X12; the imaginary parts of the diagonal; a zero.
    Milc,
    /// The coefficients of i times Gell-Mann's matrices.
    GellMann,
    /// Im(X00 - X11) / 3, Im(X00 - X22) / 3; X01, X02, X12.
    OpenQcd,
}

impl MomentumPacking {
    /// The pairs of reals in a record.
    #[inline(always)]
    pub const fn pairs(self) -> usize {
        match self {
            Self::Matrix => MOST_PAIRS,
            Self::Milc => 5,
            Self::GellMann | Self::OpenQcd => 4,
        }
    }

    /// A record, followed by zeros.
    #[inline(always)]
    fn pack(self, momentum: &Momentum) -> Vector<f64, MOST_PAIRS> {
        let [x01, x02, x12, _] = momentum.0;
        let [d0, d1, d2] = momentum.diagonal();
        let zero = Complex::new(0.0, 0.0);
        let [a, b, c, d, e] = match self {
            Self::Matrix => return momentum.matrix().0,
            Self::Milc => [x01, x02, x12, Complex::new(d0, d1), Complex::new(d2, 0.0)],
            Self::GellMann => {
                let [a, b, c, d] = must_cast(momentum.gell_mann());
                [a, b, c, d, zero]
            }
            Self::OpenQcd => [Complex::new((d0 - d1) / 3.0, (d0 - d2) / 3.0), x01, x02, x12, zero],
        };
        [a, b, c, d, e, zero, zero, zero, zero]
    }

    /// The traceless anti-Hermitian part of what a record stands for.
    #[inline(always)]
    fn unpack(self, record: &Vector<f64, MOST_PAIRS>) -> Momentum {
        let [a, b, c, d, e, ..] = *record;
        match self {
            Self::Matrix => Momentum::projected(&ColorMatrix(*record)),
            Self::Milc => {
                let mean = (d.re + d.im + e.re) / 3.0;
                Momentum([a, b, c, Complex::new(d.re - mean, d.im - mean)])
            }
            Self::GellMann => Momentum::from_gell_mann(must_cast([a, b, c, d])),
            Self::OpenQcd => Momentum([b, c, d, Complex::new(a.re + a.im, a.im - 2.0 * a.re)]),
        }
    }
}

/// A caller's array.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CallerMomenta {
    /// Where the record of each link is. Its phases are not used.
    pub links: CallerLinks,
    /// What a record holds.
    pub packing: MomentumPacking,
    /// What each matrix is multiplied by on its way in or out.
    pub factor: f64,
}

pub(crate) struct PackedMomenta<R>(PhantomData<R>);

impl<R: Real> PackedMomenta<R> {
    const PAIR: usize = size_of::<Complex<R>>();

    #[inline(always)]
    unsafe fn address(array: &CallerMomenta, thread: Thread) -> *mut u8 {
        // SAFETY: the caller's thread is in the grid.
        unsafe { array.links.find(thread, array.packing.pairs() * Self::PAIR) }.0
    }

    /// Calls `visit` with the offset and the address of each pair, if the record is within reach.
    #[inline(always)]
    unsafe fn for_each_pair(
        array: &CallerMomenta,
        thread: Thread,
        mut visit: impl FnMut(usize, *mut u8),
    ) {
        // SAFETY: the caller's thread is in the grid.
        let address = unsafe { Self::address(array, thread) };
        for pair in 0..MOST_PAIRS {
            if !address.is_null() && pair < array.packing.pairs() {
                visit(pair * Self::PAIR, address.wrapping_add(pair * Self::PAIR));
            }
        }
    }
}

impl<R: Real> Layout for PackedMomenta<R> {
    type Real = f64;
    type Array = CallerMomenta;

    #[inline(always)]
    unsafe fn holds(array: &CallerMomenta, thread: Thread) -> bool {
        // SAFETY: the caller's thread is in the grid.
        !unsafe { Self::address(array, thread) }.is_null()
    }
}

impl<R: Real> Load<4> for PackedMomenta<R> {
    #[inline(always)]
    unsafe fn load(array: &CallerMomenta, thread: Thread) -> Vector<f64, 4> {
        let mut record = zeros::<R, MOST_PAIRS>();
        // SAFETY: only the pairs of a record within the window are visited.
        unsafe {
            Self::for_each_pair(
                array,
                thread,
                #[inline(always)]
                |at, from| memory::load_part(&mut record, at, Self::PAIR, from, Access::ReadOnly),
            );
        }
        array.packing.unpack(&record.cast()).0.scaled(array.factor)
    }
}

impl<R: Real> Store<4> for PackedMomenta<R> {
    #[inline(always)]
    unsafe fn store(array: &CallerMomenta, thread: Thread, values: &Vector<f64, 4>) {
        let record = array.packing.pack(&Momentum(values.scaled(array.factor))).cast::<R>();
        // SAFETY: only the pairs of this link's own record are visited.
        unsafe {
            Self::for_each_pair(
                array,
                thread,
                #[inline(always)]
                |at, to| memory::store_part(&record, at, Self::PAIR, to),
            );
        }
    }
}
