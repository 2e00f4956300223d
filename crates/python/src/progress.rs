//! Callbacks and Ctrl-C, during calls that run without the GIL.

use std::ops::ControlFlow;

use pyo3::prelude::*;

use crate::error::Result;

/// A caller's `progress`, if there is one.
pub(crate) struct ProgressCallback {
    function: Option<Py<PyAny>>,
    /// The exception that stopped the call.
    raised: Option<PyErr>,
}

impl ProgressCallback {
    pub(crate) fn new(function: Option<Py<PyAny>>) -> Self {
        Self { function, raised: None }
    }

    /// Runs the handlers of signals and the callback, and stops the call if either raises.
    pub(crate) fn call(&mut self, argument: impl for<'py> IntoPyObject<'py>) -> ControlFlow<()> {
        if self.raised.is_some() {
            return ControlFlow::Break(());
        }
        let outcome = Python::try_attach(|py| {
            py.check_signals()?;
            self.function
                .as_ref()
                .map(|function| function.call1(py, (argument,)).map(drop))
                .transpose()
        });
        match outcome {
            Some(Ok(_)) => ControlFlow::Continue(()),
            Some(Err(error)) => {
                self.raised = Some(error);
                ControlFlow::Break(())
            }
            // The interpreter is shutting down.
            None => ControlFlow::Break(()),
        }
    }

    /// Raises what stopped the call.
    pub(crate) fn finish(self) -> Result<()> {
        self.raised.map_or(Ok(()), |error| Err(error.into()))
    }
}
