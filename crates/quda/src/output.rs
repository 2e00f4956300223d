//! What the first rank prints. It goes through C's streams, and so keeps its place among the caller's lines.

use std::{
    ffi::{CStr, c_char},
    fmt,
    mem::MaybeUninit,
    ptr,
    sync::{Mutex, MutexGuard, PoisonError},
};

use libc::FILE;

use crate::{constants::QudaVerbosity, member::known, ranks};

struct Output {
    is_silent: bool,
    prefix: String,
    /// The address of the caller's stream; none for the standard output.
    stream: Option<usize>,
}

static OUTPUT: Mutex<Output> =
    Mutex::new(Output { is_silent: false, prefix: String::new(), stream: None });

fn output() -> MutexGuard<'static, Output> {
    OUTPUT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn flush() {
    // SAFETY: null stands for every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// Prints a line at any verbosity.
pub(crate) fn say(text: fmt::Arguments<'_>) {
    if !ranks::is_first() {
        return;
    }
    let Output { prefix, stream, .. } = &*output();
    let line = format!("{prefix}{text}\n");
    flush();
    match *stream {
        Some(stream) => {
            // SAFETY: the caller keeps its stream open.
            _ = unsafe { libc::fwrite(line.as_ptr().cast(), 1, line.len(), stream as _) }
        }
        None => print!("{line}"),
    }
}

/// Prints a line unless setVerbosityQuda has asked for silence.
pub(crate) fn summarise(text: fmt::Arguments<'_>) {
    let is_silent = output().is_silent;
    if !is_silent {
        say(text);
    }
}

/// Sets whether summaries are printed, what starts each line, and where it goes. A null `prefix` or
/// `stream` stays as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn setVerbosityQuda(
    verbosity: MaybeUninit<QudaVerbosity>,
    prefix: *const c_char,
    stream: *mut FILE,
) {
    let mut output = output();
    output.is_silent = known(verbosity) == Some(QudaVerbosity::QUDA_SILENT);
    if !prefix.is_null() {
        // SAFETY: the crate's rule.
        output.prefix = unsafe { CStr::from_ptr(prefix) }.to_string_lossy().into_owned();
    }
    if !stream.is_null() {
        output.stream = Some(stream as usize);
    }
}
