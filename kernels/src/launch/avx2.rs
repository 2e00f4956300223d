//! The numbers of a gang on x86-64.
//!
//! Their arithmetic needs AVX2 and FMA. Only the second body of an [`InGangs`](super::InGangs) names
//! them, and that runs only where both are [detected](super::body::has_avx2).

use core::{
    arch::x86_64::*,
    mem::MaybeUninit,
    ops::{Add, Mul, Neg, Sub},
};

use bytemuck::{Pod, Zeroable, must_cast, must_cast_ref};
use twisted_clover_primitives::soft::SoftF64;
use twisted_clover_site::{
    Arithmetic, Complex, Number, Scalar,
    complex::{Vector, zeros},
};

use super::{
    body::Outlined,
    gang::{InVectors, Lanes},
};

impl InVectors for SoftF64 {
    type Lanes = Self;
}

macro_rules! lanes {
    (
        $name:ident($register:ty) = [$real:ty; $count:literal],
        $mul_add:ident,
        $($operator:ident::$method:ident = $instruction:ident),*
    ) => {
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(transparent)]
        pub(crate) struct $name($register);

        impl InVectors for $real {
            type Lanes = $name;
        }

        $(impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: these numbers exist only where the instructions were detected.
                Self(unsafe { $instruction(self.0, other.0) })
            }
        })*

        impl Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self::splat(-0.0) - self
            }
        }

        impl Arithmetic for $name {
            const ZERO: Self = must_cast([0.0 as $real; $count]);

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                // SAFETY: these numbers exist only where the instructions were detected.
                Self(unsafe { $mul_add(self.0, b.0, c.0) })
            }
        }

        impl Number for $name {
            const ONE: Self = must_cast([1.0 as $real; $count]);
            const IS_DOUBLE: bool = <$real>::IS_DOUBLE;

            #[inline(always)]
            fn from_scalar(scalar: Scalar) -> Self {
                Self::splat(<$real>::from_scalar(scalar))
            }

            #[inline(always)]
            fn reciprocal_estimate(self) -> Self {
                Self::from_fn(|lane| self.lane(lane).reciprocal_estimate())
            }
        }

        impl Lanes for $name {
            type Real = $real;
            const COUNT: usize = $count;
            type Each<T: Copy> = [T; $count];

            #[inline(always)]
            fn each<T: Copy>(of_lane: impl Fn(usize) -> T) -> [T; $count] {
                let mut each = MaybeUninit::<[T; $count]>::uninit();
                // SAFETY: the loop writes every entry. `array::from_fn` would not be inlined.
                unsafe {
                    for lane in 0..$count {
                        each.as_mut_ptr().cast::<T>().add(lane).write(of_lane(lane));
                    }
                    each.assume_init()
                }
            }

            #[inline(always)]
            fn from_fn(of_lane: impl Fn(usize) -> $real) -> Self {
                let mut lanes = [0.0; $count];
                for lane in 0..$count {
                    lanes[lane] = of_lane(lane);
                }
                must_cast(lanes)
            }

            #[inline(always)]
            fn lane(&self, lane: usize) -> $real {
                must_cast_ref::<_, [$real; $count]>(self)[lane]
            }

            #[inline(always)]
            fn interleave<'a, const N: usize>(
                of_lane: impl Fn(usize) -> &'a Vector<$real, N>,
            ) -> Vector<Self, N> {
                let mut vector = zeros();
                for k in 0..N {
                    vector[k] = Self::parts(Self::each(#[inline(always)] |lane| of_lane(lane)[k]));
                }
                vector
            }

            #[inline(always)]
            fn outlined<Home, T>(work: impl FnOnce() -> T) -> T {
                // SAFETY: these numbers exist only where the instructions were detected.
                unsafe { Home::with_avx2(work) }
            }
        }
    };
}

lanes!(
    F32x8(__m256) = [f32; 8],
    _mm256_fmadd_ps,
    Add::add = _mm256_add_ps,
    Sub::sub = _mm256_sub_ps,
    Mul::mul = _mm256_mul_ps
);
lanes!(
    F64x4(__m256d) = [f64; 4],
    _mm256_fmadd_pd,
    Add::add = _mm256_add_pd,
    Sub::sub = _mm256_sub_pd,
    Mul::mul = _mm256_mul_pd
);

impl F32x8 {
    /// The real and the imaginary parts. The shuffles stay within the halves of a register.
    #[inline(always)]
    fn parts(z: [Complex<f32>; 8]) -> Complex<Self> {
        let z: [f64; 8] = must_cast(z);
        let (a, b) = (must_cast([z[0], z[1], z[4], z[5]]), must_cast([z[2], z[3], z[6], z[7]]));
        // SAFETY: these numbers exist only where the instructions were detected.
        unsafe {
            Complex::new(
                Self(_mm256_shuffle_ps::<0x88>(a, b)),
                Self(_mm256_shuffle_ps::<0xDD>(a, b)),
            )
        }
    }
}

impl F64x4 {
    /// As [`F32x8::parts`].
    #[inline(always)]
    fn parts(z: [Complex<f64>; 4]) -> Complex<Self> {
        let (a, b) = (must_cast([z[0], z[2]]), must_cast([z[1], z[3]]));
        // SAFETY: these numbers exist only where the instructions were detected.
        unsafe { Complex::new(Self(_mm256_unpacklo_pd(a, b)), Self(_mm256_unpackhi_pd(a, b))) }
    }
}
