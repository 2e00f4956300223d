//! The cycle of the lattice itself, between vectors in `f32` of either parity.

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, sites::Parity},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
    krylov::gcr::Preconditioned,
    multigrid::{cycle::Coarsening, fine::FineLevel},
    operator::{half::HalfSum, linear::LinearOperator},
};

/// The memory of a [`FineCycle`], kept from one call to the next.
#[derive(Default)]
pub(super) struct FineCycleMemory {
    residual: Workspace,
    correction: Workspace,
    odd_residual: Workspace,
    pub(super) between: Workspace,
}

pub(crate) struct FineCycle<'a> {
    pub(super) below: &'a mut Coarsening,
    pub(super) fine: FineLevel<'a>,
    pub(super) memory: &'a mut FineCycleMemory,
}

impl LinearOperator for FineCycle<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        let mut between = self.memory.between.reserve(input.space().opposite())?;
        let even = self.fine.operator.even;
        let schur =
            if input.space().parity()? == Parity::Odd { even.of_other_parity() } else { even };
        schur.symmetric(input, &mut between, output)
    }
}

impl Preconditioned for FineCycle<'_> {
    fn precondition(&mut self, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        let Self { below, fine, memory } = self;
        let even = r.space().stored_as(Storage::Half2).on(Parity::Even);
        let mut residual = memory.residual.reserve(even)?;
        let mut correction = memory.correction.reserve(even)?;
        let (operator, widening) = (fine.operator, fine.gain().recip());
        if r.space().parity()? == Parity::Odd {
            // The inverse of 1 - D_oe D_eo is 1 + D_oe (1 - D_eo D_oe)⁻¹ D_eo.
            let mut odd = memory.odd_residual.reserve(even.opposite())?;
            fine.narrow(r, &mut odd)?;
            operator.set(HalfSum::hop_of(odd.view()), &mut residual)?;
            below.cycle(fine, &mut residual, &mut correction)?;
            let sum = HalfSum { old: 1.0, ..HalfSum::hop_of(correction.view()) };
            return operator.set_widened(sum, odd.view(), widening, z);
        }
        fine.narrow(r, &mut residual)?;
        below.coarse_correction(fine, residual.view(), &mut correction)?;
        let (last, direction) = below.smooth(fine, &mut residual, correction.view())?;
        let sum = fine.first_hop(last, direction, residual.view())?;
        operator.set_widened(sum, correction.view(), widening, z)
    }
}
