//! A signal to stop, for a command that saves its work first.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_POLLED: AtomicBool = AtomicBool::new(false);
static IS_MADE: AtomicBool = AtomicBool::new(false);

/// From now on a signal does not end the process, and the command must ask [`is_made`].
pub(crate) fn start_polling() {
    IS_POLLED.store(true, Relaxed);
}

pub(crate) fn is_made() -> bool {
    IS_MADE.load(Relaxed)
}

/// Notes a signal, and says whether the command will act on it. A second Ctrl-C does not wait for that.
/// Other signals do, since a batch system and a launcher may each send one.
#[cfg(unix)]
pub(crate) fn leave_to_command(is_from_keyboard: bool) -> bool {
    let is_repeated = IS_MADE.swap(true, Relaxed);
    IS_POLLED.load(Relaxed) && !(is_repeated && is_from_keyboard)
}
