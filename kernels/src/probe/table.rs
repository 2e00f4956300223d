//! The variants of the probes.

use super::coordinates::{CoordinatesBy, Hardware, Magic};
use crate::{geometry::Geometry, launch::table::table};

table! {
    /// The sum of the coordinates of sites, by magic division.
    fn coordinates() -> Geometry {
        () => <> CoordinatesBy<Magic>;
    }

    /// [`coordinates`] by the hardware's division, for comparison.
    fn coordinates_baseline() -> Geometry {
        () => <> CoordinatesBy<Hardware>;
    }
}
