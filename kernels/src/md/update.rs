//! The link update `U = exp(step P) U`, with the four directions as members.

use twisted_clover_site::{color::ColorMatrix, complex::VectorOps, momentum::Momentum};

use super::momenta::momentum;
use crate::{
    launch::Thread,
    layout::{
        Load, Store,
        links::{Links, TiledLinks, TwoRows},
        tiles::Tiles,
    },
};

/// The largest step, by magnitude. Times any momentum, its square is still finite.
pub const LARGEST_STEP: f64 = 1e9;

/// The arguments of an update.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UpdateArgs {
    /// The old links.
    pub from: Links,
    /// Takes the new ones. It may be `from`.
    pub to: Links,
    /// All finite; or [`Tiles::NONE`], only to reunitarise.
    pub momenta: Tiles,
    /// The time for which the links move.
    pub step: f64,
}

/// The update, which always reunitarises. A third row that is rebuilt takes on the errors of both
/// others, and the next rotation spreads them back, so they would grow exponentially.
#[inline(always)]
pub(crate) unsafe fn move_links(args: &UpdateArgs, thread: Thread) {
    type Stored = TiledLinks<f64, TwoRows>;
    // SAFETY: each thread has its own link, which it reads before it writes.
    unsafe {
        let mut link = ColorMatrix(Stored::load(&args.from, thread));
        if !args.momenta.base.is_null() {
            let momentum = momentum(&args.momenta, thread);
            link = Momentum(momentum.0.scaled(args.step)).exp().special_product(&link);
        }
        Stored::store(&args.to, thread, &link.reunitarised().0);
    }
}
