//! The state of the process, from initQuda to endQuda.

use std::{
    env,
    ffi::{c_int, c_void},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use twisted_clover::Device;

use crate::{
    constants::{QudaFieldLocation::*, QudaGaugeFieldOrder::*, QudaLinkType::*, QudaPrecision::*},
    failure::{Failure, Outcome},
    host,
    member::{ANY_COUNT, count, require, require_choice},
    output::{flush, say, summarise},
    parameters::QudaGaugeParam,
    ranks::{self, Place},
    resident::Resident,
};

pub(crate) struct Process {
    place: Option<Place>,
    device: Option<Device>,
    /// It comes with the first links, which give the extents.
    resident: Option<Resident>,
    time_in_calls: Duration,
}

impl Process {
    const UNSTARTED: Self =
        Self { place: None, device: None, resident: None, time_in_calls: Duration::ZERO };

    pub(crate) fn resident(&mut self) -> Outcome<&mut Resident> {
        self.resident.as_mut().ok_or(Failure::TooEarly("loadGaugeQuda"))
    }

    /// The same for a call on the host fields that `param` describes, which may be the first.
    pub(crate) fn resident_for(&mut self, param: &QudaGaugeParam) -> Outcome<&mut Resident> {
        require("anisotropy", param.anisotropy, 1.0)?;
        require_choice("cpu_prec", param.cpu_prec, QUDA_DOUBLE_PRECISION)?;
        require_choice("gauge_order", param.gauge_order, QUDA_QDP_GAUGE_ORDER)?;
        require_choice("type", param.r#type, QUDA_WILSON_LINKS)?;
        require_choice("location", param.location, QUDA_CPU_FIELD_LOCATION)?;
        let extents = counts("X", param.X)?;
        if self.resident.is_none() {
            let device = self.device.as_ref().ok_or(Failure::TooEarly("initQuda"))?;
            let place = self.place.map_or_else(|| Place::new([1; 4], |_| Some(0)), Ok)?;
            self.resident = Some(Resident::new(place.lattice(device, extents)?)?);
        }
        let resident = self.resident()?;
        require("X", extents, resident.lattice.local_extents().to_array())?;
        Ok(resident)
    }
}

fn counts(member: &'static str, values: [c_int; 4]) -> Outcome<[usize; 4]> {
    let [x, y, z, t] = values.map(|value| count(member, value, 1, ANY_COUNT));
    Ok([x?, y?, z?, t?])
}

fn process() -> MutexGuard<'static, Process> {
    static PROCESS: Mutex<Process> = Mutex::new(Process::UNSTARTED);
    PROCESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the body of the function `name`, and ends the job if it fails.
pub(crate) fn call<T>(name: &str, body: impl FnOnce(&mut Process) -> Outcome<T>) -> T {
    let (start, mut process) = (Instant::now(), process());
    let result = body(&mut process).unwrap_or_else(|failure| {
        flush();
        eprintln!("twisted-clover, in place of QUDA: {name}: {failure}");
        ranks::abort()
    });
    process.time_in_calls += start.elapsed();
    result
}

/// The rank in `MPI_COMM_WORLD` at these coordinates of the grid.
pub type QudaCommsMap =
    Option<unsafe extern "C" fn(coordinates: *const c_int, data: *mut c_void) -> c_int>;

/// Splits the lattice over a grid of `dims` ranks in x, y, z, t. Without a `map`, ranks fill it with t
/// fastest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn initCommsGridQuda(
    nDim: c_int,
    dims: *const c_int,
    map: QudaCommsMap,
    data: *mut c_void,
) {
    call("initCommsGridQuda", |process| {
        require("nDim", nDim, 4)?;
        // SAFETY: the crate's rule.
        let grid = counts("dims", *unsafe { host::value("dims", dims.cast()) }?)?;
        let rank_at = |coordinates: [usize; 4]| match map {
            Some(map) => {
                let coordinates = coordinates.map(|it| it as c_int);
                // SAFETY: the map reads four coordinates, and `data` is the caller's own.
                unsafe { map(coordinates.as_ptr(), data) }.try_into().ok()
            }
            None => Some((0..4).fold(0, |rank, d| rank * grid[d] + coordinates[d])),
        };
        process.place = Some(Place::new(grid, rank_at)?);
        Ok(())
    });
}

/// Opens the GPU `ordinal`, or if that is negative the one with this rank's number on its node. The
/// variable TWISTED_CLOVER_DEVICE can name `cpu` or `cuda:N` instead. A build without CUDA takes the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn initQuda(ordinal: c_int) {
    call("initQuda", |process| {
        say(format_args!("This is twisted-clover {}, and not QUDA.", env!("CARGO_PKG_VERSION")));
        let default = if cfg!(feature = "cuda") { "cuda" } else { "cpu" };
        let named = env::var("TWISTED_CLOVER_DEVICE").ok().filter(|name| !name.is_empty());
        let device = match (named.as_deref().unwrap_or(default), u32::try_from(ordinal)) {
            ("cuda", Ok(ordinal)) => Device::cuda(ordinal)?,
            ("cuda", Err(_)) => ranks::own_gpu()?,
            (name, _) => name.parse()?,
        };
        say(format_args!("It runs on {}.", device.name()));
        process.device = Some(device);
        Ok(())
    });
}

/// Frees everything, and prints what the calls have cost.
#[unsafe(no_mangle)]
pub extern "C" fn endQuda() {
    let mut process = process();
    if let Some(resident) = &process.resident {
        let memory = resident.lattice.device().memory_use();
        summarise(format_args!(
            "twisted-clover took {:.2} s, {} clover builds and {} allocations, and held up to {:.2} GB.",
            process.time_in_calls.as_secs_f64(),
            resident.operator.clover_builds,
            memory.allocations,
            memory.peak_bytes as f64 / 1e9,
        ));
    }
    *process = Process::UNSTARTED;
}
