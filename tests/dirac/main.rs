//! The Dirac operator and its solver, on the device that `TWISTED_CLOVER_DEVICE` names.

macro_rules! assert_matches {
    ($value:expr, $pattern:pat $(if $guard:expr)?) => {{
        let value = $value;
        assert!(matches!(value, $pattern $(if $guard)?), "{value:?}");
    }};
}

mod bad_input;
mod clovers;
mod couplings;
mod doublet;
mod files;
mod gpu;
mod large;
mod links;
mod live;
mod measure;
mod open;
mod operators;
mod physics;
mod pion;
mod properties;
mod reference;
mod slices;
mod solver;
mod spectrum;
mod underflow;
