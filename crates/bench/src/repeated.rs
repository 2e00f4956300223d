//! Fields that repeat from rank to rank.
//!
//! With those and a periodic boundary, each rank of a split lattice solves the problem of its own sites
//! unsplit. So the two can be timed against each other, and the oracle needs only the local sites.

use twisted_clover::{GaugeField, Lattice, LinkPrecision, Precision, Result, Shape, SpinorField};

#[cfg(feature = "mpi")]
pub(crate) fn periodic() -> twisted_clover::Convention {
    twisted_clover::Convention::default().with_boundary(twisted_clover::Boundary::PERIODIC)
}

pub(crate) fn is_split(lattice: &Lattice) -> bool {
    lattice.local_extents() != lattice.extents()
}

/// This rank's sites as a lattice of their own.
pub(crate) fn unsplit(lattice: &Lattice) -> Result<Lattice> {
    let convention = lattice.convention().clone();
    Lattice::with_convention(lattice.device(), lattice.local_extents(), convention)
}

/// The links that `make` gives for the unsplit lattice, on every rank.
pub(crate) fn repeated_links<P: LinkPrecision>(
    lattice: &Lattice,
    make: impl FnOnce(&Lattice) -> Result<GaugeField<P>>,
) -> Result<GaugeField<P>> {
    if !is_split(lattice) {
        return make(lattice);
    }
    GaugeField::import(lattice, &agree(lattice, || make(&unsplit(lattice)?)?.to_vec())?)
}

/// The random spinors of the unsplit lattice, on every rank.
pub(crate) fn random_spinors<P: Precision>(
    lattice: &Lattice,
    shape: Shape,
    seed: u64,
) -> Result<SpinorField<P>> {
    let random = |lattice: &Lattice| SpinorField::<P>::random(lattice, shape, seed);
    if !is_split(lattice) {
        return random(lattice);
    }
    SpinorField::import(lattice, shape, &agree(lattice, || random(&unsplit(lattice)?)?.to_vec())?)
}

/// Runs what each rank does alone, and makes a failure on one an error on all.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
pub(crate) fn agree<T, E>(lattice: &Lattice, work: impl FnOnce() -> Result<T, E>) -> Result<T, E>
where
    E: From<twisted_clover::Error> + std::fmt::Display,
{
    #[cfg(feature = "mpi")]
    if let Some(communicator) = lattice.communicator() {
        return communicator.agree(work());
    }
    work()
}

/// The value of each process that shares the lattice. Under the mirror there is one.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
pub(crate) fn of_each_process(lattice: &Lattice, value: f64) -> Result<Vec<f64>> {
    #[cfg(feature = "mpi")]
    if let Some(communicator) = lattice.communicator() {
        return communicator.try_gather(&[value]);
    }
    Ok(vec![value])
}
