//! Telling a lack of device memory from other errors, and saying how large it is.

use std::sync::OnceLock;

use twisted_clover::{Device, Error};

use crate::failure;

/// It outlasts the command, so that it can be asked once the command's fields are freed.
static DEVICE: OnceLock<Device> = OnceLock::new();

pub(crate) fn watch(device: &Device) {
    DEVICE.get_or_init(|| device.clone());
}

fn is_lacking(error: &anyhow::Error) -> bool {
    matches!(failure::of_library(error), Some(Error::OutOfMemory { .. }))
}

/// What to add to the error with which a command has ended, if that is a lack of device memory.
pub(crate) fn shortage(error: &anyhow::Error) -> Option<String> {
    let device = DEVICE.get().filter(|_| is_lacking(error))?;
    let wanted = Some(device.memory_use().wanted_bytes).filter(|&bytes| bytes > 0)?;
    let free = device.free_bytes().ok().flatten();
    let free =
        free.map(|free| format!(", and {} are free", with_unit(free as f64))).unwrap_or_default();
    Some(format!(": at least {} are needed in all{free}", with_unit(wanted as f64)))
}

pub(crate) fn with_unit(bytes: f64) -> String {
    if bytes < 1e8 { format!("{:.1} MB", bytes / 1e6) } else { format!("{:.2} GB", bytes / 1e9) }
}
