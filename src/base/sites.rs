//! Which sites a field covers, and how many fields make a batch.

use std::fmt;

/// Whether `x + y + z + t` is even or odd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parity {
    /// The sites with an even sum.
    Even,
    /// The sites with an odd sum.
    Odd,
}

impl Parity {
    /// Even, then odd.
    pub const BOTH: [Self; 2] = [Self::Even, Self::Odd];

    /// The other one.
    pub const fn opposite(self) -> Self {
        match self {
            Self::Even => Self::Odd,
            Self::Odd => Self::Even,
        }
    }
}

/// The sites that a spinor field covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sites {
    /// The even ones.
    Even,
    /// The odd ones.
    Odd,
    /// The whole lattice.
    All,
}

impl Sites {
    /// The shape of a batch of `sources` fields on these sites.
    pub const fn batch(self, sources: usize) -> Shape {
        Shape { sites: self, sources }
    }

    /// The parity, unless there are both.
    pub const fn parity(self) -> Option<Parity> {
        match self {
            Self::Even => Some(Parity::Even),
            Self::Odd => Some(Parity::Odd),
            Self::All => None,
        }
    }

    /// The sites that the hopping term reaches from these.
    pub const fn opposite(self) -> Self {
        match self {
            Self::Even => Self::Odd,
            Self::Odd => Self::Even,
            Self::All => Self::All,
        }
    }

    pub(crate) const fn parities(self) -> &'static [Parity] {
        match self {
            Self::Even => &[Parity::Even],
            Self::Odd => &[Parity::Odd],
            Self::All => &Parity::BOTH,
        }
    }
}

impl From<Parity> for Sites {
    fn from(parity: Parity) -> Self {
        match parity {
            Parity::Even => Self::Even,
            Parity::Odd => Self::Odd,
        }
    }
}

impl fmt::Display for Sites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Even => "the even sites",
            Self::Odd => "the odd sites",
            Self::All => "all sites",
        })
    }
}

/// The sites of a spinor field, and the number of sources in it. A [`Sites`] or a [`Parity`] alone
/// stands for one source; [`Sites::batch`] gives more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Shape {
    /// The sites of each source.
    pub sites: Sites,
    /// How many there are, from 1 to 1024.
    pub sources: usize,
}

impl Shape {
    pub(crate) const MAX_SOURCES: usize = 1024;
}

impl From<Sites> for Shape {
    fn from(sites: Sites) -> Self {
        sites.batch(1)
    }
}

impl From<Parity> for Shape {
    fn from(parity: Parity) -> Self {
        Sites::from(parity).batch(1)
    }
}
