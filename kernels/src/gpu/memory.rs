//! Vector loads and stores of global memory, with the caching that each array deserves.

use core::mem::MaybeUninit;

use bytemuck::Pod;

/// How a load uses the caches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Memory that this launch may also write.
    Coherent,
    /// Memory that this launch never writes.
    ReadOnly,
    /// Read-only and used once, so evicted first: it leaves the L2 cache to the spinors.
    Streaming,
}

/// What one instruction moves. On the GPU its address must be a multiple of its size.
trait Piece: Pod {
    unsafe fn load(address: *const u8, access: Access) -> Self;
    unsafe fn store(self, address: *mut u8);
}

#[cfg(not(target_arch = "nvptx64"))]
impl<T: Pod> Piece for T {
    #[inline(always)]
    unsafe fn load(address: *const u8, _access: Access) -> Self {
        // SAFETY: the caller passes an address with a readable `T`.
        unsafe { address.cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, address: *mut u8) {
        // SAFETY: the caller passes an address with room for a `T` that no other thread uses.
        unsafe { address.cast::<T>().write_unaligned(self) }
    }
}

#[cfg(target_arch = "nvptx64")]
macro_rules! piece {
    ($piece:ty, $suffix:literal, $registers:literal, $class:ident: $($word:ident)*) => {
        impl Piece for $piece {
            #[inline(always)]
            unsafe fn load(address: *const u8, access: Access) -> Self {
                let ($($word,)*);
                macro_rules! load {
                    ($instruction:literal) => {
                        // SAFETY: the caller passes a readable, aligned global address.
                        unsafe {
                            core::arch::asm!(
                                concat!($instruction, $suffix, " ", $registers, ", [{address}];"),
                                $(out($class) $word,)*
                                address = in(reg64) address,
                                options(readonly, nostack),
                            )
                        }
                    };
                }
                match access {
                    Access::Coherent => load!("ld.global"),
                    Access::ReadOnly => load!("ld.global.nc"),
                    Access::Streaming => load!("ld.global.cs.nc"),
                }
                [$($word),*]
            }

            #[inline(always)]
            unsafe fn store(self, address: *mut u8) {
                let [$($word),*] = self;
                // SAFETY: the caller passes an aligned global address that no other thread uses.
                unsafe {
                    core::arch::asm!(
                        concat!("st.global", $suffix, " [{address}], ", $registers, ";"),
                        $(in($class) $word,)*
                        address = in(reg64) address,
                        options(nostack),
                    )
                }
            }
        }
    };
}

#[cfg(target_arch = "nvptx64")]
mod pieces {
    use super::{Access, Piece};

    piece!([u32; 1], ".b32", "{}", reg32: a);
    piece!([u32; 2], ".v2.b32", "{{{}, {}}}", reg32: a b);
    piece!([u32; 4], ".v4.b32", "{{{}, {}, {}, {}}}", reg32: a b c d);
    piece!([u64; 2], ".v2.b64", "{{{}, {}}}", reg64: a b);
}

/// Copies `bytes` (4, 8 or 16) from global memory into `record`, starting at its byte `at`.
#[inline(always)]
pub(crate) unsafe fn load_part<T: Pod>(
    record: &mut T,
    at: usize,
    bytes: usize,
    address: *const u8,
    access: Access,
) {
    let part = &mut bytemuck::bytes_of_mut(record)[at..at + bytes];
    macro_rules! load {
        ($piece:ty) => {
            // SAFETY: the caller passes `bytes` readable bytes, aligned to that size.
            part.copy_from_slice(bytemuck::bytes_of(&unsafe { <$piece>::load(address, access) }))
        };
    }
    match bytes {
        4 => load!([u32; 1]),
        8 => load!([u32; 2]),
        // Whole 64-bit registers spare the compiler from splicing doubles together.
        _ if align_of::<T>() == 8 => load!([u64; 2]),
        _ => load!([u32; 4]),
    }
}

/// An entry of a list of words that the launch never writes. Unlike a plain read, this lets the
/// assembler see that threads which read the same entry take the same branches.
#[inline(always)]
pub(crate) unsafe fn listed<T: Pod>(list: *const T, index: u32) -> T {
    let mut entry = T::zeroed();
    for word in 0..size_of::<T>() / 4 {
        // SAFETY: the caller passes an entry of the list, and the word lies within it.
        unsafe {
            let address = list.add(index as usize).cast::<u8>().add(4 * word);
            load_part(&mut entry, 4 * word, 4, address, Access::ReadOnly);
        }
    }
    entry
}

/// Copies `bytes` (4, 8 or 16) of `record`, starting at its byte `at`, to global memory.
#[inline(always)]
pub(crate) unsafe fn store_part<T: Pod>(record: &T, at: usize, bytes: usize, address: *mut u8) {
    let part = &bytemuck::bytes_of(record)[at..at + bytes];
    macro_rules! store {
        ($piece:ty) => {
            // SAFETY: the caller passes `bytes` aligned bytes that no other thread uses.
            unsafe { bytemuck::pod_read_unaligned::<$piece>(part).store(address) }
        };
    }
    match bytes {
        4 => store!([u32; 1]),
        8 => store!([u32; 2]),
        _ if align_of::<T>() == 8 => store!([u64; 2]),
        _ => store!([u32; 4]),
    }
}

/// Starts bringing `address` into the cache, without holding a register for it.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    core::cfg_select! {
        // SAFETY: a prefetch changes no memory and never faults.
        target_arch = "nvptx64" => unsafe {
            core::arch::asm!("prefetch.global.L2 [{}];", in(reg64) address, options(readonly, nostack))
        },
        // SAFETY: as above.
        target_arch = "x86_64" => unsafe {
            use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(address.cast())
        },
        _ => { let _ = address; }
    }
}

/// On the CPU, reads a byte of each cache line in order. Its own prefetcher follows such reads, but not
/// those of one site's pieces. That saves a site operator a third of its time, where hints save nothing.
#[inline(always)]
pub(crate) unsafe fn read_through(start: *const u8, bytes: usize) {
    const CACHE_LINE: usize = 64;

    if cfg!(not(target_arch = "nvptx64")) {
        for line in 0..bytes / CACHE_LINE {
            // SAFETY: the caller passes bytes that no other thread writes. They need not be initialised.
            unsafe { start.add(line * CACHE_LINE).cast::<MaybeUninit<u8>>().read_volatile() };
        }
    }
}
