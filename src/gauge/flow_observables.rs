//! The energy and the topological charge of flowed links.

use std::array;

use twisted_clover_kernels::{
    launch::Grid,
    layout::tiles::TILE,
    smearing::{densities::DensityArgs, table},
};

use crate::{
    base::{
        error::Result,
        geometry::{divisor, grid},
    },
    device::{launch::Call, tuning},
    field::links::AXES,
    gauge::smoothed_links::SmoothedLinks,
};

/// What a [`Flow`](crate::Flow) measures at one flow time. G is the traceless, anti-Hermitian field
/// strength of the four plaquettes around a site.
///
/// With an open boundary the two end slices have no such plaquettes. Their values are 0, and the means
/// are over the other slices.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FlowObservables {
    /// The flow time t.
    pub time: f64,
    /// `E = 36 (1 - plaquette)`.
    pub plaquette_energy: f64,
    /// The mean of `E = -Σ_{m<n} tr G_mn²`.
    pub clover_energy: f64,
    /// `Q = -Σ_x tr(G_xy G_zt + G_yz G_xt + G_zx G_yt) / 4π²`.
    pub charge: f64,
    /// The mean on each time slice. A plaquette between two slices counts half for each.
    pub plaquette_energy_by_slice: Vec<f64>,
    /// The mean on each time slice.
    pub clover_energy_by_slice: Vec<f64>,
    /// The sum over each time slice.
    pub charge_by_slice: Vec<f64>,
}

impl FlowObservables {
    pub(super) fn of(links: &SmoothedLinks, time: f64) -> Result<Self> {
        let extents = links.lattice().extents();
        let margin = usize::from(links.is_open());
        let inside = margin..extents.t - margin;
        let by_axis = sums_by_slice(links)?;
        let slice_volume = (extents.x * extents.y * extents.z) as f64;
        let sites = [slice_volume, slice_volume, 1.0];
        let [plaquette, clover, charge]: [Vec<f64>; 3] = array::from_fn(|value| {
            let sum =
                |t: usize| by_axis.chunks(sites.len()).map(|axis| axis[value][t]).sum::<f64>();
            (0..extents.t)
                .map(|t| if inside.contains(&t) { sum(t) / sites[value] } else { 0.0 })
                .collect()
        });
        let mean = |slices: &[f64]| slices.iter().sum::<f64>() / inside.len().max(1) as f64;
        Ok(Self {
            time,
            plaquette_energy: mean(&plaquette),
            clover_energy: mean(&clover),
            charge: charge.iter().sum(),
            plaquette_energy_by_slice: plaquette,
            clover_energy_by_slice: clover,
            charge_by_slice: charge,
        })
    }
}

/// `[axis, value][t]`.
fn sums_by_slice(links: &SmoothedLinks) -> Result<Vec<Vec<f64>>> {
    let lattice = links.lattice();
    let slice_sites = lattice.slice_sites();
    let padded_sites = slice_sites.next_multiple_of(TILE as u32);
    let mut threads = grid(padded_sites * lattice.own_slices().count, AXES);
    if padded_sites == slice_sites {
        threads = Grid { walk: tuning::link_smearing_walk(lattice.geometry(), false), ..threads };
    }
    let args =
        DensityArgs { links: links.links(), slice_sites, padded_sites: divisor(padded_sites) };
    let call = Call::new(table::flow_densities(), threads, args)?
        .in_blocks_of(tuning::LINK_SMEARING_WARPS);
    // SAFETY: the links have the form and the frame that the leaves need, and the padding has no work.
    unsafe { lattice.reduce_by_slice(call) }
}
