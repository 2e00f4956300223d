//! How each host code numbers its sites.

use std::sync::Arc;

use twisted_clover_kernels::{geometry::Geometry, layout::caller::Numbering};

use crate::base::error::{Error, Result};

/// The order of the sites in a caller's arrays.
///
/// With `j = x + X (y + Y (z + Z t))` and `k = z + Z (y + Y (x + X t))`:
///
/// | Order | Site in an array of all sites | In an array of one parity |
/// |---|---|---|
/// | `Lexicographic` | `j` | `j / 2` |
/// | `EvenOdd` | `parity V / 2 + j / 2` | `j / 2` |
/// | `ZFastest` | `k` | `k / 2` |
/// | `Table` | `table[k]` | `table[k] - parity V / 2` |
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SiteOrder {
    /// x fastest, as in files and in Grid's unvectorised arrays.
    #[default]
    Lexicographic,
    /// Even sites first, as in QUDA and Chroma.
    EvenOdd,
    /// As in tmLQCD.
    ZFastest,
    /// openQCD's `ipt`: a permutation that puts the even sites first.
    Table(Arc<[u32]>),
}

impl SiteOrder {
    pub(crate) fn numbering(&self) -> Numbering {
        match self {
            Self::Lexicographic => Numbering::Lexicographic,
            Self::EvenOdd => Numbering::EvenOdd,
            Self::ZFastest => Numbering::ZFastest,
            Self::Table(_) => Numbering::Table,
        }
    }

    pub(crate) fn table(&self) -> Option<&[u32]> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// Kernels index memory by the table, so it must be sound.
    pub(super) fn check(&self, geometry: &Geometry) -> Result<()> {
        let Some(table) = self.table() else { return Ok(()) };
        let (half, [_, ly, lz, _]) = (geometry.half_volume() as usize, geometry.extents);
        let [lx, ly, lz] = [geometry.extents[0], ly, lz].map(|length| length as usize);
        let fail = |fault: String| Err(Error::InvalidSiteTable(fault));
        if table.len() != 2 * half {
            return fail(format!("has {} entries for {} sites", table.len(), 2 * half));
        }
        let mut seen = vec![false; table.len()];
        for (k, &position) in table.iter().enumerate() {
            if seen.get_mut(position as usize).is_none_or(|seen| std::mem::replace(seen, true)) {
                return fail(format!(
                    "is no permutation: entry {k}, {position}, is repeated or too large"
                ));
            }
            // The extents are even, so each quotient has the parity of its coordinate.
            let parity = (k + k / lz + k / (lz * ly) + k / (lz * ly * lx)) % 2;
            if position as usize / half != parity {
                return fail(format!("does not put the even sites first: entry {k} is {position}"));
            }
        }
        Ok(())
    }
}
