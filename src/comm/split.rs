//! Where a rank lies in the grid, and who its neighbours are.

use std::array;

use twisted_clover_kernels::geometry::{Geometry, Placement, Sense};
use twisted_clover_site::Extents;

use crate::{
    base::{
        error::{Error, Result},
        geometry::{coordinates_of, geometry_of},
    },
    comm::{
        communicator::Communicator,
        rank_grid::{RankGrid, Transport},
    },
    device::handle::Device,
};

pub(crate) struct Split {
    pub(crate) communicator: Communicator,
    /// By direction, then by [`Sense`].
    neighbours: [[usize; 2]; 4],
    pub(crate) has_halo: [bool; 4],
    pub(crate) transport: Transport,
    pub(crate) gathered_sites: Option<u32>,
    /// This rank's sites, within those whose links it stores.
    pub(crate) frame: Placement,
}

impl Split {
    /// This rank's part, and its place in the whole lattice. A fault is an error on every rank.
    pub(crate) fn new(
        device: &Device,
        extents: Extents,
        communicator: Communicator,
        grid: &RankGrid,
    ) -> Result<(Self, Placement)> {
        let (outer, inner) =
            communicator.agree(divide(extents, grid.ranks, communicator.size()))?;
        let counts = grid.ranks.to_array();
        let own = grid.coordinates.unwrap_or_else(|| coordinates_of(communicator.rank(), counts));
        let has_halo = array::from_fn(|d| counts[d] > 1 || grid.halo_with_self[d]);

        // Ranks that stage their halos make other collective calls than those that do not.
        let RankGrid { transport, gathered_sites, .. } = *grid;
        let gathered = gathered_sites.map_or(usize::MAX, |sites| sites as usize);
        let settings = [transport as usize, device.is_gpu().into(), gathered, 0];
        let shared = [extents.to_array(), counts, has_halo.map(usize::from), settings];
        let all = communicator.try_gather([&[own][..], &shared].concat().as_flattened())?;
        let rows = || all.as_chunks::<4>().0.chunks(1 + shared.len());
        if rows().any(|row| row[1..] != shared) {
            return Err(Error::InvalidRanks(
                "differs from rank to rank, or the extents or the kind of device do".to_owned(),
            ));
        }
        // With as many ranks as places, finding one at each place shows that no two share one.
        let rank_at = |place: [usize; 4]| {
            let missing =
                || Error::InvalidRanks(format!("has no rank at the coordinates {place:?}"));
            rows().position(|row| row[0] == place).ok_or_else(missing)
        };
        (0..communicator.size()).try_for_each(|k| rank_at(coordinates_of(k, counts)).map(drop))?;
        let mut neighbours = [[0; 2]; 4];
        for (d, pair) in neighbours.iter_mut().enumerate() {
            for (neighbour, step) in pair.iter_mut().zip([counts[d] - 1, 1]) {
                let mut place = own;
                place[d] = (own[d] + step) % counts[d];
                *neighbour = rank_at(place)?;
            }
        }

        let margin = has_halo.map(u32::from);
        let framed = array::from_fn(|d| (inner.extents[d] + 2 * margin[d]) as usize);
        let frame = Placement { inner, outer: geometry_of(framed.into())?, origin: margin };
        let origin = array::from_fn(|d| own[d] as u32 * inner.extents[d]);
        let split = Self { communicator, neighbours, has_halo, transport, gathered_sites, frame };
        Ok((split, Placement { inner, outer, origin }))
    }

    /// The ranks that a message for the `edge` of its receiver goes to, and comes from.
    pub(crate) fn route(&self, direction: usize, edge: Sense) -> (usize, usize) {
        let pair = self.neighbours[direction];
        (pair[1 - edge as usize], pair[edge as usize])
    }
}

/// The whole lattice, and one rank's part.
fn divide(extents: Extents, ranks: Extents, size: usize) -> Result<(Geometry, Geometry)> {
    let whole = geometry_of(extents)?;
    if ranks.volume() != Some(size) {
        return Err(Error::InvalidRanks(format!(
            "{ranks} does not match the {size} ranks of the communicator"
        )));
    }
    let (lengths, counts) = (extents.to_array(), ranks.to_array());
    if (0..4).any(|d| !lengths[d].is_multiple_of(2 * counts[d])) {
        return Err(Error::InvalidRanks(format!(
            "{ranks} does not divide {extents} into even extents"
        )));
    }
    Ok((whole, geometry_of(array::from_fn(|d| lengths[d] / counts[d]).into())?))
}
