//! What every case provides: the call that is timed, the bytes that it moves and its error.

use twisted_clover::{Error, Result};

use crate::sample::HostBuffer;

pub(crate) const NO_SUCH_CASE: Error = Error::Unsupported("this benchmark in this precision");

pub(crate) trait Workload {
    /// Loads the kernels and allocates the workspace.
    fn warm_up(&mut self) -> Result<()> {
        self.call()
    }

    /// What is timed.
    fn call(&mut self) -> Result<()>;

    /// Comes between the last call and the questions about its result.
    fn conclude(&mut self) -> Result<()> {
        Ok(())
    }

    /// What one call must read and write; 0 where that is not counted.
    fn bytes(&self) -> usize {
        0
    }

    /// The relative error of the last call's result, by the oracle.
    fn error(&self, host: &mut HostBuffer) -> Result<f64>;

    fn iterations(&self) -> Option<u64> {
        None
    }
}
