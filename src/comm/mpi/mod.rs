//! All that needs MPI: the communicator, the grid on it, and the transports that it starts.

pub(crate) mod communicator;
mod cuda_aware;
pub(crate) mod division;
mod group;
mod launcher;
mod messages;
mod mirror;
mod nccl;
mod nccl_library;
mod thread_rule;
mod transport_choice;
