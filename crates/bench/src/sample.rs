//! Comparing a few sites of a large field with the oracle.

use twisted_clover::{Error, Lattice, Precision, Result, Sites, SpinorField};
use twisted_clover_oracle::{
    Complex64, Extents, Map, Parity, Site, Spinor, noise_at, relative_error, site_at, site_index,
    source_seed, spinor_formula, spinor_stored, volume,
};

use crate::random_fields::SPINOR_SEED;

const SCATTERED_SITES: usize = 14;

/// One host array for all exports: touching fresh pages would take longer than the copies.
#[derive(Default)]
pub struct HostBuffer(Vec<Complex64>);

impl HostBuffer {
    pub(crate) fn take(&mut self, len: usize) -> Result<&mut [Complex64]> {
        if self.0.len() < len {
            self.0 = host_zeros(len)?;
        }
        Ok(&mut self.0[..len])
    }
}

pub(crate) fn host_zeros(len: usize) -> Result<Vec<Complex64>> {
    let bytes = len * size_of::<Complex64>();
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { bytes })
}

/// The first and last of these sites, where every hop wraps round, and some scattered between.
pub(crate) fn sampled_sites(extents: Extents, sites: Sites) -> Vec<Site> {
    let last = volume(extents) - 1;
    let scattered = (0..SCATTERED_SITES).map(|i| (noise_at(0, i).abs() * last as f64) as usize);
    let covered = |site: Site| match Parity::of(site) {
        Parity::Even => sites != Sites::Odd,
        Parity::Odd => sites != Sites::Even,
    };
    let nearest = |index: usize| {
        let site = site_at(extents, index);
        if covered(site) { site } else { site_at(extents, index ^ 1) }
    };
    [0, last].into_iter().chain(scattered).map(nearest).collect()
}

/// The values on the sampled sites, beside the oracle's.
#[derive(Default)]
pub(crate) struct Samples {
    found: Vec<Complex64>,
    expected: Vec<Complex64>,
}

impl Samples {
    /// Adds M x beside b, which is this source of the random batch.
    pub(crate) fn add_residual(
        &mut self,
        dirac: &Map,
        extents: Extents,
        source: usize,
        x: &[Complex64],
    ) {
        let b = spinor_formula(extents, source_seed(extents, SPINOR_SEED, source));
        for site in sampled_sites(extents, Sites::All) {
            self.found.extend(dirac.at(site, &spinor_stored(extents, x)));
            self.expected.extend(b(site));
        }
    }

    pub(crate) fn relative_error(&self) -> f64 {
        relative_error(&self.found, &self.expected)
    }
}

/// The relative error of `output` as `map` of the random field `seed`, over the sampled sites of
/// every source.
pub fn sampled_error<P: Precision>(
    output: &SpinorField<P>,
    map: &Map,
    seed: u64,
    host: &mut HostBuffer,
) -> Result<f64> {
    sampled_error_from(output, host, &image_of_random(output.lattice(), map.clone(), seed))
}

/// The spinor that a source should have at a site.
pub(crate) type Expected = Box<dyn Fn(usize, Site) -> Spinor>;

/// `map` of each source of the random field `seed`.
pub(crate) fn image_of_random(lattice: &Lattice, map: Map, seed: u64) -> Expected {
    let extents = lattice.local_extents().to_array();
    Box::new(move |source, site| {
        map.at(site, &spinor_formula(extents, source_seed(extents, seed, source)))
    })
}

/// The relative error of `output` on the sampled sites, given the `value` of each source at each site.
pub(crate) fn sampled_error_from<P: Precision>(
    output: &SpinorField<P>,
    host: &mut HostBuffer,
    value: &Expected,
) -> Result<f64> {
    let lattice = output.lattice();
    let shape = output.shape();
    let extents = lattice.local_extents().to_array();
    let values = host.take(12 * lattice.local_sites(shape.sites))?;
    let stride = if shape.sites == Sites::All { 1 } else { 2 };
    let mut samples = Samples::default();
    for source in 0..shape.sources {
        output.export_source(source, values)?;
        for site in sampled_sites(extents, shape.sites) {
            samples.found.extend(values.as_chunks::<12>().0[site_index(extents, site) / stride]);
            samples.expected.extend(value(source, site));
        }
    }
    Ok(samples.relative_error())
}
