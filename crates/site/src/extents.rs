//! The size of a four-dimensional box.

use core::{fmt, str::FromStr};

/// Lengths in the four directions, written `XxYxZxT` as in `32x32x32x64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extents {
    /// Length in x.
    pub x: usize,
    /// Length in y.
    pub y: usize,
    /// Length in z.
    pub z: usize,
    /// Length in time.
    pub t: usize,
}

impl Extents {
    /// The box `x` by `y` by `z` by `t`.
    pub const fn new(x: usize, y: usize, z: usize, t: usize) -> Self {
        Self { x, y, z, t }
    }

    /// The lengths in the order x, y, z, t.
    pub const fn to_array(self) -> [usize; 4] {
        [self.x, self.y, self.z, self.t]
    }

    /// The number of sites, or `None` if it overflows.
    pub fn volume(self) -> Option<usize> {
        self.to_array().into_iter().try_fold(1, usize::checked_mul)
    }
}

impl From<[usize; 4]> for Extents {
    fn from([x, y, z, t]: [usize; 4]) -> Self {
        Self { x, y, z, t }
    }
}

impl fmt::Display for Extents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}x{}", self.x, self.y, self.z, self.t)
    }
}

/// Text that is not of the form `XxYxZxT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected four whole numbers as XxYxZxT, such as 8x8x8x16")]
#[non_exhaustive]
pub struct ParseExtentsError;

impl FromStr for Extents {
    type Err = ParseExtentsError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split(['x', 'X']);
        let mut next = || parts.next()?.trim().parse().ok();
        let mut length = || next().ok_or(ParseExtentsError);
        let extents = Self::new(length()?, length()?, length()?, length()?);
        parts.next().map_or(Ok(extents), |_| Err(ParseExtentsError))
    }
}
