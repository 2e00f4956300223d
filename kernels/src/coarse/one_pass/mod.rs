//! `K = D_eo D_oe` of a coarse level, for one source, with each link read once.
//!
//! The hops into the even sites are `Γ · † Γ` of those into the odd ones, which are `X D_oe`. Hence
//!
//! ```text
//! K = X⁻¹ Γ D_oe† Γ X(-a) D_oe
//! ```
//!
//! A team holds the eight links of an odd site in its registers, gathers through them, and scatters back
//! through their adjoints. Each link writes a *slot* of its own, so that no sum needs atomics. A second
//! kernel adds the eight slots of each even site in order.

pub mod gather_scatter;
pub mod slots;
