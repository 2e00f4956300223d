//! A kernel that uses every primitive, so that a GPU's results can be compared with the host's.
//!
//! Where threads cooperate, the host takes the other form of the primitive, over arrays.

use bytemuck::{Pod, Zeroable, must_cast};
use half::f16;
#[cfg(not(target_arch = "nvptx64"))]
use twisted_clover_primitives::lanes::Lanes;
#[cfg(target_arch = "nvptx64")]
use twisted_clover_primitives::warp;
use twisted_clover_primitives::{
    functor::{self, BinaryOp},
    lanes::WARP_SIZE,
    magic::{Divisor, SignedDivisor},
    reduce,
    report::ErrorSlot,
    report_error_once,
    soft::SoftF64,
};
use twisted_clover_site::Complex;

/// The name of the PTX entry.
pub const NAME: &str = "self_test";

/// The 64-bit words that a thread writes, or leaves alone if it has fewer results.
pub const RESULTS: usize = 512;

/// The bits that a thread works on.
pub type Input = [u64; 4];

/// The arguments.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SelfTestArgs {
    /// One for each thread.
    pub inputs: *const Input,
    /// Zeros, for each thread.
    pub results: *mut [u64; RESULTS],
    /// Takes a report from each thread whose first word ends in a zero byte, with the next byte as its
    /// code. A GPU also prints one line.
    pub errors: *const ErrorSlot,
    /// A divisor set up on the host.
    pub divisor: Divisor,
    /// A signed divisor set up on the host.
    pub signed_divisor: SignedDivisor,
    /// The threads of a block, from 1 to 1024.
    pub threads: u32,
}

/// One thread.
struct Tester<'a> {
    args: &'a SelfTestArgs,
    /// Within the launch.
    index: u32,
    /// Within the block.
    thread: u32,
    written: usize,
}

impl Tester<'_> {
    /// The input of another thread of the block.
    fn input(&self, thread: u32) -> Input {
        // SAFETY: there is an input for each thread of each block.
        unsafe { *self.args.inputs.add((self.index - self.thread + thread) as usize) }
    }

    fn record<T: Pod>(&mut self, value: T) {
        for piece in bytemuck::bytes_of(&value).chunks(8) {
            let word = piece.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
            // SAFETY: each thread has the results at its own index.
            let results = unsafe { &mut *self.args.results.add(self.index as usize) };
            if let Some(result) = results.get_mut(self.written) {
                *result = word;
            }
            self.written += 1;
        }
    }

    /// The first thread of this warp, and the number of its threads.
    fn warp(&self) -> (u32, u32) {
        let first = self.thread / WARP_SIZE * WARP_SIZE;
        (first, (self.args.threads - first).min(WARP_SIZE))
    }

    fn division(&mut self) {
        let dividend = self.input(self.thread)[0] as u32;
        self.record(<[u32; 2]>::from(self.args.divisor.div_rem(dividend)));
        self.record(<[i32; 2]>::from(self.args.signed_divisor.div_rem(dividend.cast_signed())));
        self.record(<[u32; 2]>::from(Divisor::constant::<641>().div_rem(dividend)));
    }

    fn software_floats(&mut self) {
        let input = self.input(self.thread);
        let [a, b, c, _]: [SoftF64; 4] = must_cast(input);
        self.record([a + b, a - b, a * b, a / b, a.mul_add(b, c), a.sqrt()]);
        let word = input[3] as u32;
        self.record([SoftF64::from(word), word.cast_signed().into(), f32::from_bits(word).into()]);
        self.record([a.to_f32().to_bits(), a.partial_cmp(&b).map_or(2, |order| order as u32)]);
    }

    fn functors(&mut self) {
        use functor::*;

        let input = self.input(self.thread);
        let ([a, b, ..], [m, n, ..]): ([f64; 4], [i16; 16]) = (must_cast(input), must_cast(input));
        self.record([Maximum.apply(a, b), Minimum.apply(a, b), Identity.apply(a)]);
        let (m, n) = (i32::from(m), i32::from(n));
        self.record([Plus.apply(m, n), Minus.apply(m, n), Multiplies.apply(m, n)]);
        self.record(
            [
                Less.holds(&a, &b),
                LessEqual.holds(&a, &b),
                Greater.holds(&a, &b),
                GreaterEqual.holds(&a, &b),
                EqualTo.holds(&a, &b),
                NotEqualTo.holds(&a, &b),
            ]
            .map(u8::from),
        );
    }

    /// Value `which`, of two, of a thread.
    fn lane_value<T: Pod>(&self, thread: u32, which: usize) -> T {
        let input = self.input(thread);
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&input)[16 * which..][..size_of::<T>()])
    }

    /// Exchange, permute and rotate. A group that a partial warp cuts short has no defined result.
    fn lanes<const WIDTH: usize, const LEVEL: usize, T: Pod>(&mut self) {
        let lane = self.thread as usize % WIDTH;
        let count = 2 * LEVEL + 1;
        let group = self.thread - lane as u32;
        let is_whole = group + WIDTH as u32 <= self.args.threads;
        core::cfg_select! {
            target_arch = "nvptx64" => {
                let mask = warp::first_lanes_mask(self.warp().1);
                let (a, b): (T, T) = (self.lane_value(self.thread, 0), self.lane_value(self.thread, 1));
                // SAFETY: every thread of the block makes these calls.
                let results = unsafe {
                    let (low, high) = warp::exchange::<WIDTH, LEVEL, T>(mask, a, b);
                    [low, high, warp::permute::<WIDTH, LEVEL, T>(mask, a), warp::rotate::<WIDTH, T>(mask, a, count as u32)]
                };
            }
            _ => {
                let vector = |which| -> [T; WIDTH] {
                    let value = |k: usize| self.lane_value(group + k as u32, which);
                    if is_whole { core::array::from_fn(value) } else { [T::zeroed(); WIDTH] }
                };
                let (a, b) = (vector(0), vector(1));
                let (low, high) = a.exchange::<LEVEL>(b);
                let results = [low[lane], high[lane], a.permute::<LEVEL>()[lane], a.rotate(count)[lane]];
            }
        }
        self.record(if is_whole { results } else { Zeroable::zeroed() });
    }

    fn all_lanes<T: Pod>(&mut self) {
        macro_rules! levels {
            ($($width:literal: $($level:literal)*;)*) => { $($(self.lanes::<$width, $level, T>();)*)* };
        }
        levels!(2: 0; 4: 0 1; 8: 0 1 2; 16: 0 1 2 3; 32: 0 1 2 3 4;);
    }

    /// The reductions of this warp and this block, which their first threads record.
    fn reductions(&mut self, op: impl BinaryOp<f64>) {
        // Finite values of very different sizes, so that the order of a sum shows in its bits.
        let value = |thread| f64::from_bits(self.input(thread)[1] & !(0x7E0 << 52) | 0x3E0 << 52);
        let (first, lanes) = self.warp();
        core::cfg_select! {
            target_arch = "nvptx64" => {
                // SAFETY: every thread of the block makes these calls.
                let (of_warp, of_block) = unsafe {
                    (reduce::warp_reduce(value(self.thread), lanes, op), reduce::block_reduce(value(self.thread), op))
                };
            }
            _ => {
                let values = |start: u32, count: u32| -> std::vec::Vec<f64> {
                    (start..start + count).filter(|_| start == self.thread).map(value).collect()
                };
                let of_warp = reduce::warp_tree(&mut values(first, lanes), op).unwrap_or(0.0);
                let of_block = reduce::block_tree(&mut values(0, self.args.threads), op).unwrap_or(0.0);
            }
        }
        self.record(if self.thread == first { of_warp } else { 0.0 });
        self.record(if self.thread == 0 { of_block } else { 0.0 });
    }

    fn report(&self) {
        let [trigger, code, ..] = self.input(self.thread)[0].to_le_bytes();
        if trigger == 0 {
            // SAFETY: the slot outlives the launch, and is only written atomically.
            let errors = unsafe { &*self.args.errors };
            report_error_once!(errors, code.into(), self.index, "self-test report");
        }
    }
}

impl SelfTestArgs {
    /// The work of one thread.
    pub unsafe fn run(&self, block: u32, thread: u32) {
        let mut tester =
            Tester { args: self, index: block * self.threads + thread, thread, written: 0 };
        tester.division();
        tester.software_floats();
        tester.functors();
        tester.reductions(functor::Plus);
        tester.reductions(functor::Minus);
        tester.reductions(functor::Minimum);
        tester.all_lanes::<f16>();
        tester.all_lanes::<f32>();
        tester.all_lanes::<f64>();
        tester.all_lanes::<Complex<f32>>();
        tester.all_lanes::<Complex<f64>>();
        tester.report();
    }
}

#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn self_test(args: SelfTestArgs) {
    use crate::gpu::thread::{block_idx_x, thread_idx_x};

    // SAFETY: the host launches `threads` threads to a block, with an input for each.
    unsafe {
        core::arch::asm!("// directive: .maxntid {}", const reduce::MAX_BLOCK_SIZE);
        args.run(block_idx_x(), thread_idx_x());
    }
}
