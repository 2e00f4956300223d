//! Dot products of 16-bit integers with bytes, which take one instruction on a GPU.

/// `sum` plus each half of `halves` times a byte of the first or the second `PAIR` of `bytes`. All are
/// signed.
#[inline(always)]
pub(crate) fn add_pair_product<const PAIR: usize>(halves: u32, bytes: u32, sum: i32) -> i32 {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            let total;
            macro_rules! dot {
                ($instruction:literal) => {
                    // SAFETY: the instruction touches only its operands.
                    unsafe {
                        core::arch::asm!(
                            concat!($instruction, " {}, {}, {}, {};"),
                            out(reg32) total, in(reg32) halves, in(reg32) bytes, in(reg32) sum,
                            options(pure, nomem, nostack),
                        )
                    }
                };
            }
            if PAIR == 0 { dot!("dp2a.lo.s32.s32") } else { dot!("dp2a.hi.s32.s32") }
            total
        }
        _ => {
            let half = |k: usize| i32::from((halves >> (16 * k)) as i16);
            let byte = |k: usize| i32::from((bytes >> (16 * PAIR + 8 * k)) as i8);
            sum + half(0) * byte(0) + half(1) * byte(1)
        }
    }
}
