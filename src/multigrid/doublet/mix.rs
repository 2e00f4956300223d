//! Mixing the flavours of doublets that are in segments.

use twisted_clover_kernels::{
    coarse::{
        mix::{MixArgs, THREADS},
        table,
    },
    layout::patches::Segments,
};

use crate::{
    base::{
        error::{Error, Result},
        geometry::{divisor, grid},
        sites::Sites,
    },
    device::launch::Call,
    field::view::{Content, View, ViewMut},
    operator::mixing::Mixings,
};

/// `vectors = mixing vectors`, where the chirality changes after each `run` of segments.
pub(in crate::multigrid) fn mix_in_place(
    mixings: &Mixings,
    run: u32,
    vectors: &mut ViewMut<'_>,
) -> Result<()> {
    mix(mixings, run, None, vectors)
}

/// `output += mixing input`, on a coarse level.
pub(super) fn add_mixed(
    mixings: &Mixings,
    input: View<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    mix(mixings, 1, Some(input), output)
}

fn mix(
    mixings: &Mixings,
    run: u32,
    added: Option<View<'_>>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let space = output.space();
    space.parity()?;
    let (Content::Segments(count), 2) = (space.content, space.flavours) else {
        return Err(Error::Unsupported("mixing anything but the segments of doublets"));
    };
    let args = MixArgs {
        mixings: mixings.covering(space.shape.sources)?,
        run: divisor(run),
        input: Segments::of(added.unwrap_or(output.view()).tiles_in("input", space)?, count),
        output: Segments::of(output.tiles(), count),
        adds: added.is_some(),
    };
    let threads = grid(count * THREADS, Sites::Even.batch(space.shape.sources));
    // SAFETY: both fields have this many segments of each flavour, and each doublet has its mixing.
    unsafe { Call::new(table::coarse_mix(), threads, args)?.run(space.lattice.device()) }
}
