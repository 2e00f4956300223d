//! Applying a matrix, and solving with it.

use std::{
    ffi::{c_int, c_void},
    time::Instant,
};

use twisted_clover::{Equations, Inverter, Operator, Shift, SolveOptions, SolveReport, System};

use crate::{
    constants::{
        QUDA_MAX_MULTI_SHIFT, QudaInverterType::*, QudaResidualType::*, QudaSolutionType::*,
        QudaVerbosity::QUDA_SILENT,
    },
    couplings::Matrix,
    failure::Outcome,
    host,
    member::{ANY_COUNT, count, known, meaning, require_choice, set},
    output::say,
    parameters::QudaInvertParam,
    process::call,
    resident::Resident,
    spinors::{HostLayout, Spinors},
};

/// Solves for one source, which may be the same array as `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn invertQuda(x: *mut c_void, b: *mut c_void, param: *mut QudaInvertParam) {
    // SAFETY: the crate's rule.
    call("invertQuda", |process| unsafe {
        solve(process.resident()?, host::value_mut("param", param)?, None, &[b], &[x])
    });
}

/// Solves for `num_src` sources together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn invertMultiSrcQuda(
    x: *mut *mut c_void,
    b: *mut *mut c_void,
    param: *mut QudaInvertParam,
) {
    // SAFETY: the crate's rule.
    call("invertMultiSrcQuda", |process| unsafe {
        let param = host::value_mut("param", param)?;
        let sources = count("num_src", param.num_src, 1, ANY_COUNT)?;
        let (b, x) = (host::values("b", b, sources)?, host::values("x", x, sources)?);
        solve(process.resident()?, param, None, b, x)
    });
}

/// Solves for `S† S` plus each of `num_offset` shifts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn invertMultiShiftQuda(
    x: *mut *mut c_void,
    b: *mut c_void,
    param: *mut QudaInvertParam,
) {
    call("invertMultiShiftQuda", |process| {
        // SAFETY: the crate's rule.
        let param = unsafe { host::value_mut("param", param) }?;
        require_choice("solution_type", param.solution_type, QUDA_MATPCDAG_MATPC_SOLUTION)?;
        let shift = |k| Shift::with_tolerance(param.offset[k], param.tol_offset[k]);
        let shifts = count("num_offset", param.num_offset, 1, QUDA_MAX_MULTI_SHIFT)?;
        let shifts: Vec<_> = (0..shifts).map(shift).collect();
        let resident = process.resident()?;
        // SAFETY: the crate's rule.
        unsafe { solve(resident, param, Some(&shifts), &[b], host::values("x", x, shifts.len())?) }
    });
}

/// Applies M, or on one parity S.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MatQuda(
    output: *mut c_void,
    input: *mut c_void,
    param: *mut QudaInvertParam,
) {
    call("MatQuda", |process| {
        // SAFETY: the crate's rule.
        let param = unsafe { host::value("param", param) }?;
        let matrix = Matrix::new(param)?;
        let operator = match matrix.system {
            System::Dirac => Operator::Dirac,
            _ => Operator::Schur { rho: matrix.couplings.rho },
        };
        let apply = |resident: &mut Resident, input: &Spinors, output: &mut Spinors| {
            Ok(resident.operator.with(matrix.couplings)?.apply(operator, input, output)?)
        };
        // SAFETY: the crate's rule.
        unsafe { on_device(process.resident()?, param, [&[input], &[output]], apply) }
    });
}

/// Lets `work` turn the inputs into the outputs, between the two γ5 of a reflected matrix. The arrays must
/// be as `param` says.
unsafe fn on_device<T>(
    resident: &mut Resident,
    param: &QudaInvertParam,
    [inputs, outputs]: [&[*mut c_void]; 2],
    work: impl FnOnce(&mut Resident, &Spinors, &mut Spinors) -> Outcome<T>,
) -> Outcome<T> {
    let matrix = Matrix::new(param)?;
    let layout = HostLayout::new(param, matrix)?;
    let reflect =
        |field: &mut Spinors| if matrix.is_reflected { field.apply_gamma5() } else { Ok(()) };
    let mut input = resident.spares.take(&resident.lattice, layout.shape(inputs.len()))?;
    let mut output = resident.spares.take(&resident.lattice, layout.shape(outputs.len()))?;
    // SAFETY: the caller's promise.
    unsafe { layout.import(inputs, &mut input) }?;
    reflect(&mut input)?;
    let result = work(resident, &input, &mut output)?;
    reflect(&mut output)?;
    // SAFETY: the caller's promise.
    unsafe { layout.export(&mut output, outputs) }?;
    resident.spares.keep([input, output]);
    Ok(result)
}

fn options(param: &QudaInvertParam) -> Outcome<SolveOptions> {
    let kinds = [(QUDA_L2_RELATIVE_RESIDUAL, false), (QUDA_L2_ABSOLUTE_RESIDUAL, true)];
    let is_absolute = meaning("residual_type", param.residual_type, &kinds)?;
    let options = SolveOptions::new(set("tol", param.tol)?).with_absolute(is_absolute);
    let limit = count("maxiter", param.maxiter, 1, ANY_COUNT)? as u64;
    // A limit for another method would be too low for the CG that may take its place.
    let is_for_cg = known(param.inv_type) == Some(QUDA_CG_INVERTER);
    Ok(if is_for_cg { options.with_max_iterations(limit) } else { options })
}

/// The arrays must be as `param` says.
unsafe fn solve(
    resident: &mut Resident,
    param: &mut QudaInvertParam,
    shifts: Option<&[Shift]>,
    sources: &[*mut c_void],
    solutions: &[*mut c_void],
) -> Outcome {
    let start = Instant::now();
    let (matrix, options) = (Matrix::new(param)?, options(param)?);
    let rho = matrix.couplings.rho;
    let equations =
        shifts.map_or(matrix.system.into(), |shifts| Equations::Shifted { rho, shifts });
    let work = |resident: &mut Resident, b: &Spinors, x: &mut Spinors| {
        let inverter = Inverter::new(resident.operator.with(matrix.couplings)?, &options);
        let error =
            match inverter.with_multigrid(resident.multigrid.as_mut()).solve(equations, b, x) {
                Ok(report) => return Ok((report, true)),
                Err(error) => error,
            };
        let Some((report, _)) = error.unconverged() else { return Err(error.into()) };
        let is_solved = error.is_stall_at_rounding(&options, shifts.unwrap_or_default(), b, x)?;
        let verdict =
            if is_solved { " That is the rounding of f64, and counts as solved." } else { "" };
        say(format_args!("WARNING: {error}.{verdict}"));
        Ok((report.clone(), is_solved))
    };
    // SAFETY: the caller's promise.
    let (report, is_solved) = unsafe { on_device(resident, param, [sources, solutions], work) }?;

    // tmLQCD solves S† S as two of S, and takes a sum of iterations that reaches the limit for a failure.
    let solves = if let System::Schur { .. } = matrix.system { 2 } else { 1 };
    let iterations = c_int::try_from(report.iterations).unwrap_or(c_int::MAX);
    param.iter =
        if is_solved { iterations.min((param.maxiter - 1) / solves) } else { param.maxiter };
    (param.secs, param.gflops) = (start.elapsed().as_secs_f64(), 0.0);
    if known(param.verbosity) != Some(QUDA_SILENT) {
        let SolveReport { iterations, solver, residual, .. } = report;
        let seconds = param.secs;
        say(format_args!(
            "{iterations} iterations of {solver} left {residual:.1e} in {seconds:.3} s."
        ));
    }
    Ok(())
}
