//! The flag `--device`.

use twisted_clover::{Device, Error};

use crate::{memory, ranks, usage::Usage};

#[derive(clap::Args)]
pub(crate) struct DeviceChoice {
    /// Where to compute: cpu, cuda or cuda:N, where gpu is cuda too. On a split lattice, cuda is the
    /// GPU of the rank on its node.
    #[arg(
        long,
        env = "TWISTED_CLOVER_DEVICE",
        default_value = if cfg!(feature = "cuda") { "cuda" } else { "cpu" }
    )]
    device: String,
}

impl DeviceChoice {
    pub(crate) fn open(&self) -> anyhow::Result<Device> {
        self.named().inspect(memory::watch)
    }

    fn named(&self) -> anyhow::Result<Device> {
        let name = self.device.trim().to_lowercase().replace("gpu", "cuda");
        if name == "cuda" {
            return Ok(ranks::open_gpu()?);
        }
        ranks::agree(name.parse().map_err(|error| match error {
            Error::UnknownDevice(_) => {
                Usage(Error::UnknownDevice(self.device.clone()).to_string()).into()
            }
            error => error.into(),
        }))
    }
}
