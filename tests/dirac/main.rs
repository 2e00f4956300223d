//! The Dirac operator and its solver, on the device that `TWISTED_CLOVER_DEVICE` names.

macro_rules! assert_matches {
    ($value:expr, $pattern:pat $(if $guard:expr)?) => {{
        let value = $value;
        assert!(matches!(value, $pattern $(if $guard)?), "{value:?}");
    }};
}

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod clovers;
mod doublet;
mod fields;
mod files;
mod gpu;
mod large;
mod links;
mod live;
mod operators;
mod physics;
mod properties;
mod reference;
mod setup;
mod solver;
