//! The embedded PTX, compiled by the driver one kernel at a time, on first use.

use std::{collections::HashMap, ffi::CString, ptr};

use super::{
    context::Context,
    driver::{self, CUfunction, CUmodule, call},
};
use crate::base::error::{Error, Result};

/// Each kernel's name and deflated module, sorted by name.
static KERNELS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BUFFER_SIZE: u32 = 6;

/// The kernels loaded so far. Their context must be current while they are loaded or dropped.
#[derive(Default)]
pub(super) struct Modules(HashMap<&'static str, Module>);

struct Module {
    raw: CUmodule,
    function: CUfunction,
}

// SAFETY: the handles are valid on any thread where their context is current.
unsafe impl Send for Module {}

impl Modules {
    pub(super) fn function(&mut self, context: &Context, name: &'static str) -> Result<CUfunction> {
        if let Some(module) = self.0.get(name) {
            return Ok(module.function);
        }
        let module = Module::load(context, name)?;
        Ok(self.0.entry(name).or_insert(module).function)
    }
}

fn ptx(name: &str) -> Option<CString> {
    let at = KERNELS.binary_search_by_key(&name, |&(name, _)| name).ok()?;
    CString::new(miniz_oxide::inflate::decompress_to_vec(KERNELS[at].1).ok()?).ok()
}

impl Module {
    fn load(context: &Context, name: &str) -> Result<Self> {
        let missing = || Error::Unsupported("a kernel that this build's PTX lacks");
        let (ptx, name) = ptx(name).zip(CString::new(name).ok()).ok_or_else(missing)?;
        let mut log = [0_u8; 4096];
        let options = [ERROR_LOG_BUFFER, ERROR_LOG_BUFFER_SIZE];
        let mut values = [log.as_mut_ptr() as usize, log.len()];
        let mut raw = ptr::null_mut();
        // SAFETY: the PTX ends in a nul, and each option has its value.
        let loaded = unsafe {
            call!(cuModuleLoadDataEx(
                &mut raw,
                ptx.as_ptr(),
                2,
                options.as_ptr(),
                values.as_mut_ptr()
            ))
        };
        if let Err(Error::Driver { operation, code, detail }) = loaded {
            let log = String::from_utf8_lossy(&log);
            let detail = format!("{detail} ({}) {}", context.versions, log.trim_end_matches('\0'));
            return Err(Error::Driver { operation, code, detail });
        }
        let mut module = Self { raw, function: ptr::null_mut() };
        // SAFETY: the module is loaded, and the name ends in a nul.
        unsafe { call!(cuModuleGetFunction(&mut module.function, raw, name.as_ptr())) }?;
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: we own the module, and its launches have finished.
        unsafe { driver::cuModuleUnload(self.raw) };
    }
}
