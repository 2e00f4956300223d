//! Momenta of the links, and forces on them.

use std::mem::MaybeUninit;

use twisted_clover::{MomentumField, MomentumFormat, Sites, dynamic::agree};

use crate::{
    array::{Arrays, twc_array, with_views},
    choice::{chosen, meanings},
    handle::{Handle, apart, destroy, exclusive, shared},
    lattice::twc_lattice,
    pointer::out,
    split_call::{OnLattice, guard_on_all_ranks, guard_without_messages},
    status::{Outcome, twc_status},
};

/// A traceless anti-Hermitian matrix on each link, in TWC_F64: momenta P, or a force F. The energy is
/// -sum tr P^2 / 2 + S, and the equations of motion are dU/dt = P U and dP/dt = -F.
///
/// No call that changes momenta waits to see whether they are still finite. Once one is not, or is
/// over 1e100, every call that would hand it on gives TWC_NOT_FINITE with the first such site, until
/// the whole field is set anew.
pub struct twc_momentum(pub(crate) MomentumField);

impl Handle for twc_momentum {}

impl OnLattice for twc_momentum {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// The reals that a caller keeps for the matrix X of each link. A trajectory of length 1 has the
/// length sqrt(2) here if it is tmLQCD's, and 1 / sqrt(2) if it is openQCD's.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_momentum_format {
    /// 18 reals: the whole matrix, row by row.
    TWC_FORMAT_MATRIX = 1800,
    /// 10 reals, as in MILC and QUDA: X01, X02, X12; Im X00, Im X11, Im X22; 0.
    TWC_FORMAT_MILC = 1801,
    /// 8 reals, tmLQCD's su3adj of a momentum: the c in sqrt(2) P = i sum c_a lambda_a, with
    /// Gell-Mann's matrices.
    TWC_FORMAT_TMLQCD_MOMENTUM = 1802,
    /// The same of 2 F, which is what tmLQCD adds to its derivative.
    TWC_FORMAT_TMLQCD_FORCE = 1803,
    /// 8 reals, openQCD's su3_alg_dble of X = P / sqrt(2): Im(X00 - X11) / 3, Im(X00 - X22) / 3; X01,
    /// X02, X12.
    TWC_FORMAT_OPENQCD_MOMENTUM = 1804,
    /// The same of X = F / 2.
    TWC_FORMAT_OPENQCD_FORCE = 1805,
}

meanings!(twc_momentum_format as MomentumFormat {
    TWC_FORMAT_MATRIX => MomentumFormat::Matrix,
    TWC_FORMAT_MILC => MomentumFormat::Milc,
    TWC_FORMAT_TMLQCD_MOMENTUM => MomentumFormat::TmlqcdMomentum,
    TWC_FORMAT_TMLQCD_FORCE => MomentumFormat::TmlqcdForce,
    TWC_FORMAT_OPENQCD_MOMENTUM => MomentumFormat::OpenQcdMomentum,
    TWC_FORMAT_OPENQCD_FORCE => MomentumFormat::OpenQcdForce,
});

/// The header's rules must hold for the arrays.
unsafe fn momentum_arrays<'a>(
    field: &MomentumField,
    format: MaybeUninit<twc_momentum_format>,
    arrays: *const twc_array,
    count: usize,
) -> Outcome<(MomentumFormat, Arrays<'a>)> {
    let lattice = field.lattice();
    let format = agree(lattice, chosen(format))?;
    let reals = 4 * format.reals_per_link() * lattice.local_sites(Sites::All);
    // SAFETY: the header's rules.
    Ok((format, unsafe { Arrays::equal(lattice, arrays, count, reals, 4) }?))
}

/// A field of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_create(
    lattice: *const twc_lattice,
    momenta: *mut *mut twc_momentum,
) -> twc_status {
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let (lattice, momenta) = unsafe { (shared(lattice, "lattice")?, out(momenta, "momenta")?) };
        momenta.put_handle(twc_momentum(MomentumField::zeros(&lattice.0)?))
    })
}

/// Sets every value to zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_set_zero(momenta: *mut twc_momentum) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([momenta], || Ok(unsafe { exclusive(momenta, "momenta") }?
        .0
        .set_zero()?))
}

/// Draws momenta with the weight exp(-kinetic energy), whose mean is 4 a link. They depend on `seed`
/// and `draw` alone, so give each trajectory a `draw` of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_set_gaussian(
    momenta: *mut twc_momentum,
    seed: u64,
    draw: u32,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([momenta], || Ok(unsafe { exclusive(momenta, "momenta") }?
        .0
        .set_gaussian(seed, draw)?))
}

/// Takes a caller's values: a record in `format` for each link, in the lattice's order of sites and
/// links. `count` is 1, or with TWC_LINKS_DIRECTION_MAJOR also 4, for an array for each of x, y, z, t.
/// After TWC_NOT_FINITE the field is zero. Whole matrices that are far from anti-Hermitian are refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_import(
    momenta: *mut twc_momentum,
    format: MaybeUninit<twc_momentum_format>,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([momenta], || {
        // SAFETY: the header's rules.
        let field = &mut unsafe { exclusive(momenta, "momenta") }?.0;
        // SAFETY: the header's rules.
        let (format, arrays) = unsafe { momentum_arrays(field, format, arrays, count) }?;
        with_views!(read arrays as R, |views| match views[..] {
            [x, y, z, t] => Ok(field.overwrite_directions::<R>(format, [x, y, z, t])?),
            _ => Ok(field.overwrite::<R>(format, views[0])?),
        })
    })
}

/// Writes the field to arrays like those of twc_momentum_import.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_export(
    momenta: *const twc_momentum,
    format: MaybeUninit<twc_momentum_format>,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([momenta], || {
        // SAFETY: the header's rules.
        let field = &unsafe { shared(momenta, "momenta") }?.0;
        // SAFETY: the header's rules.
        let (format, arrays) = unsafe { momentum_arrays(field, format, arrays, count) }?;
        with_views!(write arrays as R, |views| match <[_; 4]>::try_from(views) {
            Ok(directions) => Ok(field.export_directions::<R>(format, directions)?),
            Err(mut whole) => Ok(field.export::<R>(format, whole.remove(0))?),
        })
    })
}

/// -sum tr P^2 / 2, over all links. QUDA's is less by 4 a link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_kinetic_energy(
    momenta: *const twc_momentum,
    energy: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([momenta], || {
        // SAFETY: the header's rules.
        let (momenta, result) = unsafe { (shared(momenta, "momenta")?, out(energy, "energy")?) };
        result.put(momenta.0.kinetic_energy()?)
    })
}

/// `y = alpha y`. With -1 it reverses a trajectory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_scale(alpha: f64, y: *mut twc_momentum) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([y], || Ok(unsafe { exclusive(y, "y") }?.0.scale(alpha)?))
}

/// `y = alpha x + y`, for two different fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_axpy(
    alpha: f64,
    x: *const twc_momentum,
    y: *mut twc_momentum,
) -> twc_status {
    guard_on_all_ranks!([y, x], || {
        // SAFETY: the header's rules.
        let (x, mut y) = unsafe { apart(x, y) }?;
        Ok(y.0.axpy(alpha, &x.0)?)
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_momentum_destroy(momenta: *mut twc_momentum) {
    // SAFETY: the header's rules.
    unsafe { destroy(momenta) }
}
