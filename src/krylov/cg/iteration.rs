//! The iterations: CG on `S† S` in the inner precision, for a whole batch, without the host.
//!
//! ```text
//! α = r†z / |S p|²      x += α p      r -= α S†S p      β = r†z (new) / r†z (old)      p = z + β p
//! ```
//!
//! r is the residual of the normal equations, and z is r itself until low modes precondition it.

use std::{mem::offset_of, ptr};

use bytemuck::Zeroable;
use twisted_clover_kernels::{
    layout::tiles::Tiles,
    variant::Storage,
    vector::{
        cg::{CgArgs, CgState, CgStep, MAX_MODES},
        shifted::MAX_DEFERRED,
        table,
    },
};

use crate::{
    base::{error::Result, geometry::grid, sites::Sites},
    comm::exchange::Writer,
    device::{buffer::Buffer, launch::Call, queue::Queue},
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::{handle::Lattice, reduction::Sums},
    operator::{halo::run_edges_first, linear::NormalOperator, source_values::SourceValues},
};

/// The iterations queued between two looks at the state. Those after a pause are empty launches.
const ITERATIONS_PER_LOOK: usize = MAX_DEFERRED;
/// Iterations without a solution pause here, long before `f32` underflows.
const SMALLEST_R_SQUARED: f64 = 1e-8;

/// The vectors of one source.
pub(super) struct CgVectors<'a> {
    /// What the iterations since the last reliable update add to the solution.
    pub(super) correction: ViewMut<'a>,
    pub(super) residual: ViewMut<'a>,
    pub(super) direction: ViewMut<'a>,
    /// [`MAX_MODES`] fields for its low modes, if there is room for any.
    pub(super) modes: Option<ViewMut<'a>>,
}

/// The memory of an [`Iteration`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct CgMemory {
    vectors: [Workspace; 3],
    states: Option<Buffer>,
    log: Option<Buffer>,
    sums: CgSums,
    saved_direction: Workspace,
    modes: Workspace,
}

#[derive(Default)]
struct CgSums {
    p_ap: Sums,
    r_squared: Sums,
    overlaps: Sums,
}

impl CgMemory {
    /// Makes room for fields that the iterations cannot do without, and says whether that freed any.
    pub(super) fn free_low_modes(&mut self) -> bool {
        !std::mem::take(&mut self.modes).is_empty()
    }
}

pub(crate) struct Iteration<'a> {
    operator: Box<dyn NormalOperator + 'a>,
    correction: ViewMut<'a>,
    residual: ViewMut<'a>,
    direction: ViewMut<'a>,
    states: Vec<CgState>,
    states_on_device: &'a Buffer,
    log: &'a Buffer,
    /// Whether the correction is wanted, and not only the steps.
    has_solution: bool,
    sums: &'a mut CgSums,
    saved_direction: &'a mut Workspace,
    /// [`MAX_MODES`] fields for each source, once one has needed them.
    modes: Option<ViewMut<'a>>,
    /// The memory for them, until then.
    mode_memory: Option<&'a mut Workspace>,
}

impl<'a> Iteration<'a> {
    /// With every source paused.
    pub(super) fn new(
        operator: Box<dyn NormalOperator + 'a>,
        memory: &'a mut CgMemory,
    ) -> Result<Self> {
        let CgMemory { vectors, states, log, sums, saved_direction, modes } = memory;
        let [correction, residual, direction] = vectors;
        let space = operator.space();
        let sources = space.shape.sources;
        Ok(Self {
            correction: correction.reserve(space.stored_as(space.storage.arithmetic()))?,
            residual: residual.reserve(space)?,
            direction: direction.reserve(space)?,
            states: vec![CgState::zeroed(); sources],
            states_on_device: space.lattice.reserve(states, sources * size_of::<CgState>())?,
            log: space.lattice.reserve(log, MAX_DEFERRED * size_of::<CgStep>())?,
            has_solution: true,
            sums,
            saved_direction,
            modes: None,
            mode_memory: Some(modes),
            operator,
        })
    }

    pub(crate) fn space(&self) -> Space<'a> {
        self.residual.space()
    }

    pub(crate) fn lattice(&self) -> &'a Lattice {
        self.space().lattice
    }

    pub(super) fn vectors(&mut self, source: usize) -> Result<CgVectors<'_>> {
        let own_modes = MAX_MODES * source..MAX_MODES * (source + 1);
        let modes = self.modes.as_mut().map(|modes| modes.sources(own_modes));
        Ok(CgVectors {
            correction: self.correction.source(source)?,
            residual: self.residual.source(source)?,
            direction: self.direction.source(source)?,
            modes: modes.transpose()?,
        })
    }

    pub(super) fn state(&mut self, source: usize) -> &mut CgState {
        &mut self.states[source]
    }

    pub(crate) fn has_paused(&self, source: usize) -> bool {
        self.states[source].is_running == 0
    }

    /// Keeps p for [`Self::restore_direction`] of later iterations.
    pub(super) fn save_direction(&mut self) -> Result<()> {
        self.saved_direction.reserve(self.direction.space())?.set(self.direction.view())
    }

    pub(super) fn restore_direction(&mut self, saved_as: Storage) -> Result<()> {
        let saved = self.saved_direction.reserve(self.direction.space().stored_as(saved_as))?;
        self.direction.set(saved.view())
    }

    /// Allocates all that low modes need. If that fails on any rank, all go on without them.
    pub(super) fn reserve_modes(&mut self) {
        if let Some(memory) = self.mode_memory.take()
            && self.allocate_modes(memory).is_err()
        {
            self.modes = None;
        }
    }

    fn allocate_modes(&mut self, memory: &'a mut Workspace) -> Result<()> {
        let space = self.residual.space().batch(MAX_MODES * self.states.len());
        let modes = self.modes.insert(memory.reserve(space)?);
        // Sums allocate on first use, which must not come between two reliable updates.
        let of_one_source = modes.view().sources(0..MAX_MODES)?;
        of_one_source.inner_products(of_one_source)?;
        self.queue_overlaps()
    }

    /// Iterates the running sources until at least one has paused.
    pub(super) fn run(&mut self) -> Result<()> {
        let running = |it: &Self| (0..it.states.len()).filter(|&k| !it.has_paused(k)).count();
        let at_first = running(self);
        self.states_on_device.write(&self.states)?;
        while running(self) == at_first {
            self.lattice().ranks().in_lockstep("CG", || {
                let mut iterations = 0..self.iterations_per_look();
                iterations
                    .try_fold(Writer::Any, |writer, _| self.queue_iteration(writer, None, None))
            })?;
            self.states_on_device.read(&mut self.states)?;
        }
        Ok(())
    }

    /// Iterates a batch of one source [`MAX_DEFERRED`] times, or until it pauses, and gives the steps.
    /// `directions` gets the p of each.
    pub(crate) fn run_logged(
        &mut self,
        mut directions: Option<&mut ViewMut<'_>>,
    ) -> Result<Vec<CgStep>> {
        let at_first = self.states[0].iterations;
        self.states_on_device.write(&self.states)?;
        self.lattice().ranks().in_lockstep("CG with a log", || {
            let mut writer = Writer::Any;
            for step in 0..MAX_DEFERRED {
                let kept = directions.as_mut().map(|all| all.source(step)).transpose()?;
                writer = self.queue_iteration(writer, Some(step), kept)?;
                if (step + 1).is_multiple_of(self.iterations_per_look()) {
                    self.states_on_device.read(&mut self.states)?;
                    if self.has_paused(0) {
                        break;
                    }
                }
            }
            Ok(())
        })?;
        let mut steps = vec![CgStep::zeroed(); (self.states[0].iterations - at_first) as usize];
        self.log.read(&mut steps)?;
        Ok(steps)
    }

    /// Begins iterations whose steps alone are wanted, on one source.
    pub(crate) fn start_without_solution(&mut self, source: View<'_>) -> Result<()> {
        self.has_solution = false;
        self.residual.set(source)?;
        self.direction.set_zero()?;
        self.states[0].r_dot_z = self.residual.view().norms_squared(1.0)?[0];
        self.resume_without_solution()
    }

    /// After a pause, brings r and p back to the size of 1.
    pub(crate) fn resume_without_solution(&mut self) -> Result<()> {
        let CgState { r_dot_z, beta, iterations, .. } = self.states[0];
        let normalisation = r_dot_z.sqrt().recip();
        self.residual.scale(normalisation)?;
        self.direction.axpby(1.0, self.residual.view(), beta * normalisation)?;
        self.states[0] = CgState {
            r_dot_z: 1.0,
            wanted_decrease: f64::INFINITY,
            wanted_r_squared: SMALLEST_R_SQUARED,
            iterations,
            iteration_limit: u64::MAX,
            is_running: 1,
            ..CgState::zeroed()
        };
        Ok(())
    }

    fn iterations_per_look(&self) -> usize {
        // Where every sum waits anyway, a look is cheaper than the halos of an empty iteration.
        let waits =
            self.lattice().ranks().with_halos().is_some_and(|split| split.waits_for_device());
        if waits { 1 } else { ITERATIONS_PER_LOOK }
    }

    /// The step goes to this place of the log, and p to `kept`, if they are given. `writer` has
    /// written the edges of p, and what is returned those of the next.
    fn queue_iteration(
        &mut self,
        writer: Writer,
        place: Option<usize>,
        kept: Option<ViewMut<'_>>,
    ) -> Result<Writer> {
        let states = self.states_on_device;
        let active =
            Some(SourceValues::member_of::<CgState, { offset_of!(CgState, is_running) }>(states));
        let alphas = SourceValues::member_of::<CgState, { offset_of!(CgState, alpha) }>(states);
        let space = self.direction.space();
        let device = space.lattice.device();
        let one_thread_a_source = grid(1, Sites::Even.batch(space.shape.sources));

        self.operator.start_step(self.direction.view(), writer, active, &mut self.sums.p_ap)?;
        let args = self.args();
        let CgSums { p_ap, r_squared, .. } = self.sums;
        let over = space.lattice.summing();
        let find_alphas = |queue: Queue<'_>| {
            p_ap.add_up(over, queue)?;
            // SAFETY: each source has its state, and the first half has left its sum.
            unsafe { Call::new(table::cg_step_length(), one_thread_a_source, args)?.run(queue) }
        };
        let p = Some(self.direction.view());
        self.operator.finish_step(
            p,
            &find_alphas,
            alphas,
            &mut self.residual,
            active,
            r_squared,
        )?;
        r_squared.add_up(over, device.into())?;
        if self.states.iter().any(|state| state.is_running != 0 && state.modes > 0) {
            self.queue_overlaps()?;
        }

        let in_log = |place: usize| self.log.start::<CgStep>().wrapping_add(place % MAX_DEFERRED);
        let log = place.map_or(ptr::null_mut(), in_log);
        let kept = kept.map_or(Ok(Tiles::NONE), |mut kept| kept.tiles_in("kept", space))?;
        let args = CgArgs { log, kept, ..self.args() };
        // SAFETY: each source has its state and its sums, the log has that place, and the fields cover
        // the grid.
        unsafe {
            Call::new(table::cg_advance(), one_thread_a_source, args)?.run(device)?;
            run_edges_first(space, table::cg_update(space.storage), args)
        }
    }

    fn queue_overlaps(&mut self) -> Result<()> {
        let args = self.args();
        let Some(modes) = self.modes.as_ref().map(ViewMut::space) else { return Ok(()) };
        let over = modes.lattice.summing();
        let call = Call::new(table::cg_overlaps(modes.storage), modes.grid(), args)?;
        // SAFETY: there is a state for each source, and the fields cover the grid.
        unsafe { self.sums.overlaps.collect(call, over)?.run(over.device) }?;
        self.sums.overlaps.finish_on_device(over)
    }

    fn args(&mut self) -> CgArgs {
        CgArgs {
            states: self.states_on_device.start(),
            p_ap: self.sums.p_ap.totals(),
            r_squared: self.sums.r_squared.totals(),
            overlaps: self.sums.overlaps.results(),
            solution: if self.has_solution { self.correction.tiles() } else { Tiles::NONE },
            direction: self.direction.tiles(),
            residual: self.residual.tiles(),
            modes: self.modes.as_ref().map_or(Tiles::NONE, |modes| modes.view().tiles()),
            log: ptr::null_mut(),
            kept: Tiles::NONE,
        }
    }
}
