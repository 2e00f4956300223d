//! Copying chosen segments or patches, on their way between ranks.

use twisted_clover_primitives::magic::Divisor;

use crate::{launch::Thread, layout::patches::Segments};

/// The bytes that a thread copies: two numbers of a segment.
pub const PIECE_BYTES: usize = 16;

/// `output[k] = input[chosen[k]]` for each source, bit for bit. A record is found like a segment, and
/// may be longer than one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SelectArgs {
    /// The records to choose from, which the launch does not write.
    pub input: Segments,
    /// For each record of the output, that of the input. If null, each takes its own number.
    pub chosen: *const u32,
    /// The pieces of a record.
    pub pieces: Divisor,
    /// The result.
    pub output: Segments,
}

/// A thread for each piece of each record.
#[inline(always)]
pub(crate) unsafe fn select(args: &SelectArgs, thread: Thread) {
    let (record, piece) = args.pieces.div_rem(thread.index);
    // SAFETY: `chosen` lists records of the input, and each thread writes a piece of its own.
    unsafe {
        let chosen = if args.chosen.is_null() { record } else { *args.chosen.add(record as usize) };
        let values = args.input.load::<2>(thread.member, chosen, 2 * piece);
        args.output.store(thread.member, record, 2 * piece, &values);
    }
}
