//! The kernels that smear links and quarks.

use super::{
    ape::{Ape, ApeArgs},
    densities::{Densities, DensityArgs},
    faces::PackArgs,
    flow::{Stage, StageArgs},
    quarks::{Gaussian, GaussianArgs, ShiftArgs},
    start::StartArgs,
};
use crate::{
    launch::table::table,
    layout::links::{ThreeRows, TwoRows},
    variant::LinkForm,
};

table! {
    /// Links into the form in which they are smeared.
    fn start_smearing(form: LinkForm) -> StartArgs {
        (TwoRows | ThreeRows) => fn start::start;
    }

    /// A step of APE smearing.
    fn ape_step() -> ApeArgs {
        () => <> Ape;
    }

    /// A stage of Wilson's flow, or a step of stout smearing.
    fn flow_stage() -> StageArgs {
        () => <> Stage<168, true>;
    }

    /// The energies and the topological charge.
    fn flow_densities() -> DensityArgs {
        () => <> Densities;
    }

    /// A covariant shift of spinors.
    fn shift_spinors(form: LinkForm) -> ShiftArgs {
        (TwoRows | ThreeRows) => fn quarks::shift;
    }

    /// A step of Gaussian smearing.
    fn gaussian_step(form: LinkForm) -> GaussianArgs {
        (TwoRows | ThreeRows) => <Form> Gaussian<Form, 168, true>;
    }

    /// Trial.
    fn flow_stage_wide() -> StageArgs { () => <> Stage<168, false>; }
    /// Trial.
    fn gaussian_step_lean() -> GaussianArgs { () => <> Gaussian<TwoRows, 168, false>; }
    /// Trial.
    fn gaussian_step_wide() -> GaussianArgs { () => <> Gaussian<TwoRows, 255, false>; }

    /// Copies whole spinors into the faces that other ranks need.
    fn pack_whole_spinors() -> PackArgs {
        () => fn faces::pack;
    }
}
