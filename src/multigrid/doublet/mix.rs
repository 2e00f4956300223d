//! Mixing the flavours of doublets on a coarse level.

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
        geometry::grid,
        sites::Sites,
    },
    device::launch::Call,
    field::view::{Content, View, ViewMut},
    operator::mixing::Mixings,
};

/// `vectors = mixing vectors`.
pub(in crate::multigrid) fn mix_in_place(
    mixings: &Mixings,
    vectors: &mut ViewMut<'_>,
) -> Result<()> {
    mix(mixings, None, vectors)
}

/// `output += mixing input`.
pub(super) fn add_mixed(
    mixings: &Mixings,
    input: View<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    mix(mixings, Some(input), output)
}

fn mix(mixings: &Mixings, added: Option<View<'_>>, output: &mut ViewMut<'_>) -> Result<()> {
    let space = output.space();
    space.parity()?;
    let (Content::Segments(count), 2) = (space.content, space.flavours) else {
        return Err(Error::Unsupported("mixing anything but the segments of doublets"));
    };
    let args = MixArgs {
        mixings: mixings.covering(space.shape.sources)?,
        input: Segments::of(added.unwrap_or(output.view()).tiles_in("input", space)?, count),
        output: Segments::of(output.tiles(), count),
        adds: added.is_some(),
    };
    let threads = grid(count * THREADS, Sites::Even.batch(space.shape.sources));
    // SAFETY: both fields have this many segments of each flavour, and each doublet has its mixing.
    unsafe { Call::new(table::coarse_mix(), threads, args)?.run(space.lattice.device()) }
}
