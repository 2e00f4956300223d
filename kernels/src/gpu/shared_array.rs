//! Complex numbers in the shared memory of a thread block; on the CPU, on the stack.

use twisted_clover_site::Complex;

/// `TIMES` times `N` numbers that all threads of a team see. Each must be written before it is read.
///
/// Indices must be below that count, and those of a pair even.
pub(crate) struct SharedArray<const N: usize, const TIMES: usize = 1> {
    #[cfg(target_arch = "nvptx64")]
    address: u32,
    #[cfg(not(target_arch = "nvptx64"))]
    values: [[Complex<f32>; N]; TIMES],
}

#[cfg(target_arch = "nvptx64")]
impl<const N: usize, const TIMES: usize> SharedArray<N, TIMES> {
    /// Each copy of this code declares its own memory, so call it once, at the start of a kernel.
    #[inline(always)]
    pub(crate) fn new() -> Self {
        let address;
        // SAFETY: this only takes the address of a new buffer, whose name ends with the braces.
        unsafe {
            core::arch::asm!(
                "{{ .shared .align 16 .b64 numbers[{length}]; mov.u32 {address}, numbers; }}",
                length = const N * TIMES,
                address = out(reg32) address,
                options(nostack),
            );
        }
        Self { address }
    }

    #[inline(always)]
    fn address_of(&self, index: u32) -> u32 {
        self.address + index * size_of::<Complex<f32>>() as u32
    }

    #[inline(always)]
    pub(crate) unsafe fn get(&self, index: u32) -> Complex<f32> {
        let (re, im);
        // SAFETY: the index is within the array.
        unsafe {
            core::arch::asm!(
                "ld.shared.v2.f32 {{{}, {}}}, [{}];",
                out(reg32) re, out(reg32) im, in(reg32) self.address_of(index),
                options(readonly, nostack),
            );
        }
        Complex::new(re, im)
    }

    #[inline(always)]
    pub(crate) unsafe fn pair(&self, index: u32) -> [Complex<f32>; 2] {
        let (a, b, c, d);
        // SAFETY: the index is even and within the array.
        unsafe {
            core::arch::asm!(
                "ld.shared.v4.f32 {{{}, {}, {}, {}}}, [{}];",
                out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d,
                in(reg32) self.address_of(index),
                options(readonly, nostack),
            );
        }
        [Complex::new(a, b), Complex::new(c, d)]
    }

    #[inline(always)]
    pub(crate) unsafe fn set(&mut self, index: u32, value: Complex<f32>) {
        // SAFETY: the index is within the array.
        unsafe {
            core::arch::asm!(
                "st.shared.v2.f32 [{}], {{{}, {}}};",
                in(reg32) self.address_of(index), in(reg32) value.re, in(reg32) value.im,
                options(nostack),
            );
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<const N: usize, const TIMES: usize> SharedArray<N, TIMES> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { values: [twisted_clover_site::complex::zeros(); TIMES] }
    }

    #[inline(always)]
    pub(crate) unsafe fn get(&self, index: u32) -> Complex<f32> {
        // SAFETY: the index is within the array.
        unsafe { *self.values.as_flattened().get_unchecked(index as usize) }
    }

    #[inline(always)]
    pub(crate) unsafe fn pair(&self, index: u32) -> [Complex<f32>; 2] {
        // SAFETY: the pair is within the array.
        unsafe { [self.get(index), self.get(index + 1)] }
    }

    #[inline(always)]
    pub(crate) unsafe fn set(&mut self, index: u32, value: Complex<f32>) {
        // SAFETY: the index is within the array.
        unsafe { *self.values.as_flattened_mut().get_unchecked_mut(index as usize) = value }
    }
}
