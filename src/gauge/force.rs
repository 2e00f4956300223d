//! The gauge action of evolving links, and its force.

use twisted_clover_kernels::{
    launch::Grid,
    layout::links::Links,
    md::{
        gauge_force::{GaugeForceArgs, LoopArgs},
        staples::LoopWeights,
        table,
    },
};

use crate::{
    base::error::{Result, finite},
    device::{launch::Call, tuning},
    field::{links::DIRECTIONS, momentum::MomentumField},
    gauge::{action::GaugeAction, evolving_gauge::EvolvingGauge},
    lattice::handle::Lattice,
};

impl EvolvingGauge {
    /// The value of a gauge action, on a lattice of any extents.
    pub fn action(&self, action: GaugeAction) -> Result<f64> {
        let lattice = self.lattice();
        action.check_with(lattice.arguments_of("action").fields("the links", [self.identity()]))?;
        // A plaquette is met at each of its four links, and a rectangle at six.
        let weights = LoopWeights { rectangle: action.c1 * (4.0 / 6.0), ..action.weights() };
        let loops = LoopArgs { links: self.links(), weights };
        let call = Call::new(table::gauge_action(action.loops()), grid(lattice), loops)?;
        // SAFETY: the links have the form and the frame that the loops need.
        let by_direction = unsafe { lattice.reduce(call) }?;
        Ok(action.beta / 4.0 * by_direction.iter().sum::<f64>())
    }
}

impl MomentumField {
    /// Adds `weight` times the force of a gauge action. A step h of an integrator has the weight -h.
    ///
    /// # Errors
    /// A mismatch of device or lattice.
    pub fn add_gauge_force(
        &mut self,
        weight: f64,
        links: &EvolvingGauge,
        action: GaugeAction,
    ) -> Result<()> {
        let lattice = &self.lattice().clone();
        action.check_with(
            lattice
                .arguments_of("add_gauge_force")
                .fields("the links and the momenta", [links.identity(), self.identity()])
                .reals("the weight", [weight]),
        )?;
        links.lattice().check_same(lattice)?;
        let weight = finite("the weight", weight)?;
        // SAFETY: evolving links have the form and the frame that any loops need.
        unsafe { self.add_force_on(links.links(), weight, action) }
    }

    /// The links must be of this lattice, in two rows of `f64`, and in a frame as deep as the loops reach.
    pub(super) unsafe fn add_force_on(
        &mut self,
        links: Links,
        weight: f64,
        action: GaugeAction,
    ) -> Result<()> {
        let lattice = &self.lattice().clone();
        let args = GaugeForceArgs {
            loops: LoopArgs { links, weights: action.weights() },
            weight: weight * action.beta / 3.0,
            momenta: self.kicked(),
        };
        let call = Call::new(table::gauge_force(action.loops()), grid(lattice), args)?;
        // SAFETY: the caller vouches for the links, and the momenta cover the grid.
        unsafe { call.run(lattice.device()) }
    }
}

fn grid(lattice: &Lattice) -> Grid {
    Grid { walk: tuning::gauge_force_walk(lattice.geometry()), ..lattice.grid(DIRECTIONS) }
}
