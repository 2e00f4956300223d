//! Mixing the flavours of doublets, on a coarse level of a multigrid.

use twisted_clover_site::complex::VectorOps;

use crate::{
    launch::Thread,
    layout::{
        mixing::{Mixing, mixed},
        patches::{SEGMENT, Segments},
        per_source::PerSource,
    },
};

/// The threads of a segment. Each takes two numbers of both flavours.
pub const THREADS: u32 = SEGMENT as u32 / 2;

/// `output = mixing input`, or `output += mixing input`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MixArgs {
    /// One for each doublet.
    pub mixings: PerSource<Mixing>,
    /// Its two runs are the flavours. It may be the output.
    pub input: Segments,
    /// The result, likewise.
    pub output: Segments,
    /// Whether the product is added to the output.
    pub adds: bool,
}

#[inline(always)]
pub(crate) unsafe fn mix(args: &MixArgs, thread: Thread) {
    let (segment, entry) = (thread.index / THREADS, 2 * (thread.index % THREADS));
    let (source, segments) = (thread.member, [segment, args.input.first_length + segment]);
    // SAFETY: the grid covers one flavour of each source, and a thread reads its own entries before it
    // writes them.
    unsafe {
        let Mixing([upper, lower]) = args.mixings.get(source);
        let matrix = if segment.is_multiple_of(2) { upper } else { lower };
        let up = args.input.load::<2>(source, segments[0], entry);
        let down = args.input.load::<2>(source, segments[1], entry);
        let mut result = mixed(&matrix, [&up, &down]);
        for flavour in 0..2 {
            if args.adds {
                let old = args.output.load(source, segments[flavour], entry);
                result[flavour] = result[flavour].plus_scaled(1.0, &old);
            }
        }
        for flavour in 0..2 {
            args.output.store(source, segments[flavour], entry, &result[flavour]);
        }
    }
}
