//! What the checks of a file and of a caller's array share, as they try links in other orders.

/// Simulations at any usual coupling give a larger plaquette. Links in a wrong order give none, or in a
/// fixed gauge about the fourth power of their trace.
pub const DOUBTFUL_PLAQUETTE: f64 = 0.45;

/// The plaquette that another order must exceed to be evidently right, where the declared one gives
/// `declared`. A field in Landau's gauge, or a classical one, can be a little smoother in a wrong order.
pub fn evident_plaquette(declared: f64) -> f64 {
    declared * if declared < DOUBTFUL_PLAQUETTE { 1.2 } else { 2.0 }
}

/// Every four numbers from 0 to 3, with the last running fastest.
pub fn quadruples() -> impl Iterator<Item = [usize; 4]> {
    (0..256).map(|digits: usize| [6, 4, 2, 0].map(|shift| (digits >> shift) % 4))
}

/// Every order of the four directions. The first leaves them as they are.
pub fn permutations() -> impl Iterator<Item = [usize; 4]> {
    quadruples().filter(|tuple| (0..4).all(|value| tuple.contains(&value)))
}
