//! The one solver behind every call. `docs/architecture.md` lists its stages.

pub(crate) mod batches;
mod changeover;
mod choice;
mod context;
mod cost;
mod doublet_choice;
mod equations;
pub(crate) mod inverter;
mod memory;
mod methods;
pub(crate) mod multigrid;
mod multigrid_state;
mod outcome;
mod paying_doublets;
mod refresh;
pub(crate) mod request;
mod schedule;
mod shift_changeover;
mod shifts;
mod shorthands;
pub(crate) mod slice_bounds;
mod slice_corrections;
mod slices;
mod sloppy;
mod spectrum;
mod stopwatch;
mod systems;
