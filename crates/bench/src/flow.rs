//! The cases of the gradient flow.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use twisted_clover::{Flow, GaugeField, Lattice, Result};
use twisted_clover_oracle::{Links, slice_sum};

use crate::forces::link_error;
use crate::list::{Case, Operation};
use crate::random_fields::{gauge, oracle_links};
use crate::sample::HostBuffer;
use crate::workload::Workload;

const STEP: f64 = 0.02;

pub(crate) fn prepare(case: Case, lattice: &Lattice) -> Result<Box<dyn Workload>> {
    let start = gauge(lattice)?;
    let flow = Flow::new(&start, STEP, 0.0)?;
    Ok(Box::new(FlowStep { start, flow, is_measured: case.operation == Operation::FlowMeasured }))
}

struct FlowStep {
    start: GaugeField<f64>,
    flow: Flow,
    is_measured: bool,
}

impl Workload for FlowStep {
    fn call(&mut self) -> Result<()> {
        self.flow.advance(1)?;
        if self.is_measured {
            self.flow.measure()?;
        }
        Ok(())
    }

    fn conclude(&mut self) -> Result<()> {
        self.flow = Flow::new(&self.start, STEP, 0.0)?;
        self.flow.advance(1)
    }

    /// Three stages read and write the links. Z, of two thirds their size, is written and read twice.
    fn bytes(&self) -> usize {
        let links = self.start.bytes();
        6 * links + 4 * (2 * links / 3) + usize::from(self.is_measured) * links
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        let (gauge, lattice) = (self.flow.gauge()?, self.flow.lattice());
        if !self.is_measured {
            return link_error(&gauge, &oracle_links(lattice).flowed(STEP, 0.0, remembered), host);
        }
        let extents @ [x, y, z, _] = lattice.extents().to_array();
        let links = Links::stored(extents, gauge.to_vec()?);
        let sum = slice_sum(extents, 0, [0.0; 3], [0; 3], |site| links.clover_energy(site).into());
        let found = self.flow.measure()?.clover_energy_by_slice[0] * (x * y * z) as f64;
        Ok((found / sum.re - 1.0).abs())
    }
}

/// The same links, each computed at most once.
fn remembered(links: Links) -> Links {
    let known = Mutex::new(HashMap::new());
    Links::from_fn(links.extents(), move |site, direction| {
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry((site, direction)).or_insert_with(|| links.at(site, direction))
    })
}
