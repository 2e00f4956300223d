//! Callbacks and Ctrl-C, during calls that run without the GIL.

use std::ops::ControlFlow;

use pyo3::prelude::*;

use crate::error::Result;

pub(crate) struct Watch {
    callback: Option<Py<PyAny>>,
    /// What stopped the call.
    raised: Option<PyErr>,
}

impl Watch {
    pub(crate) fn new(callback: Option<Py<PyAny>>) -> Self {
        Self { callback, raised: None }
    }

    /// Runs the handlers of signals and the callback, and stops the call if either raises.
    pub(crate) fn tell(&mut self, news: impl for<'py> IntoPyObject<'py>) -> ControlFlow<()> {
        if self.raised.is_some() {
            return ControlFlow::Break(());
        }
        let outcome = Python::try_attach(|py| {
            py.check_signals()?;
            self.callback.as_ref().map(|callback| callback.call1(py, (news,)).map(drop)).transpose()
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
