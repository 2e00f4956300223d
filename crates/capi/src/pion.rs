//! The charged pion.

use std::ffi::c_int;

use twisted_clover::{Pion, PionSmearing, PionSource, SmearedPion, dynamic::agree};

use crate::{
    dirac::twc_dirac,
    gauge::twc_gauge,
    handle::{exclusive, shared},
    multigrid::twc_multigrid,
    pointer::{check, list, optional_out, plain},
    solve_call::{SolveCall, report_and_cause},
    solver::{twc_solve_options, twc_solve_report},
    split_call::guard_on_all_ranks,
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// The correlators of the charged pion, for each time slice from 0 and for one site of the source. They
/// are those of x = M^-1 b in kappa normalisation, whatever the lattice's is.
///
/// The caller sets the first three members and zeroes the others, which a measurement fills in.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_pion {
    /// The length of both arrays: the extent in time of the whole lattice.
    pub slices: usize,
    /// C(t) = sum x^H x.
    pub correlator: *mut f64,
    /// A(t) = sum x^H g_t x.
    pub axial_correlator: *mut f64,
    /// The time slice of the source.
    pub source_time: usize,
    /// The hopping parameter.
    pub kappa: f64,
    /// The twisted mass, without any factor of 2 kappa.
    pub mu: f64,
    /// Non-zero if time has open boundaries.
    pub is_open: c_int,
    /// The Gaussian steps at the source and at the sink.
    pub smearing_steps: [u32; 2],
}

/// Gaussian smearing of a pion's source and sink, as by twc_gauge_smear.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_pion_smearing {
    /// The links to smear on, such as those from twc_gauge_ape.
    pub links: *const twc_gauge,
    /// The weight of a shift.
    pub alpha: f64,
    /// The steps at the source.
    pub source_steps: u32,
    /// The steps at the sink.
    pub sink_steps: u32,
}

impl twc_pion_smearing {
    /// None for a null pointer. Any other must follow the header's rules.
    unsafe fn read(given: *const Self) -> Outcome<Option<PionSmearing>> {
        if given.is_null() {
            return Ok(None);
        }
        // SAFETY: the function's contract.
        let Self { links, alpha, source_steps, sink_steps } = *unsafe { plain(given, "smearing") }?;
        // SAFETY: the header's rules cover a handle within a struct too.
        let links = unsafe { shared(links, "links") }?.0.typed::<f64>()?.clone();
        let mut smearing = PionSmearing::new(links, alpha, source_steps);
        smearing.sink_steps = sink_steps;
        Ok(Some(smearing))
    }
}

impl twc_pion {
    /// A copy of the caller's struct, if its arrays can take this many slices.
    unsafe fn with_slices(pion: *const Self, slices: usize) -> Outcome<Self> {
        // SAFETY: the header's rules.
        let given = *unsafe { plain(pion, "pion") }?;
        if given.slices != slices {
            let text = format!("the pion has {} slices, but the lattice {slices}", given.slices);
            return Err(TWC_WRONG_LENGTH.because(text));
        }
        check(given.correlator, "correlator")?;
        check(given.axial_correlator, "axial_correlator")?;
        Ok(given)
    }
}

/// The pointers must follow the header's rules.
unsafe fn measure(
    dirac: *mut twc_dirac,
    multigrid: *mut twc_multigrid,
    options: *const twc_solve_options,
    source: PionSource,
    smearing: *const twc_pion_smearing,
    pion: *mut twc_pion,
    report: *mut twc_solve_report,
) -> Outcome {
    // SAFETY: the function's contract.
    let (call, mut dirac, mut multigrid) = unsafe {
        let multigrid = (!multigrid.is_null()).then(|| exclusive(multigrid, "multigrid"));
        (SolveCall::new(options, report)?, exclusive(dirac, "dirac")?, multigrid.transpose()?)
    };
    let dirac = dirac.0.typed_mut()?;
    let slices = dirac.lattice().extents().t;
    // SAFETY: the function's contract.
    let given = agree(dirac.lattice(), unsafe { twc_pion::with_slices(pion, slices) })?;
    // SAFETY: the function's contract.
    let smearing = agree(dirac.lattice(), unsafe { twc_pion_smearing::read(smearing) })?;

    let mut measured = SmearedPion::from(Pion::new(dirac, source)?);
    let inverter = call.inverter(dirac).with_multigrid(multigrid.as_mut().map(|it| &mut it.0));
    let outcome = measured.measure(source, smearing.as_ref(), inverter);
    if report_and_cause(&outcome).is_some() {
        let SmearedPion { correlators, smearing_steps } = measured;
        let Pion { correlator, axial_correlator, source_time, kappa, mu, is_open } = correlators;
        let is_open = is_open.into();
        // SAFETY: `with_slices` has checked the three pointers, and the length of the arrays.
        unsafe {
            given.correlator.copy_from(correlator.as_ptr(), slices);
            given.axial_correlator.copy_from(axial_correlator.as_ptr(), slices);
            pion.write(twc_pion { source_time, kappa, mu, is_open, smearing_steps, ..given });
        }
    }
    call.finish(outcome)
}

/// Measures the pion from twelve point sources at `site[4]`, the x, y, z, t in the whole lattice. The
/// sources are solved as by twc_dirac_solve, or by twc_multigrid_solve unless `multigrid` is null, and
/// only a batch of them is in memory at a time. `smearing` may be null.
///
/// After TWC_NOT_CONVERGED, `pion` is that of the best solutions found.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_pion_measure_point(
    dirac: *mut twc_dirac,
    multigrid: *mut twc_multigrid,
    options: *const twc_solve_options,
    site: *const usize,
    smearing: *const twc_pion_smearing,
    pion: *mut twc_pion,
    report: *mut twc_solve_report,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, multigrid], || unsafe {
        let source = PionSource::Point(*plain(site.cast(), "site")?);
        measure(dirac, multigrid, options, source, smearing, pion, report)
    })
}

/// As twc_pion_measure_point, from the four spins of twc_spinor_set_wall_source. Give each gauge field a
/// `draw` of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_pion_measure_wall(
    dirac: *mut twc_dirac,
    multigrid: *mut twc_multigrid,
    options: *const twc_solve_options,
    time: usize,
    seed: u64,
    draw: u32,
    smearing: *const twc_pion_smearing,
    pion: *mut twc_pion,
    report: *mut twc_solve_report,
) -> twc_status {
    let source = PionSource::Wall { time, seed, draw };
    // SAFETY: the header's rules.
    guard_on_all_ranks!([dirac, multigrid], || unsafe {
        measure(dirac, multigrid, options, source, smearing, pion, report)
    })
}

/// What follows from a pion, which may be the mean of an ensemble. Each array is null, or gets a value for
/// each time slice: NaN where there is none.
///
/// The effective mass m is that of the cosh through C(t) and C(t + 1), or if time is open of the
/// exponential. The PCAC mass is (A(t - 1) - A(t + 1)) / (4 C(t)), improved with the coefficient `ca`.
/// The decay constant is 2 |mu| <0|P|pi> / (m sinh m). A smeared sink leaves no PCAC mass, and any
/// smearing no decay constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_pion_derive(
    pion: *const twc_pion,
    ca: f64,
    effective_mass: *mut f64,
    pcac_mass: *mut f64,
    decay_constant: *mut f64,
) -> twc_status {
    // SAFETY: the header's rules. The correlators are copied before any array is written.
    guard(|| unsafe {
        let given = *plain(pion, "pion")?;
        let twc_pion { slices, source_time, kappa, mu, smearing_steps, .. } = given;
        if source_time >= slices {
            return Err(TWC_INVALID_ARGUMENT.because("`source_time` must be less than `slices`"));
        }
        let correlator = list(given.correlator, slices, "correlator")?.to_vec();
        let axial_correlator = list(given.axial_correlator, slices, "axial_correlator")?.to_vec();
        let is_open = given.is_open != 0;
        let correlators = Pion { correlator, axial_correlator, source_time, kappa, mu, is_open };
        let pion = SmearedPion { correlators, smearing_steps };
        for (array, values) in [
            (optional_out(effective_mass, slices, "effective_mass")?, pion.effective_mass()),
            (optional_out(pcac_mass, slices, "pcac_mass")?, pion.pcac_mass(ca)),
            (optional_out(decay_constant, slices, "decay_constant")?, pion.decay_constant()),
        ] {
            array.fill(values.into_iter().map(|value| value.unwrap_or(f64::NAN)));
        }
        Ok(())
    })
}
