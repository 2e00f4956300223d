//! Turning what kernels report about a site into an error.

use std::ptr;

use twisted_clover_kernels::faults::{Fault, Faults};
use twisted_clover_primitives::report::Failure;

use crate::{
    base::{
        error::{Error, Result},
        pool::lend,
    },
    lattice::handle::Lattice,
};

impl Lattice {
    /// For a kernel whose faults nobody asks about.
    pub(crate) fn ignoring_faults(&self) -> Faults {
        Faults { slot: ptr::null(), geometry: *self.geometry() }
    }

    /// Waits for `work`, and fails with the first site, on any rank, that its kernels reported.
    pub(crate) fn checking_faults<T>(&self, work: impl FnOnce(Faults) -> Result<T>) -> Result<T> {
        let mut bits = [0_u64];
        let outcome = lend(&self.scratch().error_slots, |slot| {
            let slot = self.reserve(slot, size_of::<u64>())?;
            slot.set_zero()?;
            let outcome = work(Faults { slot: slot.start(), ..self.ignoring_faults() })?;
            slot.read(&mut bits)?;
            Ok(outcome)
        });
        let failure = Failure::from_bits(bits[0])
            .map(|Failure { code, index }| (self.global_lexicographic(index), code));
        let outcome = self.ranks().agree(outcome)?;
        let Some((lexicographic, code)) = self.ranks().first(failure)? else { return Ok(outcome) };
        let site = self.global_coordinates(lexicographic);
        Err(match Fault::ALL[code as usize] {
            Fault::NotFinite => Error::NotFinite { site },
            Fault::Singular => Error::Singular { site },
            Fault::InverseOutOfRange => Error::InverseOutOfRange { site },
            Fault::Unprojectable => Error::Unprojectable { site },
        })
    }
}
