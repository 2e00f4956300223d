//! The embedded PTX, compiled by the driver one kernel at a time, on first use.

use std::{
    collections::HashMap,
    ffi::{CStr, CString, c_void},
    mem, ptr,
    sync::Arc,
    time::{Duration, Instant},
};

use cust::{function::Function, module::Module, sys::CUjit_option};

use super::{
    context::Context,
    driver::{call, from_cust, text_in},
};
use crate::base::error::{Error, Result};

/// Each kernel's name and deflated module, sorted by name.
static KERNELS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// The kernels loaded so far. Their context must be current while they are loaded or dropped.
#[derive(Default)]
pub(super) struct Modules {
    loaded: HashMap<&'static str, Arc<LoadedKernel>>,
    /// What loading them took.
    pub(super) compile_time: Duration,
}

impl Modules {
    /// Shared, so that a launch need not hold the lock around `self`.
    pub(super) fn kernel(
        &mut self,
        context: &Context,
        name: &'static str,
    ) -> Result<Arc<LoadedKernel>> {
        if let Some(kernel) = self.loaded.get(name) {
            return Ok(Arc::clone(kernel));
        }
        let start = Instant::now();
        let kernel = Arc::new(LoadedKernel::load(context, name)?);
        self.compile_time += start.elapsed();
        self.loaded.insert(name, Arc::clone(&kernel));
        Ok(kernel)
    }
}

/// A module with its one function, which is looked up once.
pub(super) struct LoadedKernel {
    /// Valid for as long as the module, whatever its type says.
    function: Function<'static>,
    _module: Module,
}

impl LoadedKernel {
    fn load(context: &Context, name: &str) -> Result<Self> {
        let ptx = ptx(name).ok_or(Error::Unsupported("a kernel that this build's PTX lacks"))?;
        let module = Module::from_ptx_cstr(&ptx, &[]).map_err(|error| {
            explain_failure(context, &ptx).unwrap_or_else(|| from_cust("cuModuleLoadDataEx")(error))
        })?;
        let function = module.get_function(name).map_err(from_cust("cuModuleGetFunction"))?;
        // SAFETY: a function holds the driver's handle, not the address of `module`. It stays
        // beside the module, and is lent only for as long as both are.
        let function = unsafe { mem::transmute::<Function<'_>, Function<'static>>(function) };
        Ok(Self { function, _module: module })
    }

    pub(super) fn function(&self) -> &Function<'_> {
        &self.function
    }
}

fn ptx(name: &str) -> Option<CString> {
    let at = KERNELS.binary_search_by_key(&name, |&(name, _)| name).ok()?;
    CString::new(miniz_oxide::inflate::decompress_to_vec(KERNELS[at].1).ok()?).ok()
}

/// Loads a module that failed once more, as cust gives neither the compiler's log nor every code.
/// `None` if it loads this time.
fn explain_failure(context: &Context, ptx: &CStr) -> Option<Error> {
    let mut log = [0_u8; 4096];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    // The driver takes a number in the place of a pointer.
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
    let mut module = ptr::null_mut();
    // SAFETY: the PTX ends in a nul, and each option has its value.
    let loaded = unsafe {
        call!(cuModuleLoadDataEx(
            &mut module,
            ptx.as_ptr().cast(),
            options.len() as u32,
            options.as_mut_ptr(),
            values.as_mut_ptr()
        ))
    };
    let Err(mut error) = loaded else {
        // SAFETY: we have just loaded the module, and launched nothing from it.
        let _ = unsafe { call!(cuModuleUnload(module)) };
        return None;
    };
    if let Error::Driver { detail, .. } = &mut error {
        *detail = format!("{detail} ({}) {}", context.versions, text_in(&log));
    }
    Some(error)
}
