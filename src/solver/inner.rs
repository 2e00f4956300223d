//! The iterations: CG on `S† S` in the inner precision, for a whole batch, without the host.

use twisted_clover_kernels::{
    body::cg::{CgArgs, CgState, UpdateArgs},
    table,
};

use crate::{
    Parity, Result, Sites,
    dirac::Terms,
    field::{Tiled, View},
    lattice::grid,
    launch::Call,
    memory::Buffer,
    reduction::Sums,
};

/// The iterations queued between two looks at the state. Those after a pause are empty launches.
const ITERATIONS_PER_LOOK: usize = 8;

/// The memory of [`Iteration`], kept from one solve to the next.
#[derive(Default)]
pub(super) struct InnerMemory {
    fields: [Option<Tiled>; 6],
    states: Option<Buffer>,
    curvatures: Sums,
    residuals: Sums,
}

pub(super) struct Iteration<'a> {
    terms: &'a Terms,
    /// What the iterations since the last pause add to the solution.
    pub(super) correction: View<'a>,
    pub(super) residual: View<'a>,
    pub(super) direction: View<'a>,
    /// `S direction`.
    product: View<'a>,
    /// `T⁻† product`.
    inverted: View<'a>,
    /// On the odd sites, between the two hops of a Schur operator.
    between: View<'a>,
    states: &'a Buffer,
    curvatures: &'a mut Sums,
    residuals: &'a mut Sums,
}

impl<'a> Iteration<'a> {
    pub(super) fn new(
        terms: &'a Terms,
        memory: &'a mut InnerMemory,
        sources: usize,
    ) -> Result<Self> {
        let (lattice, storage) = (terms.lattice(), terms.links.storage());
        let [correction, residual, direction, product, inverted, between] = &mut memory.fields;
        let field = |slot| Tiled::workspace(slot, lattice, storage, sources);
        Ok(Self {
            terms,
            correction: Tiled::workspace(correction, lattice, storage.arithmetic(), sources)?,
            residual: field(residual)?,
            direction: field(direction)?,
            product: field(product)?,
            inverted: field(inverted)?,
            between: field(between)?.on(Parity::Odd),
            states: lattice.reserve(&mut memory.states, sources * size_of::<CgState>())?,
            curvatures: &mut memory.curvatures,
            residuals: &mut memory.residuals,
        })
    }

    /// Iterates the running sources until at least one has paused.
    pub(super) fn run(&mut self, states: &mut [CgState]) -> Result<()> {
        let running = |states: &[CgState]| {
            states.iter().filter(|state| state.phase == CgState::RUNNING).count()
        };
        let at_first = running(states);
        // Over several ranks every sum waits anyway, and an empty iteration would still send halos.
        let per_look =
            if self.terms.lattice().ranks().count() > 1 { 1 } else { ITERATIONS_PER_LOOK };
        self.states.write(states)?;
        while running(states) == at_first {
            (0..per_look).try_for_each(|_| self.queue_iteration())?;
            self.states.read(states)?;
        }
        Ok(())
    }

    fn cg(&self) -> CgArgs {
        CgArgs {
            states: self.states.start(),
            curvatures: self.curvatures.results(),
            residuals: self.residuals.results(),
        }
    }

    fn queue_iteration(&mut self) -> Result<()> {
        let Self { direction, product, inverted, between, residual, .. } = *self;
        let forward = self.terms.stencil().within(self.cg());
        let weight = -forward.kappa().powi(2);
        forward.hop_inverse(1.0, direction, None, between)?;
        forward.cg_forward(weight, between, direction, [product, inverted], self.curvatures)?;

        let backward = forward.adjoint().within(self.cg());
        backward.hop_inverse(1.0, inverted, None, between)?;
        backward.cg_backward(weight, between, product, residual, self.residuals)?;

        let (cg, device) = (self.cg(), direction.lattice.device());
        let advance = Call::new(
            table::cg_advance(),
            grid(1, Sites::Even.batch(direction.shape.sources)),
            cg,
        )?;
        let args = UpdateArgs {
            cg,
            solution: self.correction.tiles,
            direction: direction.tiles,
            residual: residual.tiles,
        };
        let update = Call::new(table::cg_update(direction.storage), direction.grid(), args)?;
        // SAFETY: there is a state and a sum for each source, and the fields cover the grid.
        unsafe { advance.run(device).and_then(|()| update.run(device)) }
    }
}
