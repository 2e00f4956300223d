//! The gauge force and the fermion forces. Each overwrites four host arrays of ten reals a link.

use std::ffi::{c_int, c_void};

use twisted_clover::{
    EvolvingGauge, FermionForce, Lattice, MomentumField, MomentumFormat, Operator, Sites,
};

use crate::{
    constants::{
        QUDA_BOOLEAN_FALSE, QUDA_BOOLEAN_TRUE, QudaDagType::*, QudaMatPCType::*,
        QudaSolutionType::*,
    },
    couplings::Matrix,
    failure::Outcome,
    gauge_paths::{ALL_PATHS, LONGEST_PATH, PLAQUETTE_PATHS, action_of},
    host,
    member::{ANY_COUNT, count, require, require_choice, set},
    parameters::{QudaGaugeParam, QudaInvertParam},
    process::call,
    resident::Resident,
    spinors::HostLayout,
};

/// Writes `dt` times the force of the paths on the host links `links`, which do not become resident.
/// `paths[d][k]` are the `path_length[k]` steps of a path of the direction d. They must be all plaquettes,
/// with or without all rectangles. It returns 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn computeGaugeForceQuda(
    momenta: *mut c_void,
    links: *mut c_void,
    paths: *mut *mut *mut c_int,
    path_length: *mut c_int,
    loop_coeff: *mut f64,
    num_paths: c_int,
    _max_length: c_int,
    dt: f64,
    param: *mut QudaGaugeParam,
) -> c_int {
    call("computeGaugeForceQuda", |process| {
        let path_count = count("num_paths", num_paths, PLAQUETTE_PATHS, ALL_PATHS)?;
        // SAFETY: the crate's rule.
        let (param, paths, coefficients) = unsafe {
            let lengths = host::values("path_length", path_length, path_count)?;
            let coefficients = host::values("loop_coeff", loop_coeff, path_count)?;
            (host::value("param", param)?, read_paths(paths, lengths)?, coefficients)
        };
        check_momenta(param)?;
        require("use_resident_gauge", param.use_resident_gauge, QUDA_BOOLEAN_FALSE)?;
        let (action, factor) = action_of(&paths, coefficients)?;

        let resident = process.resident_for(param)?;
        // SAFETY: the crate's rule.
        let gauge = unsafe { resident.import(links) }?.gauge;
        let memory = &mut resident.forces;
        let links = match &mut memory.links {
            Some(links) => links.set_gauge(&gauge).map(|()| links)?,
            none => none.insert(EvolvingGauge::new(&gauge)?),
        };
        let sum = zeroed(&mut memory.sum, &resident.lattice)?;
        sum.add_gauge_force(factor * dt, links, action)?;
        // SAFETY: the crate's rule.
        unsafe { export(sum, momenta) }.map(|()| 0)
    })
}

/// Writes the force of `nvector` solutions `x` of `S S†`, on the odd sites of the resident links.
///
/// It is twice the force of `-coeff |S† x|² / (4 kappa²)` at fixed x, which a doublet divides by `evmax`. With
/// `detratio`, one flavour has the force of a ratio with the pseudofermions `x0`. Without it, the force of the
/// even sites' determinant is added, and `x0` is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn computeTMCloverForceQuda(
    momenta: *mut c_void,
    x: *mut *mut c_void,
    x0: *mut *mut c_void,
    coeff: *mut f64,
    nvector: c_int,
    gauge_param: *mut QudaGaugeParam,
    param: *mut QudaInvertParam,
    detratio: c_int,
) {
    call("computeTMCloverForceQuda", |process| {
        let vectors = count("nvector", nvector, 1, ANY_COUNT)?;
        // SAFETY: the crate's rule.
        let (gauge_param, param, x, coefficients) = unsafe {
            let (x, coefficients) =
                (host::values("x", x, vectors)?, host::values("coeff", coeff, vectors)?);
            (
                host::value("gauge_param", gauge_param)?,
                host::value("param", param)?,
                x,
                coefficients,
            )
        };
        check_momenta(gauge_param)?;
        require_choice("solution_type", param.solution_type, QUDA_MATPCDAG_MATPC_SOLUTION)?;
        require_choice("matpc_type", param.matpc_type, QUDA_MATPC_ODD_ODD_ASYMMETRIC)?;
        require_choice("dagger", param.dagger, QUDA_DAG_YES)?;
        let matrix @ Matrix { couplings, .. } = Matrix::new(param)?;
        let layout = HostLayout::new(param, matrix)?;
        let is_doublet = couplings.epsilon.is_some();
        let divisor = 4.0
            * couplings.kappa.powi(2)
            * if is_doublet { set("evmax", param.evmax)? } else { 1.0 };
        let weights =
            |factor: f64| Vec::from_iter(coefficients.iter().map(|it| factor * it / divisor));

        let Resident { lattice, operator, spares, forces, .. } =
            process.resident_for(gauge_param)?;
        let dirac = operator.with(couplings)?;
        let force = match &mut forces.fermions {
            Some(force) => force,
            none => none.insert(FermionForce::new(lattice)?),
        };
        let mut solutions = spares.take(lattice, layout.shape(vectors))?;
        // SAFETY: the crate's rule.
        unsafe { layout.import(x, &mut solutions) }?;
        if detratio != 0 && !is_doublet {
            let mut left = spares.take(lattice, solutions.shape())?;
            let mut image = spares.take(lattice, solutions.shape())?;
            // SAFETY: the crate's rule.
            unsafe { layout.import(host::values("x0", x0, vectors)?, &mut left) }?;
            left.apply_gamma5()?;
            dirac.apply(Operator::Schur { rho: couplings.rho }, &solutions, &mut image)?;
            left.axpy(1.0, &image)?;
            force.add_bilinear(dirac, &weights(-2.0), &left, &solutions)?;
            spares.keep([left, image]);
        } else {
            force.add_norm(dirac, couplings.rho, &weights(-1.0), &solutions)?;
        }
        spares.keep([solutions]);
        if detratio == 0 {
            force.add_log_det(dirac, -1.0, Sites::Even)?;
        }
        let sum = zeroed(&mut forces.sum, lattice)?;
        sum.add_fermion_force(2.0, force)?;
        // SAFETY: the crate's rule.
        unsafe { export(sum, momenta) }
    });
}

/// Refuses all but a force that overwrites the host's momenta, and leaves nothing resident.
fn check_momenta(param: &QudaGaugeParam) -> Outcome {
    require("overwrite_mom", param.overwrite_mom, QUDA_BOOLEAN_TRUE)?;
    require("return_result_mom", param.return_result_mom, QUDA_BOOLEAN_TRUE)?;
    require("use_resident_mom", param.use_resident_mom, QUDA_BOOLEAN_FALSE)?;
    require("make_resident_mom", param.make_resident_mom, QUDA_BOOLEAN_FALSE)?;
    require("make_resident_gauge", param.make_resident_gauge, QUDA_BOOLEAN_FALSE)
}

/// `paths` must be as [`computeGaugeForceQuda`] describes.
unsafe fn read_paths<'a>(
    paths: *mut *mut *mut c_int,
    lengths: &[c_int],
) -> Outcome<[Vec<&'a [c_int]>; 4]> {
    let read = |(&path, &length): (&*const c_int, &c_int)| {
        let steps = count("path_length", length, 1, LONGEST_PATH)?;
        // SAFETY: the caller's promise.
        unsafe { host::values("a path", path, steps) }
    };
    // SAFETY: the caller's promise.
    let tables = unsafe { host::directions("paths", paths.cast(), lengths.len()) }?;
    let [x, y, z, t] =
        tables.map(|table| table.iter().zip(lengths).map(read).collect::<Outcome<_>>());
    Ok([x?, y?, z?, t?])
}

fn zeroed<'a>(
    sum: &'a mut Option<MomentumField>,
    lattice: &Lattice,
) -> Outcome<&'a mut MomentumField> {
    Ok(match sum {
        Some(sum) => sum.set_zero().map(|()| sum)?,
        none => none.insert(MomentumField::zeros(lattice)?),
    })
}

/// `momenta` must be null, or hold the addresses of four arrays of ten reals for each site.
unsafe fn export(sum: &MomentumField, momenta: *mut c_void) -> Outcome {
    let reals = 10 * sum.lattice().local_sites(Sites::All);
    // SAFETY: the caller's promise.
    let arrays = unsafe { host::directions_mut::<f64>("momenta", momenta, reals) }?;
    Ok(sum.export_directions(MomentumFormat::Milc, arrays)?)
}
