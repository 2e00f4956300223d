//! The kernels that move links.

use super::{
    bilinear::{AddBilinears, BilinearArgs},
    caller_momenta::{CallerMomenta, PackedMomenta},
    clover_force::{AddFermionForce, CloverForceArgs},
    gauge_force::{AddGaugeForce, GaugeForceArgs, LoopArgs, LoopDeficits},
    gaussian::{Gaussian, GaussianArray},
    heatbath::{HeatbathArgs, UpdateLinks},
    log_det::{AddLogDet, LogDetArgs, Pivoted, Solve},
    momenta::{Bounded, CombineArgs},
    special_unitary::SpecialUnitary,
    staples::{Plaquettes, Rectangles},
    update::UpdateArgs,
};
use crate::{
    launch::{
        Sum,
        table::{halo_table, table},
    },
    layout::{
        links::{Links, ThreeRows, TiledLinks, TwoRows},
        tiles::{Tiled, Tiles},
    },
    transfer::copy::{CopyArgs, CopyRecords},
    variant::{F16, F32, F64, Fixed16, LinkForm, Loops, SiteOp, Storage},
    wilson::hop::{Neighbours, Phased},
};

table! {
    /// The heatbath or overrelaxation of one colour of links.
    fn heatbath(loops: Loops) -> HeatbathArgs {
        (Plaquettes | Rectangles) => <L> UpdateLinks<L>;
    }

    /// `f64` links into two rows, with a fault if one is not in SU(3).
    fn copy_special_unitary(form: LinkForm) -> CopyArgs<Links, Links> {
        (TwoRows | ThreeRows)
            => <Form> CopyRecords<TiledLinks<f64, Form>, TiledLinks<f64, TwoRows>, 9, SpecialUnitary>;
    }

    /// `exp(step P) U`.
    fn move_links() -> UpdateArgs {
        () => fn update::move_links;
    }

    /// Momenta from a caller.
    fn import_momenta(caller: Storage) -> CopyArgs<CallerMomenta, Tiles> {
        (F64 | F32) => <R> CopyRecords<PackedMomenta<R>, Tiled<f64>, 4, Bounded>;
    }

    /// Momenta to a caller.
    fn export_momenta(caller: Storage) -> CopyArgs<Tiles, CallerMomenta> {
        (F64 | F32) => <R> CopyRecords<Tiled<f64>, PackedMomenta<R>, 4>;
    }

    /// Gaussian momenta.
    fn gaussian_momenta() -> CopyArgs<GaussianArray, Tiles> {
        () => <> CopyRecords<Gaussian, Tiled<f64>, 4, Bounded>;
    }

    /// Gaussian spinors.
    fn gaussian_spinors(to: Storage) -> CopyArgs<GaussianArray, Tiles> {
        (F64 | F32 | Fixed16 | F16) => <F> CopyRecords<Gaussian, Tiled<F>, 12>;
    }

    /// A linear combination of momenta.
    fn combine_momenta() -> CombineArgs {
        () => fn momenta::combine;
    }

    /// The kinetic energy of momenta.
    fn kinetic_energy() -> Tiles {
        () => fn momenta::kinetic_energy -> Sum<1>;
    }

    /// The gauge action.
    fn gauge_action(loops: Loops) -> LoopArgs {
        (Plaquettes | Rectangles) => <L> LoopDeficits<L>;
    }

    /// The force of the gauge action.
    fn gauge_force(loops: Loops) -> GaugeForceArgs {
        (Plaquettes | Rectangles) => <L> AddGaugeForce<L>;
    }

    /// The first stage of the force of `Re <Y, M X>`.
    fn bilinear_force(form: LinkForm) -> BilinearArgs {
        (TwoRows | ThreeRows) => <Form> AddBilinears<Neighbours<false, Phased>, Form>;
    }

    /// The first stage of the force of a log-determinant.
    fn log_det_force(op: SiteOp) -> LogDetArgs {
        (Solve | Pivoted) => <Elimination> AddLogDet<Elimination>;
    }

    /// The second stage of a fermion force.
    fn fermion_force(form: LinkForm) -> CloverForceArgs {
        (TwoRows | ThreeRows) => <Form> AddFermionForce<Form>;
    }
}

halo_table! {
    /// [`bilinear_force`] on a lattice with halos, for one parity.
    fn halo_bilinear_force(form: LinkForm) -> BilinearArgs {
        (TwoRows | ThreeRows) => <Form> AddBilinears<Neighbours<true, Phased>, Form>;
    }
}
