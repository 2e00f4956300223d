//! Leaving no partial file behind when the program is told to stop.

use std::ffi::c_int;
use std::{io, mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use twisted_clover_io::remove_unfinished_files;

use crate::stop_request;

/// Batch systems send the last three as a warning, and at a limit of time.
const STOPS: [c_int; 6] = [SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU];

/// The process still dies of the signal, so that a shell's loop stops too.
pub(crate) fn clean_up_on_stop() -> io::Result<()> {
    let mut signals = Signals::new([0; 0])?;
    let handle = signals.handle();
    // The thread comes first: a signal that is caught with nobody waiting would be lost.
    thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            if !stop_request::leave_to_command(signal == SIGINT) {
                remove_unfinished_files(|| drop(emulate_default_handler(signal)));
            }
        }
    })?;
    let mut stops = STOPS.into_iter().filter(|&signal| !is_ignored(signal));
    stops.try_for_each(|signal| handle.add_signal(signal))
}

/// Whether the program was started to outlive this signal, as by `nohup`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
