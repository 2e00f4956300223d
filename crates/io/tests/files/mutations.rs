//! Seeded damage to valid files never makes a reader panic or claim more than the file holds.

use std::fs;

use twisted_clover_testkit::files::{exercise::every_reader, samples::of_every_parser};

use crate::scratch::Scratch;

fn mutate(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    // Half of the changes go to the front, where the headers are.
    let reach = if rng.bool() { bytes.len() } else { bytes.len().min(300) };
    let at = rng.usize(..reach);
    let span = at..bytes.len().min(at + rng.usize(1..=8));
    match rng.u8(..6) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => bytes[at] = rng.u8(b'0'..=b'9'),
        2 => bytes[span].fill([0, 0x7f, 0xff][rng.usize(..3)]),
        3 => bytes.truncate(at + 1),
        4 => drop(bytes.splice(span, *b"99999999999")),
        _ => bytes.extend_from_within(at..),
    }
}

#[test]
fn mutated_files_are_read_or_refused() {
    let mut rng = fastrand::Rng::with_seed(1);
    let scratch = Scratch::new();
    for (_, original) in of_every_parser() {
        for _ in 0..100 {
            let mut bytes = original.clone();
            (0..rng.u8(1..=3)).for_each(|_| mutate(&mut bytes, &mut rng));
            fs::write(&scratch, bytes).unwrap();
            every_reader(scratch.as_ref());
            fs::remove_file(&scratch).unwrap();
        }
    }
}
