//! MILC files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twisted_clover_io_fuzz::read(b"\0\0", bytes));
