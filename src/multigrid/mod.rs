//! Adaptive aggregation multigrid for the symmetric Schur operator. `docs/multigrid.md` has the
//! whole method, and says where it departs from the papers.
//!
//! Cut into blocks, 32 approximate low modes of M, the *test vectors*, span nearly all the others:
//! this is Lüscher's local coherence (arXiv:0706.2298). The *prolongator* P is an orthonormal basis
//! of their pieces on each *aggregate*, a block of one chirality, as in Babich et al.
//! (arXiv:1005.3043) and DDalphaAMG (Frommer et al., arXiv:1303.1377). The *Galerkin* operator `P†
//! M P` again joins nearest neighbours, and is coarsened in the same way, down to a *coarsest*
//! level that is inverted outright.

mod aggregation;
mod coarsest;
mod cycle;
mod distribution;
mod doublet;
pub(crate) mod fine;
pub(crate) mod fine_cycle;
mod footprint;
mod galerkin;
mod gauss_jordan;
mod ghosts;
mod grid;
pub(crate) mod hierarchy;
mod hops;
mod level;
mod one_pass;
mod patches;
mod prolongator;
mod select;
pub(crate) mod setup;
mod smoother;
mod sparse;

#[cfg(test)]
mod tests;
