//! Where a heatbath takes up its random numbers, so that no loop of short chains repeats them.

use num_complex::Complex;

use crate::{
    base::error::Result,
    field::links::{LinkField, ROUGHNESS},
};

/// The entries of a provenance that a chain writes and reads.
pub(super) const SEED: &str = "SEED";
pub(super) const SWEEPS_DONE: &str = "SEQUENCE_NUMBER";
pub(super) const STREAM: &str = "STREAM";

/// A chain's place in its random numbers, whose key is the seed XOR `stream`.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) stream: u64,
    pub(super) sweeps_done: u32,
}

impl Place {
    /// The place at which a chain left these links, or the very start for seeded links.
    pub(super) fn carried_by(links: &LinkField) -> Option<Self> {
        let entry = |name: &str| {
            links.history.provenance.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
        };
        if entry(ROUGHNESS).is_some() {
            return Some(Self::default());
        }
        // Without a seed the number is no count of ours: every NERSC file has one.
        entry(SEED)?;
        let stream = entry(STREAM).map_or(Ok(0), |text| text.parse()).ok()?;
        Some(Self { stream, sweeps_done: entry(SWEEPS_DONE)?.parse().ok()? })
    }

    /// The start of a stream that is a hash of the four links at the origin, which every sweep changes
    /// and every grid of ranks sees alike. The unit field gets the stream 0 of a cold start.
    pub(super) fn derived_from(links: &LinkField) -> Result<Self> {
        let lattice = links.lattice();
        let mut hash = 0_u64;
        for link in links.first_links()?.iter().take(4).filter(|_| lattice.origin() == [0; 4]) {
            for (k, entry) in link.0.iter().enumerate() {
                let Complex { re, im } = entry - f64::from(k % 4 == 0);
                // Adding zero makes both zeros alike.
                for bits in [re, im].map(|part| (part + 0.0).to_bits()) {
                    hash = (hash ^ bits).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
                }
            }
        }
        let words = lattice.ranks().gather(&[hash as u32, (hash >> 32) as u32])?;
        let hashes = words.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32);
        Ok(Self { stream: hashes.max().unwrap_or(0), sweeps_done: 0 })
    }
}
