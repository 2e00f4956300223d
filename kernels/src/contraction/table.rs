//! The kernels of contractions.

use super::{bilinear::BilinearArgs, fourier::FourierArgs, mix::MixArgs};
use crate::{
    launch::table::table,
    variant::{F16, F32, F64, Fixed16, Storage},
};

table! {
    /// The spin bilinear of pairs of sources.
    fn spin_bilinear() -> BilinearArgs {
        () => fn bilinear::bilinear;
    }

    /// Sums with phases along one axis.
    fn fourier_sum() -> FourierArgs {
        () => fn fourier::fourier;
    }

    /// Linear combinations of the sources of a batch.
    fn mix_sources(storage: Storage) -> MixArgs {
        (F64 | F32 | Fixed16 | F16) => fn mix::mix;
    }
}
