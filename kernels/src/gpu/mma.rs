//! The tensor cores, in the shapes that every card from sm_75 on has.
//!
//! A warp computes `C += A B`, with the matrices spread over its lanes. Lane `4 g + q` holds, in
//! words of neighbouring entries, the part q of row g of A, of column g of B, and of row g of C.
//! All lanes must make the same call.

use core::arch::asm;

/// 8 x 16 times 16 x 8 bytes, each side signed or not, in exact arithmetic.
#[inline(always)]
pub(crate) unsafe fn of_bytes(a: Bytes, b: Bytes, c: [i32; 2]) -> [i32; 2] {
    let [mut first, mut second] = c;
    macro_rules! mma {
        ($types:literal, $a:ident, $b:ident) => {
            // SAFETY: the instruction touches only its operands, and the whole warp gets here.
            unsafe {
                asm!(
                    concat!(
                        "mma.sync.aligned.m8n8k16.row.col.s32", $types,
                        ".s32 {{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}};"
                    ),
                    inout(reg32) first, inout(reg32) second, in(reg32) $a, in(reg32) $b,
                    options(nomem, nostack),
                )
            }
        };
    }
    match (a, b) {
        (Bytes::Signed(a), Bytes::Signed(b)) => mma!(".s8.s8", a, b),
        (Bytes::Signed(a), Bytes::Unsigned(b)) => mma!(".s8.u8", a, b),
        (Bytes::Unsigned(a), Bytes::Signed(b)) => mma!(".u8.s8", a, b),
        (Bytes::Unsigned(a), Bytes::Unsigned(b)) => mma!(".u8.u8", a, b),
    }
    [first, second]
}

/// 16 x 8 times 8 x 8 numbers in binary16, with sums in `f32`. A lane also has row `g + 8` of A and C.
#[inline(always)]
pub(crate) unsafe fn of_halves(a: [u32; 2], b: u32, mut c: [f32; 4]) -> [f32; 4] {
    // SAFETY: the instruction touches only its operands, and the whole warp gets here.
    unsafe {
        asm!(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32",
            "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{6}}}, {{{0}, {1}, {2}, {3}}};",
            inout(reg32) c[0], inout(reg32) c[1], inout(reg32) c[2], inout(reg32) c[3],
            in(reg32) a[0], in(reg32) a[1], in(reg32) b,
            options(nomem, nostack),
        );
    }
    c
}

/// Four integers in a word. Their kind must be known at compile time.
#[derive(Clone, Copy)]
pub(crate) enum Bytes {
    Signed(u32),
    Unsigned(u32),
}

/// `pick_bytes` with digits that may differ from lane to lane.
#[inline(always)]
pub(crate) fn permute_bytes(a: u32, b: u32, digits: u32) -> u32 {
    let word;
    // SAFETY: the instruction touches only its operands.
    unsafe {
        asm!(
            "prmt.b32 {}, {}, {}, {};",
            out(reg32) word, in(reg32) a, in(reg32) b, in(reg32) digits,
            options(pure, nomem, nostack),
        );
    }
    word
}
