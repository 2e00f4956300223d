//! The force of the quarks.

use std::mem::MaybeUninit;

use twisted_clover::{FermionForce, dynamic::agree};

use crate::{
    choice::chosen,
    dirac::twc_dirac,
    handle::{Handle, destroy, exclusive, shared},
    lattice::{twc_lattice, twc_sites},
    momentum::twc_momentum,
    pointer::{list, out},
    spinor::twc_spinor,
    split_call::{OnLattice, guard_on_all_ranks, guard_without_messages},
    status::{Outcome, twc_status, twc_status::*},
};

/// A sum of fermion forces on one set of links, with the workspace that they take.
///
/// Each `add` call names a term of the action, at fixed spinors; operators and spinors must be in
/// TWC_F64. The costly pass over the links comes once for all terms, in
/// twc_momentum_add_fermion_force. An operator gives TWC_UNSUPPORTED if its boundary is open, if its
/// C was imported or built from other links than its own, or if its links are not those of the terms
/// before it. A call that refuses its arguments leaves the sum as it was.
pub struct twc_fermion_force(FermionForce);

impl Handle for twc_fermion_force {}

impl OnLattice for twc_fermion_force {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// The header's rules must hold for the list.
unsafe fn weights_of<'a>(x: &twc_spinor, weights: *const f64, count: usize) -> Outcome<&'a [f64]> {
    let sources = x.0.shape().sources;
    let weights = if count <= sources {
        // SAFETY: the header's rules.
        unsafe { list(weights, count, "weights") }
    } else {
        Err(TWC_WRONG_LENGTH.because(format!("there are {count} weights for {sources} sources")))
    };
    agree(x.0.lattice(), weights)
}

/// An empty sum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_fermion_force_create(
    lattice: *const twc_lattice,
    force: *mut *mut twc_fermion_force,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let (lattice, force) = unsafe { (shared(lattice, "lattice")?, out(force, "force")?) };
        force.put_handle(twc_fermion_force(FermionForce::new(&lattice.0)?))
    })
}

/// Adds the force of sum w Re <Y, M X> for fields on all sites, or of sum w Re <Y, S X> for fields on
/// one parity, where S is TWC_SCHUR with any rho. There are `count` weights: one for each source, or
/// for each doublet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_fermion_force_add_bilinear(
    force: *mut twc_fermion_force,
    dirac: *const twc_dirac,
    weights: *const f64,
    count: usize,
    y: *const twc_spinor,
    x: *const twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([force, dirac, y, x], || {
        // SAFETY: the header's rules.
        let (mut force, dirac) = unsafe { (exclusive(force, "force")?, shared(dirac, "dirac")?) };
        // SAFETY: the header's rules.
        let (y, x) = unsafe { (shared(y, "y")?, shared(x, "x")?) };
        // SAFETY: the header's rules.
        let weights = unsafe { weights_of(&x, weights, count) }?;
        Ok(force.0.add_bilinear(dirac.0.typed()?, weights, y.0.typed()?, x.0.typed()?)?)
    })
}

/// Adds the force of sum w |S X|^2, for fields on one parity, where S is TWC_SCHUR with this rho. With
/// X = (S^H S)^-1 phi and w = -1, that is the force of the determinant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_fermion_force_add_norm(
    force: *mut twc_fermion_force,
    dirac: *const twc_dirac,
    rho: f64,
    weights: *const f64,
    count: usize,
    x: *const twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([force, dirac, x], || {
        // SAFETY: the header's rules.
        let (mut force, dirac, x) =
            unsafe { (exclusive(force, "force")?, shared(dirac, "dirac")?, shared(x, "x")?) };
        // SAFETY: the header's rules.
        let weights = unsafe { weights_of(&x, weights, count) }?;
        Ok(force.0.add_norm(dirac.0.typed()?, rho, weights, x.0.typed()?)?)
    })
}

/// Adds the force of `weight` times twc_dirac_log_det over these sites. The trace-log of an HMC on
/// the odd sites has the weight -1, on TWC_EVEN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_fermion_force_add_log_det(
    force: *mut twc_fermion_force,
    dirac: *const twc_dirac,
    weight: f64,
    sites: MaybeUninit<twc_sites>,
) -> twc_status {
    guard_on_all_ranks!([force, dirac], || {
        // SAFETY: the header's rules.
        let (mut force, dirac) = unsafe { (exclusive(force, "force")?, shared(dirac, "dirac")?) };
        Ok(force.0.add_log_det(dirac.0.typed()?, weight, chosen(sites)?)?)
    })
}

/// Adds `weight` times the sum of the terms in `force`, which is then empty. A step h of an integrator
/// has the weight -h.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_add_fermion_force(
    momenta: *mut twc_momentum,
    weight: f64,
    force: *mut twc_fermion_force,
) -> twc_status {
    guard_on_all_ranks!([momenta, force], || {
        // SAFETY: the header's rules.
        let (mut momenta, mut force) =
            unsafe { (exclusive(momenta, "momenta")?, exclusive(force, "force")?) };
        Ok(momenta.0.add_fermion_force(weight, &mut force.0)?)
    })
}

/// Drops the terms so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_fermion_force_clear(force: *mut twc_fermion_force) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([force], || unsafe { exclusive(force, "force") }
        .map(|mut force| force.0.clear()))
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_fermion_force_destroy(force: *mut twc_fermion_force) {
    // SAFETY: the header's rules.
    unsafe { destroy(force) }
}
