//! The flag `--device`.

use twisted_clover::{Device, Error};

#[derive(clap::Args)]
pub(crate) struct DeviceChoice {
    /// Where to compute: cpu, cuda or cuda:N.
    #[arg(
        long,
        env = "TWISTED_CLOVER_DEVICE",
        default_value = if cfg!(feature = "cuda") { "cuda" } else { "cpu" }
    )]
    device: String,
}

impl DeviceChoice {
    pub(crate) fn open(&self) -> anyhow::Result<Device> {
        self.device.parse().map_err(|error| match error {
            Error::UnknownDevice(_) => crate::Usage(error.to_string()).into(),
            error => error.into(),
        })
    }
}
