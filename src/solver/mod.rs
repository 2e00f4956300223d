//! The one solver behind every call. From the outside in, a solve passes through:
//!
//! | File | Which |
//! |---|---|
//! | `inverter` | checks the request, and makes the report |
//! | `shifts` | lets many shifts share the iterations of the smallest |
//! | `schedule` | takes as many sources at a time as fit |
//! | `slices` | corrects the solution until it is good on every time slice |
//! | `choice` | picks CG or the multigrid |
//! | `systems` | turns the caller's system into an equation on one parity |
//! | `methods` | runs GCR with the multigrid, and CG |

mod batch_size;
pub(crate) mod batches;
mod changeover;
mod choice;
mod context;
mod cost;
mod equations;
pub(crate) mod inverter;
mod memory;
mod methods;
pub(crate) mod multigrid;
mod multigrid_state;
mod outcome;
mod refresh;
pub(crate) mod request;
mod schedule;
mod shifts;
mod shorthands;
pub(crate) mod slice_bounds;
mod slice_corrections;
mod slices;
mod sloppy;
mod spectrum;
mod stopwatch;
mod systems;
