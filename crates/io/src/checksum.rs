//! The three checksums, in parts that can be combined in any order.

use std::iter::Sum;

use twisted_clover_site::Extents;

use crate::number::ByteOrder;
use crate::sub_lattice::SubLattice;

/// One sub-lattice's share of a field's checksum.
///
/// Parts combine in any order. They also record which sites they cover, so that a missing or
/// repeated part is noticed even in a format without a checksum.
///
/// ```
/// use twisted_clover_io::ChecksumPart;
///
/// # let parts = [ChecksumPart::default(); 2];
/// let messages = parts.map(ChecksumPart::to_bytes);
/// let whole: ChecksumPart = messages.into_iter().map(ChecksumPart::from_bytes).sum();
/// assert_eq!(whole, parts[0].combine(parts[1]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ChecksumPart {
    /// The two words of the SciDAC and MILC checksums, which combine by xor.
    rotated: [u32; 2],
    /// The NERSC checksum, which combines by addition.
    word_sum: u32,
    sites: u64,
    /// The sum of the sites' lexicographic indices, which tells whether parts tile the lattice.
    lexicographic_sum: u64,
    narrowing: Narrowing,
}

/// What rounding from f64 to f32 does to a part. Of two parts, the later variant holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Narrowing {
    /// There is none, or every value is zero.
    #[default]
    Exact,
    /// Every value underflows.
    Loses,
    /// Some do not, so that the others are only a tail.
    Keeps,
}

impl Narrowing {
    /// What rounding does to values whose largest is `peak`.
    pub(crate) fn of(peak: f64) -> Self {
        match peak {
            0.0 => Self::Exact,
            _ if peak < f32::MIN_POSITIVE.into() => Self::Loses,
            _ => Self::Keeps,
        }
    }
}

impl ChecksumPart {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const BYTES: usize = 32;

    /// The share of both sub-lattices together.
    #[must_use]
    pub fn combine(self, other: Self) -> Self {
        Self {
            rotated: [0, 1].map(|i| self.rotated[i] ^ other.rotated[i]),
            word_sum: self.word_sum.wrapping_add(other.word_sum),
            sites: self.sites.wrapping_add(other.sites),
            lexicographic_sum: self.lexicographic_sum.wrapping_add(other.lexicographic_sum),
            narrowing: self.narrowing.max(other.narrowing),
        }
    }

    /// Bytes to send to another process. They do not depend on the machine's byte order.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let rotated = u64::from(self.rotated[0]) << 32 | u64::from(self.rotated[1]);
        let word_sum = (self.narrowing as u64) << 32 | u64::from(self.word_sum);
        let words = [rotated, word_sum, self.sites, self.lexicographic_sum];
        bytemuck::cast(words.map(u64::to_le))
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let words: [u64; 4] = bytemuck::cast(bytes);
        let [rotated, word_sum, sites, lexicographic_sum] = words.map(u64::from_le);
        let rotated = [(rotated >> 32) as u32, rotated as u32];
        let narrowing = match word_sum >> 32 {
            0 => Narrowing::Exact,
            1 => Narrowing::Loses,
            _ => Narrowing::Keeps,
        };
        Self { rotated, word_sum: word_sum as u32, sites, lexicographic_sum, narrowing }
    }

    /// The same sums, as if their sites were all of the `lattice`: for one process that stands in for
    /// many, and leaves the rest of a file empty. No stable interface.
    #[doc(hidden)]
    #[must_use]
    pub fn standing_for_all(self, lattice: Extents) -> Self {
        let Self { sites, lexicographic_sum, .. } = Self::covering(lattice, lattice.into());
        Self { sites, lexicographic_sum, ..self }
    }

    pub(crate) fn with_narrowing(self, narrowing: Narrowing) -> Self {
        Self { narrowing, ..self }
    }

    /// Whether the values of these parts all underflowed on their way.
    pub(crate) fn is_lost(self) -> bool {
        self.narrowing == Narrowing::Loses
    }

    /// The record of which sites `part` has, with nothing summed.
    pub(crate) fn covering(lattice: Extents, part: SubLattice) -> Self {
        let sites = part.volume() as u128;
        // A box is symmetric about its centre, so the mean of its lexicographic indices is that of
        // two opposite corners.
        let corners =
            [0, part.volume() - 1].map(|site| part.lexicographic_in(lattice, site) as u128);
        let lexicographic_sum = (sites * (corners[0] + corners[1]) / 2) as u64;
        Self { sites: sites as u64, lexicographic_sum, ..Self::default() }
    }

    pub(crate) fn covers(self, lattice: Extents) -> bool {
        let whole = Self::covering(lattice, lattice.into());
        (self.sites, self.lexicographic_sum) == (whole.sites, whole.lexicographic_sum)
    }

    fn mix(&mut self, word: u32, index: u64) {
        self.rotated[0] ^= word.rotate_left((index % 29) as u32);
        self.rotated[1] ^= word.rotate_left((index % 31) as u32);
    }
}

impl Sum for ChecksumPart {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Self::combine)
    }
}

/// A checksum's algorithm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Algorithm {
    /// The CRC-32 of each site, rotated by the site's lexicographic index.
    Scidac,
    /// Each 32-bit word, rotated by its index.
    Milc,
    /// The sum of the 32-bit words.
    Nersc,
}

impl Algorithm {
    /// Sums consecutive sites as they lie in the file, from the index `first_lexicographic` on.
    pub(crate) fn sum(
        self,
        bytes: &[u8],
        first_lexicographic: u64,
        site_bytes: usize,
        order: ByteOrder,
    ) -> ChecksumPart {
        let mut part = ChecksumPart::default();
        let words = bytes.as_chunks().0.iter().map(|&word| order.word(word));
        match self {
            Self::Scidac => {
                for (site, lexicographic) in
                    bytes.chunks_exact(site_bytes).zip(first_lexicographic..)
                {
                    part.mix(crc32fast::hash(site), lexicographic);
                }
            }
            Self::Milc => {
                for (word, index) in words.zip(first_lexicographic * (site_bytes as u64 / 4)..) {
                    part.mix(word, index);
                }
            }
            Self::Nersc => part.word_sum = words.fold(0, u32::wrapping_add),
        }
        part
    }

    /// The checksum of a field whose parts combine to `whole`.
    pub(crate) fn finish(self, whole: ChecksumPart) -> Checksum {
        let words = if self == Self::Nersc { [whole.word_sum, 0] } else { whole.rotated };
        Checksum { algorithm: self, words }
    }
}

/// The checksum of a whole field. NERSC's has one word, and leaves the second zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Checksum {
    pub(crate) algorithm: Algorithm,
    pub(crate) words: [u32; 2],
}

impl std::fmt::Display for Checksum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [first, second] = self.words;
        match self.algorithm {
            Algorithm::Nersc => write!(f, "{first:08x}"),
            Algorithm::Scidac | Algorithm::Milc => write!(f, "{first:08x} {second:08x}"),
        }
    }
}
