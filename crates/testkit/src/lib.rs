//! The fixtures that more than one of twisted-clover's test suites uses.

#![expect(missing_docs, reason = "a fixture has a comment only where its name is not enough")]

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "library")]
pub mod device;
#[cfg(feature = "library")]
pub mod dynamics;
#[cfg(feature = "library")]
pub mod fields;
pub mod files;
#[cfg(target_os = "linux")]
pub mod fork;
pub mod mpirun;
#[cfg(feature = "library")]
pub mod setup;
#[cfg(feature = "library")]
pub mod systems;

/// Keeps the other tests of this suite that call it waiting.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[macro_export]
macro_rules! assert_error {
    ($result:expr, $error:pat $(if $guard:expr)?) => {
        match $result.map(drop) {
            Err($error) $(if $guard)? => {}
            other => panic!("expected {}, but got {other:?}", stringify!($error $(if $guard)?)),
        }
    };
}
