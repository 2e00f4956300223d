//! One heatbath or overrelaxation of every link, a colour of one direction at a time.

use twisted_clover_kernels::{
    launch::Grid,
    md::{
        colouring::Colour,
        heatbath::{HeatbathArgs, LinkMove},
        table,
    },
    variant::Loops,
};

use crate::{
    base::{
        error::{Error, Result},
        geometry::grid,
        sites::{Parity, Sites},
    },
    device::{launch::Call, tuning},
    field::links::LinkField,
    gauge::action::GaugeAction,
    lattice::handle::Lattice,
};

/// Fails if the action differs between ranks or is out of range, or its colours do not close round
/// the lattice.
pub(super) fn check(lattice: &Lattice, action: GaugeAction) -> Result<()> {
    action.check_on(lattice)?;
    let extents = lattice.placement().outer.extents;
    let colours_close = extents.iter().all(|length| length.is_multiple_of(Colour::COUNT));
    if action.loops() == Loops::Rectangles && !colours_close {
        return Err(Error::ExtentsUnfitForRectangles(lattice.extents()));
    }
    Ok(())
}

/// Queues a pass. The action must have passed [`check`], and the links been made to evolve by it.
pub(super) unsafe fn run(
    links: &mut LinkField,
    action: GaugeAction,
    link_move: LinkMove,
    seed: u64,
    sweep: u32,
) -> Result<()> {
    let lattice = links.lattice().clone();
    let placement = lattice.placement();
    let grids = grid_of_each_colour(&lattice, action.loops());
    for direction in 0..4 {
        for (colour, &threads) in (0..).zip(&grids) {
            let changed = direction as usize..direction as usize + 1;
            links.change(changed, |links| {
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
                // SAFETY: the caller's promise, by which links of one colour share no loop.
                unsafe { call.run(lattice.device()) }
            })?;
        }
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
