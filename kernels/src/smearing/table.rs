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
    launch::table::{halo_table, table},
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
        () => <> Stage;
    }

    /// The energies and the topological charge.
    fn flow_densities() -> DensityArgs {
        () => <> Densities;
    }

    /// A covariant shift of spinors.
    fn shift_spinors(form: LinkForm) -> ShiftArgs {
        (TwoRows | ThreeRows) => fn quarks::shift;
    }

    /// A step of Gaussian smearing, on a lattice that is whole in space.
    fn gaussian_step(form: LinkForm) -> GaussianArgs {
        (TwoRows | ThreeRows) => <Form> Gaussian<Form, false>;
    }

    /// Copies whole spinors into the faces that other ranks need.
    fn pack_whole_spinors() -> PackArgs {
        () => fn faces::pack;
    }
}

halo_table! {
    /// [`gaussian_step`] with the faces of other ranks. Its branches cost 4 %.
    fn halo_gaussian_step(form: LinkForm) -> GaussianArgs {
        (TwoRows | ThreeRows) => <Form> Gaussian<Form, true>;
    }
}
