//! What it costs to split a lattice: a case's time against that of the same sites unsplit, and what
//! passes between the ranks.

use twisted_clover::Lattice;

use crate::light_quarks::largest;
use crate::list::Case;
use crate::measurement::{Measurement, Splitting};
use crate::repeated::{agree, of_each_process, unsplit};
use crate::timing::{Failure, Prepared, Workbench};

impl Workbench {
    /// The time of a case on this rank's sites of `lattice` alone; of several ranks, the slowest's.
    pub(crate) fn unsplit_microseconds(
        &mut self,
        case: Case,
        lattice: &Lattice,
    ) -> Result<f64, Failure> {
        let measured = agree(lattice, || {
            let mut prepared = self.prepare_on(case, &unsplit(lattice)?)?;
            self.time_and_check(&mut prepared)
        })?;
        Ok(largest(of_each_process(lattice, measured.microseconds)?))
    }

    /// Times and checks a case on a split lattice.
    pub(crate) fn measure_split(
        &mut self,
        case: Case,
        lattice: &Lattice,
        unsplit_microseconds: f64,
    ) -> Result<Measurement, Failure> {
        let mut prepared = self.prepare_on(case, lattice)?;
        let mut measured = self.time_and_check(&mut prepared)?;
        measured.splitting = Some(prepared.splitting(measured.microseconds, unsplit_microseconds)?);
        Ok(measured)
    }
}

impl Prepared {
    /// Counts one more call.
    fn splitting(
        &mut self,
        microseconds: f64,
        unsplit_microseconds: f64,
    ) -> Result<Splitting, Failure> {
        let (lattice, device) = (&self.lattice, self.lattice.device());
        let (traffic, waits) = (lattice.traffic(), device.waits());
        self.workload.call()?;
        let (traffic, waits) = (lattice.traffic() - traffic, device.waits() - waits);
        let each = |count: u64| count as f64 / f64::from(self.steps());
        Ok(Splitting {
            ranks: lattice.rank_counts(),
            transport: lattice.transport().unwrap_or_default(),
            unsplit_microseconds,
            efficiency: unsplit_microseconds / microseconds,
            exchanges: each(traffic.exchanges),
            bytes: each(traffic.bytes),
            sums: each(traffic.sums),
            gathers: each(traffic.gathers),
            waits: each(waits),
        })
    }
}
