//! Whether MPI can reach a GPU's memory, and what it then needs at its end.

use std::{env, ffi::c_int, sync::OnceLock};

use libloading::os::unix::{Library, RTLD_LAZY};

use crate::{base::error::Result, device::handle::Device};

/// A handle of our own to the GPU whose memory MPI has seen, which is never dropped.
static GPU: OnceLock<Device> = OnceLock::new();

/// `None` if the MPI cannot be asked. One that is wrongly given a GPU's memory crashes.
pub(super) fn is_supported() -> Option<bool> {
    let process = Library::this();
    // SAFETY: these are the types that Open MPI and MPICH declare.
    let (is_built, is_enabled) = unsafe {
        let query = process.get::<unsafe extern "C" fn() -> c_int>(b"MPIX_Query_cuda_support");
        let switch = process.get::<*const bool>(b"opal_cuda_support");
        (query.ok().map(|query| query() != 0), switch.ok().is_none_or(|switch| **switch))
    };
    // Cray's MPICH and MVAPICH have only a variable.
    let by_variable = ["MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA"]
        .into_iter()
        .find_map(|name| Some(env::var(name).ok()? == "1"));
    // Open MPI 4 answers for how it was built, even if its switch is off.
    is_built.or(by_variable).map(|is_built| is_built && is_enabled)
}

/// Whether MPI has loaded a UCX without CUDA. Its messages may go that way, whatever it answers.
pub(super) fn has_ucx_without_cuda() -> bool {
    // SAFETY: a library that is loaded already runs no code on being opened.
    let is_loaded =
        |name| unsafe { Library::open(Some(name), RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok();
    is_loaded("libucp.so.0") && !is_loaded("libuct_cuda.so.0")
}

/// Keeps a GPU's context alive until `MPI_Finalize`, which closes its handles to other ranks' memory.
pub(super) fn keep_context(ordinal: u32) -> Result<()> {
    if GPU.get().is_none() {
        let _ = GPU.set(Device::cuda(ordinal)?);
    }
    Ok(())
}

/// For the rest of `MPI_Finalize`.
pub(super) fn make_context_current() {
    if let Some(gpu) = GPU.get() {
        gpu.backend().leave_context_current();
    }
}
