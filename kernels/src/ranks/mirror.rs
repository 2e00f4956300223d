//! What a mirror does in place of other ranks and of a network.

use twisted_clover_primitives::magic::Divisor;

use crate::launch::Thread;

/// `output[k] = factor input[k % length]`, with a thread for each word of the output.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RepeatArgs {
    /// The words of one rank. They may be the output, if that is no longer.
    pub input: *const i64,
    /// How many there are.
    pub length: Divisor,
    /// What each is multiplied by.
    pub factor: i64,
    /// The result.
    pub output: *mut i64,
}

#[inline(always)]
pub(crate) unsafe fn repeat(args: &RepeatArgs, thread: Thread) {
    let (_, own) = args.length.div_rem(thread.index);
    // SAFETY: `own` is below the input's length, and each thread writes a word of its own.
    unsafe {
        let word = args.input.add(own as usize).read();
        args.output.add(thread.index as usize).write(word.wrapping_mul(args.factor));
    }
}

/// Keeps its queue busy for this many nanoseconds, with one thread.
#[inline(always)]
pub(crate) unsafe fn delay(&nanoseconds: &u64, _: Thread) {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            use crate::gpu::thread::nanoseconds_now;

            let start = nanoseconds_now();
            while nanoseconds_now().wrapping_sub(start) < nanoseconds {}
        }
        _ => std::thread::sleep(core::time::Duration::from_nanos(nanoseconds)),
    }
}
