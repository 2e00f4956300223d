//! The file that says where a chain goes on, and the names of the links that it points to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use twisted_clover_io::write_bytes;

use crate::destination::not_writable;

pub(super) const LATEST: &str = "conf.save";
/// The start of the name of links that are not yet a checkpoint.
pub(super) const HIDDEN: &str = ".conf.before-";
/// tmLQCD's name for the counter, and that of its earlier versions.
const COUNTER_NAMES: [&str; 2] = ["nstore_counter", ".nstore_counter"];

/// What tmLQCD's `nstore_counter` holds.
pub(super) struct Counter {
    pub(super) next_store: u32,
    pub(super) next_trajectory: u32,
    pub(super) links: PathBuf,
}

impl Counter {
    fn path() -> &'static str {
        COUNTER_NAMES.into_iter().find(|name| Path::new(name).exists()).unwrap_or(COUNTER_NAMES[0])
    }

    pub(super) fn read() -> Result<Option<Self>> {
        let path = Self::path();
        if !Path::new(path).exists() {
            return Ok(None);
        }
        let text = fs::read_to_string(path).context(path)?;
        let parse = || {
            let [store, trajectory, links] =
                Vec::from_iter(text.split_whitespace()).try_into().ok()?;
            let (next_store, next_trajectory) = (store.parse().ok()?, trajectory.parse().ok()?);
            Some(Self { next_store, next_trajectory, links: links.into() })
        };
        let expected = "expected the next store number, the next trajectory and a file";
        parse().map(Some).with_context(|| format!("{path}: {expected}"))
    }

    pub(super) fn write(&self) -> Result<()> {
        let path = Self::path();
        let line =
            format!("{} {} {}\n", self.next_store, self.next_trajectory, self.links.display());
        write_bytes(path, line.as_bytes()).map_err(not_writable)?;
        #[cfg(unix)]
        for other in COUNTER_NAMES.into_iter().filter(|&name| name != path) {
            // The other name is a convenience, and is usually there already.
            let _ = std::os::unix::fs::symlink(path, other);
        }
        Ok(())
    }

    pub(super) fn hidden_links(&self) -> PathBuf {
        format!("{HIDDEN}{}", self.next_trajectory).into()
    }

    pub(super) fn name_links(&self) -> Result<()> {
        let name = self.links.display();
        let is_free = self.links == Path::new(LATEST) || !self.links.exists();
        ensure!(is_free, "{name} exists, and a stored field is never overwritten");
        fs::rename(self.hidden_links(), &self.links)
            .with_context(|| format!("{name}: cannot be written"))
    }
}
