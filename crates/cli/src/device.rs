//! The flag `--device`.

use twisted_clover::{Device, Error};

use crate::{Usage, ranks};

#[derive(clap::Args)]
pub(crate) struct DeviceChoice {
    /// Where to compute: cpu, cuda or cuda:N. With --ranks, cuda is the GPU of the rank on its node.
    #[arg(
        long,
        env = "TWISTED_CLOVER_DEVICE",
        default_value = if cfg!(feature = "cuda") { "cuda" } else { "cpu" }
    )]
    device: String,
}

impl DeviceChoice {
    pub(crate) fn open(&self) -> anyhow::Result<Device> {
        if self.device == "cuda" {
            return Ok(ranks::open_gpu()?);
        }
        ranks::agree(self.device.parse().map_err(|error| match error {
            Error::UnknownDevice(_) => Usage(error.to_string()).into(),
            error => error.into(),
        }))
    }
}
