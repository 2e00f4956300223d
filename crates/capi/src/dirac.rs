//! The Dirac operator.

use std::mem::MaybeUninit;

use twisted_clover::{Operator, SchurForm, dynamic::AnyDirac};

use crate::{
    choice::{chosen, meanings},
    clover::twc_clover,
    convention::twc_boundary,
    gauge::twc_gauge,
    handle::{Handle, apart, check_apart, destroy, exclusive, shared},
    lattice::twc_sites,
    pointer::{out, plain},
    precision::twc_precision,
    spinor::twc_spinor,
    split_call::{OnLattice, guard_on_all_ranks, guard_without_messages},
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// The twisted-clover Dirac operator on a gauge field, with its workspace and its solver.
pub struct twc_dirac(pub(crate) AnyDirac);

impl Handle for twc_dirac {}

impl OnLattice for twc_dirac {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// What a Dirac operator can apply, with T = C + 2 i kappa mu g5, or for a doublet
/// T = C + 2 i kappa mu g5 tau3 - 2 kappa epsilon tau1.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_operator {
    /// H psi(x) = sum_m (1 - g_m) U_m(x) psi(x + m) + (1 + g_m) U_m(x - m)^H psi(x - m), without
    /// kappa. From all sites to all, or from one parity to the other.
    TWC_HOP = 1200,
    /// T^-1 H, on the same sites as TWC_HOP.
    TWC_HOP_INVERSE = 1201,
    /// M = T - kappa H, on all sites.
    TWC_DIRAC = 1202,
    /// g5 M, on all sites.
    TWC_GAMMA5_DIRAC = 1203,
    /// T + 2 i kappa rho g5 - kappa^2 H T^-1 H, on one parity.
    TWC_SCHUR = 1204,
    /// (T + 2 i kappa rho g5)^-1 times TWC_SCHUR.
    TWC_SYMMETRIC_SCHUR = 1205,
    /// The operator's own T, on one parity or on all sites.
    TWC_DIRAC_TWIST = 1210,
    /// T^-1, on the same sites.
    TWC_DIRAC_TWIST_INVERSE = 1211,
}

meanings!(twc_operator as fn(f64) -> Operator {
    TWC_HOP => |_| Operator::Hop,
    TWC_HOP_INVERSE => |_| Operator::HopInverse,
    TWC_DIRAC => |_| Operator::Dirac,
    TWC_GAMMA5_DIRAC => |_| Operator::Gamma5Dirac,
    TWC_SCHUR => |rho| Operator::Schur { rho },
    TWC_SYMMETRIC_SCHUR => |rho| Operator::SymmetricSchur { rho },
    TWC_DIRAC_TWIST => |_| Operator::Twist,
    TWC_DIRAC_TWIST_INVERSE => |_| Operator::TwistInverse,
});

#[expect(clippy::wildcard_enum_match_arm, reason = "every other operator is refused")]
fn schur_form(operator: Operator) -> Outcome<SchurForm> {
    match operator {
        Operator::Schur { .. } => Ok(SchurForm::Asymmetric),
        Operator::SymmetricSchur { .. } => Ok(SchurForm::Symmetric),
        _ => Err(TWC_INVALID_ARGUMENT.because("only a Schur operator has a rho or a source")),
    }
}

/// An operator on fields of one precision, whose memory it shares. kappa is that of `clover`, and
/// the boundary condition that of the lattice's convention. A clover term from
/// twc_clover_from_gauge is faster than an imported one.
///
/// On links with open boundaries, an operator with the antiperiodic boundary of a preset refuses all
/// work until twc_dirac_set_open_boundary or twc_dirac_set_boundary has been called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_create(
    gauge: *const twc_gauge,
    clover: *const twc_clover,
    mu: f64,
    dirac: *mut *mut twc_dirac,
) -> twc_status {
    guard_on_all_ranks!([gauge, clover], || {
        // SAFETY: the header's rules.
        let (gauge, clover, dirac) = unsafe {
            (&shared(gauge, "gauge")?.0, &shared(clover, "clover")?.0, out(dirac, "dirac")?)
        };
        dirac.put_handle(twc_dirac(AnyDirac::with_clover(gauge, clover, mu)?))
    })
}

/// The same operator in another precision, converted on the device, for the inner iterations of a
/// caller's own solver. Later changes to one do not reach the other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_convert(
    dirac: *const twc_dirac,
    precision: MaybeUninit<twc_precision>,
    copy: *mut *mut twc_dirac,
) -> twc_status {
    guard_on_all_ranks!([dirac], || {
        // SAFETY: the header's rules.
        let (dirac, copy) = unsafe { (&shared(dirac, "dirac")?.0, out(copy, "copy")?) };
        copy.put_handle(twc_dirac(dirac.convert(chosen(precision)?)?))
    })
}

/// Changes kappa, and builds C again. It is then as a new operator with the same mu, epsilon and
/// boundary, and has no workspace. A C that was imported, or built from other links, gives
/// TWC_UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_kappa(dirac: *mut twc_dirac, kappa: f64) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac], || Ok(unsafe { exclusive(dirac, "dirac") }?.0.set_kappa(kappa)?))
}

/// Changes csw, as twc_dirac_set_kappa does kappa.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_csw(dirac: *mut twc_dirac, csw: f64) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac], || Ok(unsafe { exclusive(dirac, "dirac") }?.0.set_csw(csw)?))
}

/// The hopping parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_kappa(dirac: *const twc_dirac, kappa: *mut f64) -> twc_status {
    // SAFETY: the header's rules.
    guard(|| unsafe { out(kappa, "kappa")?.put(shared(dirac, "dirac")?.0.kappa()) })
}

/// The Sheikholeslami-Wohlert coefficient. An imported C gives TWC_UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_csw(dirac: *const twc_dirac, csw: *mut f64) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (dirac, csw) = unsafe { (&shared(dirac, "dirac")?.0, out(csw, "csw")?) };
        csw.put(dirac.csw().ok_or_else(|| TWC_UNSUPPORTED.because("an imported C has no csw"))?)
    })
}

/// Changes mu. Nothing is rebuilt.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_mu(dirac: *mut twc_dirac, mu: f64) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac], || Ok(unsafe { exclusive(dirac, "dirac") }?.0.set_mu(mu)?))
}

/// Makes it the operator of a non-degenerate doublet with `*epsilon`, in the units of mu; or, with
/// NULL, that of one flavour again. Nothing is rebuilt. The sources 2k and 2k + 1 of a field are then
/// the up and the down flavour, so their number must be even, and rho must be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_epsilon(
    dirac: *mut twc_dirac,
    epsilon: *const f64,
) -> twc_status {
    guard_on_all_ranks!([dirac], || {
        // SAFETY: the header's rules.
        let epsilon = (!epsilon.is_null()).then(|| unsafe { plain(epsilon, "epsilon") });
        // SAFETY: the header's rules.
        let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
        Ok(dirac.set_epsilon(epsilon.transpose()?.copied())?)
    })
}

/// The sum over `sites` of ln |det(C^2 + a^2 - e^2)|, with a = 2 kappa mu and e = 2 kappa epsilon in
/// kappa normalisation. It always counts two flavours: it is ln |det T| for a doublet, and otherwise
/// what twc_clover_log_det gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_log_det(
    dirac: *const twc_dirac,
    sites: MaybeUninit<twc_sites>,
    sum: *mut f64,
) -> twc_status {
    guard_on_all_ranks!([dirac], || {
        // SAFETY: the header's rules.
        let (dirac, sum) = unsafe { (&shared(dirac, "dirac")?.0, out(sum, "sum")?) };
        sum.put(dirac.log_det(chosen(sites)?)?)
    })
}

/// Changes the boundary condition to these angles, with a time that is not open. Nothing is rebuilt.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_boundary(
    dirac: *mut twc_dirac,
    boundary: *const twc_boundary,
) -> twc_status {
    guard_on_all_ranks!([dirac], || {
        // SAFETY: the header's rules.
        let boundary = *unsafe { plain(boundary, "boundary") }?;
        // SAFETY: the header's rules.
        let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
        Ok(dirac.set_boundary(boundary.into())?)
    })
}

/// Opens the boundary in time, as in openQCD, and keeps the angles. Fields vanish on the slices 0 and
/// T - 1: there an operator or a solve ignores its input, and its output is zero. C gains
/// 2 kappa (cf - 1) on the slices 1 and T - 2, so give 1 for an imported C that has that term.
///
/// The operator then holds a second copy of the links. Unless `cf` is 1 it also holds a C of its own,
/// which is as slow as an imported one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_open_boundary(dirac: *mut twc_dirac, cf: f64) -> twc_status {
    guard_on_all_ranks!([dirac], || {
        // SAFETY: the header's rules.
        let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
        let mut boundary = dirac.boundary();
        boundary.open = Some(cf);
        Ok(dirac.set_boundary(boundary)?)
    })
}

/// Replaces the links with others of the same precision, and builds C from them with the same kappa
/// and csw. Other handles keep the old C; if there are none, its memory is reused. An imported C
/// gives TWC_UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_set_gauge(
    dirac: *mut twc_dirac,
    gauge: *const twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([dirac, gauge], || {
        // SAFETY: the header's rules.
        let gauge = &unsafe { shared(gauge, "gauge") }?.0;
        // SAFETY: the header's rules.
        let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
        Ok(dirac.set_gauge(gauge)?)
    })
}

/// A new handle to the operator's present C.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_clover(
    dirac: *const twc_dirac,
    clover: *mut *mut twc_clover,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (dirac, clover) = unsafe { (&shared(dirac, "dirac")?.0, out(clover, "clover")?) };
        clover.put_handle(twc_clover(dirac.clover()))
    })
}

/// The header's rules must hold for the pointers.
unsafe fn apply(
    dirac: *mut twc_dirac,
    which: MaybeUninit<twc_operator>,
    rho: f64,
    adjoint: bool,
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> Outcome {
    // SAFETY: the header's rules.
    let (input, mut output) = unsafe { apart(input, output) }?;
    let operator = chosen(which)?(rho);
    if rho != 0.0 {
        schur_form(operator)?;
    }
    // SAFETY: the header's rules.
    let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
    let method = if adjoint { AnyDirac::apply_adjoint } else { AnyDirac::apply };
    Ok(method(dirac, operator, &input.0, &mut output.0)?)
}

/// `output = which input`, for two different fields of the operator's precision. `rho` is
/// Hasenbusch's twisted mass of a Schur operator, in the units of mu, and must otherwise be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_apply(
    dirac: *mut twc_dirac,
    which: MaybeUninit<twc_operator>,
    rho: f64,
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, input, output], || unsafe {
        apply(dirac, which, rho, false, input, output)
    })
}

/// As twc_dirac_apply, with the adjoint of `which`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_apply_adjoint(
    dirac: *mut twc_dirac,
    which: MaybeUninit<twc_operator>,
    rho: f64,
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, input, output], || unsafe {
        apply(dirac, which, rho, true, input, output)
    })
}

/// For a caller's own solver: turns the source `b` of M x = b, on all sites, into the source of
/// TWC_SCHUR or TWC_SYMMETRIC_SCHUR with rho = 0, on the parity p of `prepared`.
///
/// With q the other parity, `prepared = b_p + kappa H T^-1 b_q`, times T^-1 for the symmetric form.
/// The residual of the asymmetric system is that of M x = b; the symmetric one's is T^-1 times it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_prepare_source(
    dirac: *mut twc_dirac,
    which: MaybeUninit<twc_operator>,
    b: *const twc_spinor,
    prepared: *mut twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([dirac, b, prepared], || {
        // SAFETY: the header's rules.
        let (b, mut prepared) = unsafe { apart(b, prepared) }?;
        let form = schur_form(chosen(which)?(0.0))?;
        // SAFETY: the header's rules.
        let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
        Ok(dirac.prepare_source(form, &b.0, &mut prepared.0)?)
    })
}

/// Completes `solution`, of either Schur system, to the solution `x` of M x = b on all sites:
/// `x_p = solution`, and in kappa normalisation `x_q = T^-1 (b_q + kappa H x_p)`. `x` must be a
/// third field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_reconstruct(
    dirac: *mut twc_dirac,
    b: *const twc_spinor,
    solution: *const twc_spinor,
    x: *mut twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([dirac, b, solution, x], || {
        check_apart(b, x)?;
        // SAFETY: the header's rules.
        let (b, (solution, mut x)) = unsafe { (shared(b, "input")?, apart(solution, x)?) };
        // SAFETY: the header's rules.
        let dirac = &mut unsafe { exclusive(dirac, "dirac") }?.0;
        Ok(dirac.reconstruct(&b.0, &solution.0, &mut x.0)?)
    })
}

/// Frees the memory that it keeps from one call to the next, with any multigrid that its solves have
/// set up. A later call allocates what it needs. A twc_multigrid has twc_multigrid_free_workspace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_free_workspace(dirac: *mut twc_dirac) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([dirac], || unsafe { exclusive(dirac, "dirac") }
        .map(|mut dirac| dirac.0.free_workspace()))
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_dirac_destroy(dirac: *mut twc_dirac) {
    // SAFETY: the header's rules.
    unsafe { destroy(dirac) }
}
