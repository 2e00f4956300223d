//! Bodies whose threads the CPU runs in its vector lanes.
//!
//! A *gang* is the threads on consecutive sites that one run of a body stands for, and the body is given
//! the first of them. It computes with [`Lanes`]: numbers that hold a value for each thread. A plain real
//! serves a gang of one, as on a GPU. Each lane is rounded as that real is, so no result depends on the gang.

use core::{marker::PhantomData, ops::Index};

use twisted_clover_primitives::{lanes::WARP_SIZE, reduce::warp_tree};
use twisted_clover_site::{
    Complex, Number, Real,
    complex::{Vector, zeros},
    format::Format,
};

use super::{
    body::Outlined,
    grid::Thread,
    reduction::{Reduction, Sum},
};

/// A real for each thread of a gang.
pub(crate) trait Lanes: Number {
    type Real: Real;
    /// The threads of a gang, a power of two.
    const COUNT: usize;
    /// An array with a `T` for each.
    type Each<T: Copy>: Copy + Index<usize, Output = T> + AsMut<[T]>;

    fn each<T: Copy>(of_lane: impl Fn(usize) -> T) -> Self::Each<T>;
    fn from_fn(of_lane: impl Fn(usize) -> Self::Real) -> Self;
    fn lane(&self, lane: usize) -> Self::Real;

    /// As [`Self::vector`], from vectors that exist already.
    fn interleave<'a, const N: usize>(
        of_lane: impl Fn(usize) -> &'a Vector<Self::Real, N>,
    ) -> Vector<Self, N>;

    /// As [`Outlined::outlined`], with the instructions that these numbers need.
    fn outlined<Home, T>(work: impl FnOnce() -> T) -> T;

    /// `value` in every lane.
    #[inline(always)]
    fn splat(value: Self::Real) -> Self {
        Self::from_fn(
            #[inline(always)]
            |_| value,
        )
    }

    /// The vector in one lane of `vector`.
    #[inline(always)]
    fn of_lane<const N: usize>(vector: &Vector<Self, N>, lane: usize) -> Vector<Self::Real, N> {
        let mut own = zeros();
        for k in 0..N {
            own[k] = Complex::new(vector[k].re.lane(lane), vector[k].im.lane(lane));
        }
        own
    }

    /// The vector that has `of_lane(k)` in its lanes k.
    #[inline(always)]
    fn vector<const N: usize>(of_lane: impl Fn(usize) -> Vector<Self::Real, N>) -> Vector<Self, N> {
        let vectors = Self::each(of_lane);
        Self::interleave(|lane| &vectors[lane])
    }

    /// How many threads the gang of `first` has. Only the last gang of a warp can be short.
    #[inline(always)]
    fn threads(first: Thread) -> usize {
        if Self::COUNT == 1 {
            1
        } else {
            Self::COUNT.min((first.lanes - first.index % WARP_SIZE) as usize)
        }
    }

    /// The thread of a lane. The last thread stands in for a lane that has none.
    #[inline(always)]
    fn thread(first: Thread, lane: usize) -> Thread {
        Thread { index: first.index + lane.min(Self::threads(first) - 1) as u32, ..first }
    }

    /// The gang's part of a sum. It is a branch of the warp's tree, and so gives the bits of single threads.
    #[inline(always)]
    fn sum(first: Thread, of_lane: impl Fn(usize) -> f64) -> Sum<1> {
        let mut terms = Self::each(of_lane);
        Sum([warp_tree(&mut terms.as_mut()[..Self::threads(first)], Reduction::Sum).unwrap_or(0.0)])
    }
}

impl<R: Real> Lanes for R {
    type Real = R;
    const COUNT: usize = 1;
    type Each<T: Copy> = [T; 1];

    #[inline(always)]
    fn each<T: Copy>(of_lane: impl Fn(usize) -> T) -> [T; 1] {
        [of_lane(0)]
    }

    #[inline(always)]
    fn from_fn(of_lane: impl Fn(usize) -> R) -> R {
        of_lane(0)
    }

    #[inline(always)]
    fn lane(&self, _: usize) -> R {
        *self
    }

    #[inline(always)]
    fn outlined<Home, T>(work: impl FnOnce() -> T) -> T {
        Home::on_any_processor(work)
    }

    #[inline(always)]
    fn interleave<'a, const N: usize>(of_lane: impl Fn(usize) -> &'a Vector<R, N>) -> Vector<R, N> {
        *of_lane(0)
    }
}

/// A real of which the target's vectors may hold several.
pub(crate) trait InVectors: Real {
    type Lanes: Lanes<Real = Self>;
}

#[cfg(not(target_arch = "x86_64"))]
impl<R: Real> InVectors for R {
    type Lanes = R;
}

/// The numbers of a single thread, in the format `F`.
pub(crate) type Single<F> = <F as Format>::Real;

/// The numbers of the largest gang, which only the second body of [`InGangs`] may use.
pub(crate) type Wide<F> = <Single<F> as InVectors>::Lanes;

/// One body on [`Single`] and on [`Wide`] numbers. The second runs where the processor has them.
pub(crate) struct InGangs<OnSingle, OnWide>(PhantomData<(OnSingle, OnWide)>);
