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
    gauge::{
        action::GaugeAction,
        stream::{Place, SEED, STREAM, SWEEPS_DONE},
    },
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
/// // The links carry the count, so a new chain goes on as the old one does.
/// let mut later = Heatbath::new(&gauge, chain.action(), 1)?;
/// later.run(1)?;
/// chain.run(1)?;
/// assert_eq!(later.plaquette()?, chain.plaquette()?);
/// # Ok::<(), twisted_clover::Error>(())
/// ```
pub struct Heatbath {
    links: LinkField,
    action: GaugeAction,
    seed: u64,
    place: Place,
    /// The stream for a count that the caller gives: the one that the links carry, or 0.
    carried_stream: u64,
}

impl Heatbath {
    /// The overrelaxations in a sweep.
    pub const OVERRELAXATIONS: usize = 4;

    /// A chain that starts from the unit field.
    ///
    /// # Errors
    /// [`Error::ExtentsUnfitForRectangles`].
    pub fn cold(lattice: &Lattice, action: GaugeAction, seed: u64) -> Result<Self> {
        check_start(lattice, action, seed)?;
        Self::new(&GaugeField::random(lattice, 0, 0.0)?, action, seed)
    }

    /// A chain that starts from a copy of `gauge`, reunitarised unless it is in SU(3) to rounding.
    ///
    /// It goes on from the count in the links' [provenance](GaugeField::provenance), which is 0 for
    /// [`GaugeField::random`]. If they carry none, its random numbers depend on the links as well as on
    /// the seed. So no loop of short chains uses the same numbers twice.
    ///
    /// # Errors
    /// As [`Self::cold`], and [`Error::NotSpecialUnitary`].
    pub fn new(gauge: &GaugeField<f64>, action: GaugeAction, seed: u64) -> Result<Self> {
        check_start(gauge.lattice(), action, seed)?;
        let links = gauge.links.copy_to_evolve(action.reach())?;
        let carried = Place::carried_by(&links);
        let place = carried.map_or_else(|| Place::derived_from(&links), Ok)?;
        Ok(Self { links, action, seed, place, carried_stream: carried.unwrap_or_default().stream })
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
        self.links.identity().note();
        self.update(LinkMove::Overrelaxation)
    }

    /// A copy of the links as they are now, with the action, the seed and the count as its provenance.
    pub fn gauge(&self) -> Result<GaugeField<f64>> {
        let Place { stream, sweeps_done } = self.place;
        let entries = [
            (SWEEPS_DONE, sweeps_done.to_string()),
            ("ACTION", self.action.name()),
            ("BETA", self.action.beta.to_string()),
            (SEED, self.seed.to_string()),
        ];
        let entries =
            entries.into_iter().chain((stream != 0).then(|| (STREAM, stream.to_string())));
        let mut links = self.links.convert(Storage::F64)?;
        links.history.provenance = entries.map(|(name, text)| (name.to_owned(), text)).collect();
        Ok(GaugeField::new(links))
    }

    /// The mean of `Re tr / 3` over all plaquettes.
    pub fn plaquette(&self) -> Result<f64> {
        self.links.plaquette()
    }

    /// The sweeps made so far, which is the chain's place in its random stream.
    pub fn sweeps_done(&self) -> u32 {
        self.place.sweeps_done
    }

    /// Sets the chain's place in its random stream, to go on from links that were saved without
    /// their provenance. The random numbers then do not depend on those links.
    pub fn set_sweeps_done(&mut self, sweeps_done: u32) {
        self.place = Place { stream: self.carried_stream, sweeps_done };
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
        let Place { stream, sweeps_done } = self.place;
        self.lattice()
            .arguments_of("Heatbath::run")
            .fields("the chain", [self.links.identity()])
            .value("the count of a chain's sweeps", (stream, sweeps_done, sweeps))
            .compare()?;
        let total = f64::from(self.place.sweeps_done) + f64::from(sweeps);
        require(total <= u32::MAX.into(), "the count of a chain's sweeps", total, "under 2^32")
    }

    fn sweep(&mut self) -> Result<()> {
        self.update(LinkMove::Heatbath)?;
        for _ in 0..Self::OVERRELAXATIONS {
            self.overrelax()?;
        }
        self.place.sweeps_done += 1;
        self.carried_stream = self.place.stream;
        Ok(())
    }

    /// Queues one move of every link, a colour of one direction at a time.
    fn update(&mut self, link_move: LinkMove) -> Result<()> {
        let Self { action, seed, place: Place { stream, sweeps_done: sweep }, .. } = *self;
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
                        seed: seed ^ stream,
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
        write!(
            f,
            "Heatbath({:?}, {:?}, {} sweeps)",
            self.lattice(),
            self.action,
            self.place.sweeps_done
        )
    }
}

/// Fails if the action or the seed differs between ranks, the action is out of range, or its colours do
/// not close round the lattice.
fn check_start(lattice: &Lattice, action: GaugeAction, seed: u64) -> Result<()> {
    action
        .check_with(lattice.arguments_of("Heatbath::new").value("the seed of a heatbath", seed))?;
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
