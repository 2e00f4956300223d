//! Markov chains of gauge fields without quarks.

use std::{fmt, ops::ControlFlow};

use twisted_clover_kernels::{
    launch::Grid,
    md::{
        colouring::Colour,
        heatbath::{HeatbathArgs, LinkMove},
        table,
    },
    variant::{Loops, Storage},
};

use crate::{
    base::{
        error::{Error, Result, require},
        geometry::grid,
        sites::{Parity, Sites},
    },
    device::{launch::Call, tuning},
    field::{gauge::GaugeField, links::LinkField},
    gauge::action::GaugeAction,
    lattice::handle::Lattice,
};

/// A chain of gauge fields that tend to the weight `exp(-S)` of a [`GaugeAction`].
///
/// A sweep is one heatbath of every link and [four](Self::OVERRELAXATIONS) overrelaxations, each of
/// which reunitarises it. The links depend on the start, the action, the seed and the count of
/// sweeps alone: every device and every grid of ranks gives the same bits.
///
/// ```
/// use twisted_clover::{Device, Extents, GaugeAction, Heatbath, Lattice};
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let mut chain = Heatbath::cold(&lattice, GaugeAction::wilson(6.0), 1)?;
/// chain.run(20)?;
/// let gauge = chain.gauge()?;
/// assert!((gauge.plaquette()? - 0.6).abs() < 0.02);
///
/// // Links, seed and count are all that is needed to go on later.
/// let mut later = Heatbath::new(&gauge, chain.action(), 1)?;
/// later.set_sweeps_done(20);
/// later.run(1)?;
/// chain.run(1)?;
/// assert_eq!(later.plaquette()?, chain.plaquette()?);
/// # Ok::<(), twisted_clover::Error>(())
/// ```
pub struct Heatbath {
    links: LinkField,
    action: GaugeAction,
    seed: u64,
    sweeps_done: u32,
}

impl Heatbath {
    /// The overrelaxations in a sweep.
    pub const OVERRELAXATIONS: usize = 4;

    /// A chain that starts from the unit field.
    ///
    /// # Errors
    /// [`Error::ExtentsUnfitForRectangles`].
    pub fn cold(lattice: &Lattice, action: GaugeAction, seed: u64) -> Result<Self> {
        check_action(lattice, action)?;
        Self::new(&GaugeField::random(lattice, 0, 0.0)?, action, seed)
    }

    /// A chain that starts from a copy of `gauge`. If an earlier chain made that with this seed,
    /// call [`Self::set_sweeps_done`], or its random numbers will be used again.
    ///
    /// # Errors
    /// As [`Self::cold`], and [`Error::NotSpecialUnitary`].
    pub fn new(gauge: &GaugeField<f64>, action: GaugeAction, seed: u64) -> Result<Self> {
        check_action(gauge.lattice(), action)?;
        gauge.lattice().ranks().compare("the seed of a heatbath", [seed])?;
        Ok(Self {
            links: gauge.links.copy_to_evolve(action.reach())?,
            action,
            seed,
            sweeps_done: 0,
        })
    }

    /// Makes this many sweeps. A chain can make fewer than 2³² in all.
    pub fn run(&mut self, sweeps: u32) -> Result<()> {
        self.check_sweeps(sweeps)?;
        (0..sweeps).try_for_each(|_| self.sweep())
    }

    /// As [`Self::run`], and calls `progress` when the device has finished each sweep. A `Break`, on
    /// any rank, ends the run there with `Ok`; a later run goes on as if it had not.
    pub fn run_with_progress(
        &mut self,
        sweeps: u32,
        mut progress: impl FnMut(&Self) -> ControlFlow<()>,
    ) -> Result<()> {
        self.check_sweeps(sweeps)?;
        for _ in 0..sweeps {
            self.sweep()?;
            let ranks = self.lattice().ranks();
            ranks.agree(self.lattice().device().synchronize())?;
            if ranks.any(progress(self).is_break())? {
                break;
            }
        }
        Ok(())
    }

    /// Overrelaxes every link once more, which keeps the action, and counts as no sweep.
    pub fn overrelax(&mut self) -> Result<()> {
        self.update(LinkMove::Overrelaxation)
    }

    /// A copy of the links as they are now.
    pub fn gauge(&self) -> Result<GaugeField<f64>> {
        self.links.convert(Storage::F64).map(GaugeField::new)
    }

    /// The mean of `Re tr / 3` over all plaquettes.
    pub fn plaquette(&self) -> Result<f64> {
        self.links.plaquette()
    }

    /// The sweeps made so far, which is the chain's place in its random stream.
    pub fn sweeps_done(&self) -> u32 {
        self.sweeps_done
    }

    /// Sets the chain's place in its random stream, to go on from links that were saved there.
    pub fn set_sweeps_done(&mut self, sweeps_done: u32) {
        self.sweeps_done = sweeps_done;
    }

    /// The action.
    pub fn action(&self) -> GaugeAction {
        self.action
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.links.lattice()
    }

    fn check_sweeps(&self, sweeps: u32) -> Result<()> {
        let counts = [self.sweeps_done, sweeps].map(u64::from);
        self.lattice().ranks().compare("the count of a chain's sweeps", counts)?;
        let total = f64::from(self.sweeps_done) + f64::from(sweeps);
        require(total <= u32::MAX.into(), "the count of a chain's sweeps", total, "under 2^32")
    }

    fn sweep(&mut self) -> Result<()> {
        self.update(LinkMove::Heatbath)?;
        for _ in 0..Self::OVERRELAXATIONS {
            self.overrelax()?;
        }
        self.sweeps_done += 1;
        Ok(())
    }

    /// Queues one move of every link, a colour of one direction at a time.
    fn update(&mut self, link_move: LinkMove) -> Result<()> {
        let Self { action, seed, sweeps_done: sweep, .. } = *self;
        let lattice = self.lattice().clone();
        let placement = lattice.placement();
        let grids = grid_of_each_colour(&lattice, action.loops());
        for direction in 0..4 {
            for (colour, &threads) in (0..).zip(&grids) {
                self.links.change(direction as usize..direction as usize + 1, |links| {
                    let args = HeatbathArgs {
                        links,
                        lattice: *placement,
                        direction,
                        colour: Colour::new(placement, direction, colour),
                        link_move,
                        beta: action.beta,
                        weights: action.weights(),
                        seed,
                        sweep,
                    };
                    let call = Call::new(table::heatbath(action.loops()), threads, args)?;
                    // SAFETY: `new` made the frame for this action, and checked that its colours
                    // close round the lattice, so links of one colour share no loop.
                    unsafe { call.run(lattice.device()) }
                })?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Heatbath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Heatbath({:?}, {:?}, {} sweeps)", self.lattice(), self.action, self.sweeps_done)
    }
}

/// Fails if the action differs between ranks or is out of range, or its colours do not close round
/// the lattice.
fn check_action(lattice: &Lattice, action: GaugeAction) -> Result<()> {
    action.check_on(lattice)?;
    let extents = lattice.placement().outer.extents;
    let colours_close = extents.iter().all(|length| length.is_multiple_of(Colour::COUNT));
    if action.loops() == Loops::Rectangles && !colours_close {
        return Err(Error::ExtentsUnfitForRectangles(lattice.extents()));
    }
    Ok(())
}

fn grid_of_each_colour(lattice: &Lattice, loops: Loops) -> Vec<Grid> {
    let geometry = lattice.geometry();
    match loops {
        Loops::Plaquettes => {
            let walk = tuning::heatbath_walk(geometry);
            Parity::BOTH.map(|parity| Grid { walk, ..lattice.grid(parity) }).to_vec()
        }
        Loops::Rectangles => {
            let cells = 2 * geometry.half_volume() / Colour::COUNT;
            vec![grid(cells, Sites::Even.into()); Colour::COUNT as usize]
        }
    }
}
