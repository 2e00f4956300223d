//! The iterations: CG on `S† S` in the inner precision, for a whole batch, without the host.

use bytemuck::Zeroable;
use twisted_clover_kernels::{
    body::cg::{CgArgs, CgState, MAX_MODES, UpdateArgs},
    layout::tiles::Tiles,
    table,
    variant::Storage,
};

use crate::{
    Lattice, Parity, Result, Sites,
    dirac::{Stencil, Terms},
    field::{Tiled, View},
    lattice::grid,
    launch::Call,
    memory::Buffer,
    reduction::Sums,
};

/// The iterations queued between two looks at the state. Those after a pause are empty launches.
const ITERATIONS_PER_LOOK: usize = 8;

/// The vectors of CG, for a batch or for one source of it.
#[derive(Clone, Copy)]
pub(super) struct InnerFields<'a> {
    /// What the iterations since the last pause add to the solution.
    pub(super) correction: View<'a>,
    pub(super) residual: View<'a>,
    pub(super) direction: View<'a>,
}

/// The memory of an [`Iteration`], kept from one solve to the next.
#[derive(Default)]
pub(super) struct InnerMemory {
    fields: [Option<Tiled>; 6],
    states: Option<Buffer>,
    curvatures: Sums,
    residuals: Sums,
    overlaps: Sums,
    modes: Option<Tiled>,
}

impl InnerMemory {
    /// Frees low modes of another storage or batch, so that they never take the room of fields that
    /// the next iterations cannot do without.
    pub(super) fn make_room_for(&mut self, storage: Storage, sources: usize) {
        let shape = Sites::Even.batch(MAX_MODES * sources);
        self.modes.take_if(|modes| (modes.storage(), modes.view().shape) != (storage, shape));
    }
}

pub(super) struct Iteration<'a> {
    stencil: Stencil<'a>,
    fields: InnerFields<'a>,
    /// `S direction`.
    product: View<'a>,
    /// `T⁻† product`.
    inverted: View<'a>,
    /// On the odd sites, between the two hops of a Schur operator.
    between: View<'a>,
    states: Vec<CgState>,
    states_on_device: &'a Buffer,
    curvatures: &'a mut Sums,
    residuals: &'a mut Sums,
    overlaps: &'a mut Sums,
    /// [`MAX_MODES`] fields for each source, once one has needed them.
    modes: &'a mut Option<Tiled>,
}

impl<'a> Iteration<'a> {
    /// With every source paused.
    pub(super) fn new(
        terms: &'a Terms,
        memory: &'a mut InnerMemory,
        sources: usize,
    ) -> Result<Self> {
        let (lattice, storage) = (terms.lattice(), terms.links.storage());
        let [correction, residual, direction, product, inverted, between] = &mut memory.fields;
        let field = |slot| Tiled::workspace(slot, lattice, storage, sources);
        Ok(Self {
            stencil: terms.stencil(),
            fields: InnerFields {
                correction: Tiled::workspace(correction, lattice, storage.arithmetic(), sources)?,
                residual: field(residual)?,
                direction: field(direction)?,
            },
            product: field(product)?,
            inverted: field(inverted)?,
            between: field(between)?.on(Parity::Odd),
            states: vec![CgState::zeroed(); sources],
            states_on_device: lattice
                .reserve(&mut memory.states, sources * size_of::<CgState>())?,
            curvatures: &mut memory.curvatures,
            residuals: &mut memory.residuals,
            overlaps: &mut memory.overlaps,
            modes: &mut memory.modes,
        })
    }

    pub(super) fn lattice(&self) -> &'a Lattice {
        self.product.lattice
    }

    pub(super) fn fields(&self, source: usize) -> InnerFields<'a> {
        let InnerFields { correction, residual, direction } = self.fields;
        let [correction, residual, direction] =
            [correction, residual, direction].map(|it| it.source(source));
        InnerFields { correction, residual, direction }
    }

    pub(super) fn state(&mut self, source: usize) -> &mut CgState {
        &mut self.states[source]
    }

    pub(super) fn has_paused(&self, source: usize) -> bool {
        self.states[source].phase != CgState::RUNNING
    }

    /// Allocates all that low modes need. If that fails on any rank, all go on without them.
    pub(super) fn reserve_modes(&mut self) {
        if self.modes.is_none() && self.try_out_modes().is_err() {
            *self.modes = None;
        }
    }

    fn try_out_modes(&mut self) -> Result<()> {
        let View { lattice, storage, shape, .. } = self.fields.residual;
        let modes = Tiled::workspace(self.modes, lattice, storage, MAX_MODES * shape.sources)?;
        // Sums allocate on first use, which must not come in the middle of a stretch.
        let of_one_source = modes.sources(0..MAX_MODES);
        of_one_source.inner_products(of_one_source)?;
        self.queue_overlaps()
    }

    /// A source's fields for low modes, if there are any.
    pub(super) fn modes(&self, source: usize) -> Option<View<'_>> {
        Some(self.modes.as_ref()?.view().sources(MAX_MODES * source..MAX_MODES * (source + 1)))
    }

    /// Iterates the running sources until at least one has paused.
    pub(super) fn run(&mut self) -> Result<()> {
        let running = |it: &Self| (0..it.states.len()).filter(|&k| !it.has_paused(k)).count();
        let at_first = running(self);
        // Over several ranks every sum waits anyway, and an empty iteration would still send halos.
        let is_split = self.lattice().ranks().count() > 1;
        let per_look = if is_split { 1 } else { ITERATIONS_PER_LOOK };
        self.states_on_device.write(&self.states)?;
        while running(self) == at_first {
            (0..per_look).try_for_each(|_| self.queue_iteration())?;
            self.states_on_device.read(&mut self.states)?;
        }
        Ok(())
    }

    fn cg(&self) -> CgArgs {
        CgArgs {
            states: self.states_on_device.start(),
            curvatures: self.curvatures.results(),
            residuals: self.residuals.results(),
        }
    }

    fn queue_iteration(&mut self) -> Result<()> {
        let Self { stencil, product, inverted, between, .. } = *self;
        let InnerFields { residual, direction, .. } = self.fields;
        let forward = stencil.within(self.cg());
        let weight = -forward.kappa().powi(2);
        forward.hop_inverse(1.0, direction, None, between)?;
        forward.cg_forward(weight, between, direction, [product, inverted], self.curvatures)?;

        let backward = forward.adjoint().within(self.cg());
        backward.hop_inverse(1.0, inverted, None, between)?;
        backward.cg_backward(weight, between, product, residual, self.residuals)?;

        let is_preconditioned =
            |state: &CgState| state.phase == CgState::RUNNING && state.modes > 0;
        if self.states.iter().any(is_preconditioned) {
            self.queue_overlaps()?;
        }
        let (args, device) = (self.update_args(), direction.lattice.device());
        let advance = Call::new(table::cg_advance(), grid(1, direction.shape), args)?;
        let update = Call::new(table::cg_update(direction.storage), direction.grid(), args)?;
        // SAFETY: each running source has its state and its sums, and the fields cover the grid.
        unsafe { advance.run(device).and_then(|()| update.run(device)) }
    }

    fn queue_overlaps(&mut self) -> Result<()> {
        let Some(modes) = self.modes.as_ref().map(Tiled::view) else { return Ok(()) };
        let call = Call::new(table::cg_overlaps(modes.storage), modes.grid(), self.update_args())?;
        // SAFETY: there is a state for each source, and the fields cover the grid.
        unsafe { self.overlaps.collect(call, modes.lattice)?.run(modes.lattice.device()) }?;
        self.overlaps.finish_on_device(modes.lattice)
    }

    fn update_args(&self) -> UpdateArgs {
        UpdateArgs {
            cg: self.cg(),
            overlaps: self.overlaps.results(),
            solution: self.fields.correction.tiles,
            direction: self.fields.direction.tiles,
            residual: self.fields.residual.tiles,
            modes: self.modes.as_ref().map_or(Tiles::NONE, Tiled::tiles),
        }
    }
}
