//! openQCD and DDalphaAMG files, which have no magic number, and the recognition of all others.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twisted_clover_io_fuzz::read(b"", bytes));
