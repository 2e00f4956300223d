//! Arrays in the shared memory of a thread block; on the CPU, on the stack.

use bytemuck::Pod;

/// `TIMES` times `N` values that all threads of a team see. Each must be written before it is read.
///
/// Indices must be below that count, and those of a pair even. A value is a multiple of 8 bytes long.
pub(crate) struct SharedArray<T, const N: usize, const TIMES: usize = 1> {
    #[cfg(target_arch = "nvptx64")]
    address: u32,
    #[cfg(target_arch = "nvptx64")]
    values: core::marker::PhantomData<T>,
    #[cfg(not(target_arch = "nvptx64"))]
    values: [[T; N]; TIMES],
}

#[cfg(target_arch = "nvptx64")]
impl<T: Pod, const N: usize, const TIMES: usize> SharedArray<T, N, TIMES> {
    /// Each copy of this code declares its own memory, so call it once, at the start of a kernel.
    #[inline(always)]
    pub(crate) fn new() -> Self {
        const { assert!(size_of::<T>().is_multiple_of(8)) };
        let address;
        // SAFETY: this only takes the address of a new buffer, whose name ends with the braces.
        unsafe {
            core::arch::asm!(
                "{{ .shared .align 16 .b8 values[{bytes}]; mov.u32 {address}, values; }}",
                bytes = const size_of::<T>() * N * TIMES,
                address = out(reg32) address,
                options(nostack),
            );
        }
        Self { address, values: core::marker::PhantomData }
    }

    #[inline(always)]
    fn address_of(&self, index: u32) -> u32 {
        self.address + index * size_of::<T>() as u32
    }

    #[inline(always)]
    pub(crate) unsafe fn get(&self, index: u32) -> T {
        // SAFETY: the index is within the array.
        unsafe { load(self.address_of(index)) }
    }

    #[inline(always)]
    pub(crate) unsafe fn pair(&self, index: u32) -> [T; 2] {
        // SAFETY: the index is even and within the array.
        unsafe { load(self.address_of(index)) }
    }

    #[inline(always)]
    pub(crate) unsafe fn set(&mut self, index: u32, value: T) {
        let bytes = bytemuck::bytes_of(&value);
        for piece in 0..size_of::<T>() / 8 {
            let [a, b]: [u32; 2] = bytemuck::pod_read_unaligned(&bytes[8 * piece..][..8]);
            // SAFETY: the index is within the array.
            unsafe {
                core::arch::asm!(
                    "st.shared.v2.b32 [{}], {{{}, {}}};",
                    in(reg32) self.address_of(index) + 8 * piece as u32, in(reg32) a, in(reg32) b,
                    options(nostack),
                );
            }
        }
    }
}

/// Reads shared memory in pieces of 16 bytes if the value is a multiple of that, and else of 8.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
unsafe fn load<T: Pod>(address: u32) -> T {
    let mut value = T::zeroed();
    let length = if size_of::<T>().is_multiple_of(16) { 16 } else { 8 };
    for piece in 0..size_of::<T>() / length {
        let at = piece * length;
        let [a, b]: [u32; 2];
        let [mut c, mut d] = [0_u32; 2];
        // SAFETY: the caller passes the address of a value, which is a multiple of its pieces.
        unsafe {
            if length == 16 {
                core::arch::asm!(
                    "ld.shared.v4.b32 {{{}, {}, {}, {}}}, [{}];",
                    out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d,
                    in(reg32) address + at as u32,
                    options(readonly, nostack),
                );
            } else {
                core::arch::asm!(
                    "ld.shared.v2.b32 {{{}, {}}}, [{}];",
                    out(reg32) a, out(reg32) b, in(reg32) address + at as u32,
                    options(readonly, nostack),
                );
            }
        }
        bytemuck::bytes_of_mut(&mut value)[at..at + length]
            .copy_from_slice(&bytemuck::bytes_of(&[a, b, c, d])[..length]);
    }
    value
}

#[cfg(not(target_arch = "nvptx64"))]
impl<T: Pod, const N: usize, const TIMES: usize> SharedArray<T, N, TIMES> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { values: bytemuck::Zeroable::zeroed() }
    }

    #[inline(always)]
    pub(crate) unsafe fn get(&self, index: u32) -> T {
        // SAFETY: the index is within the array.
        unsafe { *self.values.as_flattened().get_unchecked(index as usize) }
    }

    #[inline(always)]
    pub(crate) unsafe fn pair(&self, index: u32) -> [T; 2] {
        // SAFETY: the pair is within the array.
        unsafe { [self.get(index), self.get(index + 1)] }
    }

    #[inline(always)]
    pub(crate) unsafe fn set(&mut self, index: u32, value: T) {
        // SAFETY: the index is within the array.
        unsafe { *self.values.as_flattened_mut().get_unchecked_mut(index as usize) = value }
    }
}
