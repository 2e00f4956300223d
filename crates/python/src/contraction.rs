//! Mesons, and the spin bilinears beneath them.

use pyo3::prelude::*;
use twisted_clover::{Complex, SliceMomenta};

use crate::choice::gamma;
use crate::error::Result;
use crate::spinor::Spinor;

#[pyfunction]
pub(crate) fn meson(
    py: Python<'_>,
    quark: &Spinor,
    other: &Spinor,
    sink: &str,
    source: &str,
    momenta: Vec<[f64; 3]>,
    origin: [usize; 3],
) -> Result<Vec<Vec<Complex<f64>>>> {
    let (sink, source, momenta) =
        (gamma(sink)?, gamma(source)?, SliceMomenta::new(momenta, origin));
    py.detach(|| {
        let (quark, other) = (quark.0.read()?, other.0.read()?);
        Ok(quark.typed::<f64>()?.meson(other.typed()?, sink, source, &momenta)?)
    })
}

/// The entries of `[pair][momentum][t][row][column]`, in that order.
#[pyfunction]
pub(crate) fn bilinears(
    py: Python<'_>,
    left: &Spinor,
    right: &Spinor,
    pairs: Vec<[usize; 2]>,
    momenta: Vec<[f64; 3]>,
    origin: [usize; 3],
) -> Result<Vec<Complex<f64>>> {
    py.detach(|| {
        let (left, right) = (left.0.read()?, right.0.read()?);
        let sums = left.typed::<f64>()?.bilinears(
            right.typed()?,
            &pairs,
            &SliceMomenta::new(momenta, origin),
        )?;
        Ok(sums.concat().concat().as_flattened().concat())
    })
}
