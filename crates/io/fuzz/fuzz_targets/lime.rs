//! ILDG, SciDAC and tmLQCD files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twisted_clover_io_fuzz::read(
    b"\x45\x67\x89\xab",
    bytes
));
