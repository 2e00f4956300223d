//! The gradient flow, by Lüscher's Runge-Kutta scheme of third order.

use std::fmt;

use twisted_clover_kernels::{
    geometry::TIME,
    smearing::{flow::StageArgs, table},
    variant::Loops,
};

use crate::{
    base::error::{Error, Result, require},
    field::{gauge::GaugeField, momentum::MomentumField},
    gauge::{
        action::GaugeAction, flow_observables::FlowObservables, smoothed_links::SmoothedLinks,
    },
    lattice::{arguments::Arguments, handle::Lattice, steps::Steps},
};

/// A stage sets `Z = keep Z - weight step F`, and then `U = exp(Z) U`.
struct Stage {
    keep: f64,
    weight: f64,
}

const STAGES: [Stage; 3] = [
    Stage { keep: 0.0, weight: 1.0 / 4.0 },
    Stage { keep: -17.0 / 9.0, weight: 8.0 / 9.0 },
    Stage { keep: -1.0, weight: 3.0 / 4.0 },
];

/// The flow's F is the force of the gauge action at this coupling.
const BETA: f64 = 3.0;

/// A scheme of third order damps a wave while the step times its rate of decay is under 2.51.
const STABILITY_LIMIT: f64 = 2.5;
/// The rate of the shortest wave under Wilson's flow. Rectangles multiply it by `1 - 8 c1`.
const FASTEST_RATE: f64 = 16.0;

/// Links under the gradient flow `dU/dt = -F U`, where F is the force of a [`GaugeAction`] at beta = 3.
///
/// It holds two gauge fields and a field of momenta. With an
/// [open boundary](GaugeField::has_open_boundary) the flow is openQCD's: at the two ends, the one
/// staple in time counts twice.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let mut flow = Flow::new(&GaugeField::random(&lattice, 1, 0.35)?, 0.05, 0.0)?;
/// let history = flow.record(10)?;
/// assert_eq!((history.len(), history[10].time), (11, 0.5));
/// assert!(history[10].clover_energy < 0.1 * history[0].clover_energy);
/// # Ok::<(), Error>(())
/// ```
pub struct Flow {
    links: SmoothedLinks,
    /// Z, which lasts from one stage to the next.
    generators: MomentumField,
    action: GaugeAction,
    step: f64,
    steps_done: u64,
}

impl Flow {
    /// A flow that starts at t = 0 from a copy of `gauge`, as [smearing](GaugeField::stout) does. `c1`
    /// is the weight of rectangles, up to 1/8: 0 for Wilson's flow, and -1/12 for Symanzik's.
    ///
    /// # Errors
    /// [`Error::UnstableFlow`] for a step over 5/32, or over `5 / (32 (1 - 8 c1))` if c1 is negative;
    /// [`Error::NotSpecialUnitary`]; and [`Error::Unsupported`] for rectangles with an open boundary.
    pub fn new(gauge: &GaugeField<f64>, step: f64, c1: f64) -> Result<Self> {
        let lattice = gauge.lattice();
        lattice
            .arguments_of("Flow::new")
            .fields("the links", [gauge.links.identity()])
            .reals("the step and c1 of a flow", [step, c1])
            .compare()?;
        require(step > 0.0 && step.is_finite(), "the step", step, "positive and finite")?;
        // Beyond 1/8 the shortest waves grow, with any step.
        require((-1e3..=0.125).contains(&c1), "c1", c1, "from -1000 to 1/8")?;
        let action = GaugeAction::with_rectangles(BETA, c1);
        let largest = Self::largest_step(c1);
        if step > largest {
            return Err(Error::UnstableFlow { step, largest });
        }
        if gauge.has_open_boundary() && action.loops() == Loops::Rectangles {
            return Err(Error::Unsupported("a flow with rectangles and an open boundary"));
        }
        let links = SmoothedLinks::new(&gauge.links, 4, action.reach())?;
        Ok(Self { links, generators: MomentumField::zeros(lattice)?, action, step, steps_done: 0 })
    }

    /// The largest step with which the flow of this `c1` is stable.
    pub fn largest_step(c1: f64) -> f64 {
        let plaquette = GaugeAction::with_rectangles(BETA, c1).weights().plaquette;
        STABILITY_LIMIT / (FASTEST_RATE * plaquette.max(1.0))
    }

    /// Takes these steps. After [`Error::Interrupted`] the flow is at a whole step, and can go on.
    pub fn advance<'a>(&mut self, steps: impl Into<Steps<'a>>) -> Result<()> {
        let mut steps = steps.into();
        steps.compare_with(self.arguments_of("Flow::advance"))?;
        steps.take(&self.lattice().clone(), || self.take_step())
    }

    /// As [`Self::advance`], with the observables before the first step and after each.
    pub fn record<'a>(&mut self, steps: impl Into<Steps<'a>>) -> Result<Vec<FlowObservables>> {
        let mut steps = steps.into();
        steps.compare_with(self.arguments_of("Flow::record"))?;
        let mut history = vec![self.measure()?];
        steps.take(&self.lattice().clone(), || {
            self.take_step()?;
            history.push(self.measure()?);
            Ok(())
        })?;
        Ok(history)
    }

    /// The energies and the topological charge as they are now.
    pub fn measure(&self) -> Result<FlowObservables> {
        self.generators.identity().note();
        FlowObservables::of(&self.links, self.time())
    }

    /// The flow time, in lattice units.
    pub fn time(&self) -> f64 {
        self.steps_done as f64 * self.step
    }

    /// A copy of the links as they are now.
    pub fn gauge(&self) -> Result<GaugeField<f64>> {
        self.generators.identity().note();
        self.links.to_gauge()
    }

    /// The links as they are now, without a copy.
    pub fn into_gauge(self) -> GaugeField<f64> {
        self.links.into_gauge()
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.links.lattice()
    }

    fn arguments_of(&self, call: &'static str) -> Arguments<'_> {
        self.lattice().arguments_of(call).fields("the flow", [self.generators.identity()])
    }

    fn take_step(&mut self) -> Result<()> {
        for (index, stage) in STAGES.iter().enumerate() {
            match self.action.loops() {
                Loops::Plaquettes => self.fused_stage(stage, index + 1 == STAGES.len())?,
                Loops::Rectangles => self.stage_in_passes(stage)?,
            }
        }
        self.steps_done += 1;
        Ok(())
    }

    fn fused_stage(&mut self, stage: &Stage, is_last: bool) -> Result<()> {
        let frame = self.links.links().frame;
        let first = frame.origin[TIME as usize];
        let ends = [first, first + frame.inner.extents[TIME as usize] - 1];
        let has_ends = self.lattice().has_ends(TIME as usize);
        let is_open = self.links.is_open();
        let open_ends =
            [0, 1].map(|end| if is_open && has_ends[end] { ends[end] } else { StageArgs::NO_END });
        let (keep, weight) = (stage.keep, -stage.weight * self.step);
        let generators = self.generators.tiles_mut();
        let args = |step| StageArgs { step, generators, keep, weight, is_last, open_ends };
        // SAFETY: Z has a record for each link.
        unsafe { self.links.step(table::flow_stage(), args) }
    }

    /// The force of rectangles fills a thread's registers, and leaves none for the update.
    fn stage_in_passes(&mut self, stage: &Stage) -> Result<()> {
        self.generators.scale(stage.keep)?;
        let weight = -stage.weight * self.step;
        // SAFETY: the links are in two rows, and their frame was made for this action.
        unsafe { self.generators.add_force_on(self.links.links(), weight, self.action) }?;
        let generators = self.generators.tiles_mut();
        self.links.replace(|from, next| next.set_moved(from, 1.0, generators))
    }
}

impl fmt::Debug for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Flow({:?}, t = {})", self.lattice(), self.time())
    }
}
