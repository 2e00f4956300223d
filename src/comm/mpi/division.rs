//! Dividing a lattice among the ranks of a communicator.

use std::{array, collections::HashMap, sync::Arc};

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    variant::Storage,
};
use twisted_clover_site::Extents;

use super::{communicator::Communicator, mirror::Mirror, transport_choice::TransportChoice};
use crate::{
    base::{
        error::{Error, Result},
        geometry::{coordinates_of, extents_of, geometry_of},
    },
    comm::{
        grid_choice::{choose_grid, compact_coordinates, node_box},
        peers::Fingerprint,
        rank_grid::RankGrid,
        split::{Split, Topology},
    },
    device::handle::Device,
};

/// This rank's part, and its place in the whole lattice. A fault is an error on every rank.
pub(crate) fn divide(
    device: &Device,
    extents: Extents,
    communicator: Communicator,
    wanted: &RankGrid,
) -> Result<(Split, Placement)> {
    let communicator = Arc::new(communicator);
    let nodes = Nodes::of(&communicator)?;
    let (outer, inner) = communicator.agree(parts(extents, wanted, &nodes))?;
    let local = extents_of(&inner).to_array();
    let counts = array::from_fn(|d| extents.to_array()[d] / local[d]);
    let shared = RankGrid { coordinates: None, ..*wanted };
    let Fingerprint(settings) = Fingerprint::of((extents, shared, device.is_gpu()));
    if communicator.try_gather(&[settings])?.iter().any(|&other| other != settings) {
        return Err(Error::InvalidRanks(
            "differs from rank to rank, or the extents or the kind of device do".to_owned(),
        ));
    }

    let own = match wanted.coordinates {
        _ if wanted.is_mirror => [0; 4],
        Some(coordinates) => coordinates,
        None if wanted.ranks == counts.into() => coordinates_of(communicator.rank(), counts),
        None => compact_coordinates(nodes.position, counts, node_box(local, counts, nodes.size)),
    };
    let topology = match wanted.is_mirror {
        true => Topology { places: all_places(counts).collect(), neighbours: Default::default() },
        false => topology_of(own, counts, &communicator)?,
    };
    let margin = array::from_fn(|d| u32::from(counts[d] > 1 || wanted.halo_with_self[d]));
    let framed = array::from_fn(|d| local[d] + 2 * margin[d] as usize);
    let frame = Placement { inner, outer: geometry_of(framed.into())?, origin: margin };

    let face_sites = |d: usize| (margin[d] * inner.half_volume() / inner.extents[d]) as usize;
    let faces = array::from_fn(|d| [face_sites(d) * Storage::F32.half_spinor_bytes(); 2]);
    let choice =
        TransportChoice { communicator: &communicator, device, topology: &topology, faces };
    let (transport, mut channel) = choice.open(wanted.transport)?;
    if wanted.is_mirror {
        channel = Box::new(Mirror::new(channel, local, counts, wanted.network));
    }
    let grid = RankGrid { ranks: counts.into(), coordinates: Some(own), transport, ..*wanted };
    let origin = array::from_fn(|d| own[d] as u32 * inner.extents[d]);
    let split = Split::new(channel, communicator, grid, topology, frame);
    Ok((split, Placement { inner, outer, origin }))
}

/// How the ranks lie on their nodes.
struct Nodes {
    ranks: usize,
    /// The largest number of ranks that divides those of every node.
    size: usize,
    /// This rank's place among all, once they are sorted by node.
    position: usize,
}

impl Nodes {
    fn of(communicator: &Communicator) -> Result<Self> {
        let nodes = communicator.nodes()?;
        let own = (nodes[communicator.rank()], communicator.rank());
        let position = nodes.iter().copied().zip(0..).filter(|&other| other < own).count();
        let mut sizes = HashMap::<usize, usize>::new();
        nodes.iter().for_each(|&node| *sizes.entry(node).or_default() += 1);
        let divides_all = |&size: &usize| sizes.values().all(|other| other.is_multiple_of(size));
        let size = (1..=sizes[&own.0]).rev().find(divides_all).unwrap_or(1);
        Ok(Self { ranks: nodes.len(), size, position })
    }
}

/// The whole lattice, and one rank's part.
fn parts(extents: Extents, grid: &RankGrid, nodes: &Nodes) -> Result<(Geometry, Geometry)> {
    let whole = geometry_of(extents)?;
    let (lengths, ranks, size) = (extents.to_array(), grid.ranks, nodes.ranks);
    let invalid = |fault: String| Error::InvalidRanks(format!("{ranks} {fault}"));
    let counts = match ranks.to_array() {
        given if given.contains(&0) => {
            choose_grid(lengths, given, size, nodes.size).ok_or_else(|| {
                Error::InvalidRanks(format!(
                    "cannot be chosen: {size} ranks do not divide {extents} into even extents"
                ))
            })?
        }
        given if ranks.volume() == Some(size) || (grid.is_mirror && size == 1) => given,
        _ => return Err(invalid(format!("does not match the {size} ranks of the communicator"))),
    };
    if grid.is_mirror && size > 1 {
        return Err(invalid("is a mirror, which takes a communicator of one rank".to_owned()));
    }
    if (0..4).any(|d| !(lengths[d] / 2).is_multiple_of(counts[d])) {
        return Err(invalid(format!("does not divide {extents} into even extents")));
    }
    Ok((whole, geometry_of(array::from_fn(|d| lengths[d] / counts[d]).into())?))
}

fn all_places(counts: [usize; 4]) -> impl Iterator<Item = [usize; 4]> {
    (0..counts.iter().product()).map(move |k| coordinates_of(k, counts))
}

fn topology_of(own: [usize; 4], counts: [usize; 4], all: &Communicator) -> Result<Topology> {
    let places = all.try_gather(&own)?.as_chunks::<4>().0.to_vec();
    let ranks: HashMap<_, _> = places.iter().copied().zip(0..).collect();
    let rank_at = |place: [usize; 4]| {
        let missing = || Error::InvalidRanks(format!("has no rank at the coordinates {place:?}"));
        ranks.get(&place).copied().ok_or_else(missing)
    };
    // With as many ranks as places, finding one at each place shows that no two share one.
    all_places(counts).try_for_each(|place| rank_at(place).map(drop))?;
    let mut neighbours = [[0; 2]; 4];
    for (d, pair) in neighbours.iter_mut().enumerate() {
        for (neighbour, step) in pair.iter_mut().zip([counts[d] - 1, 1]) {
            let mut place = own;
            place[d] = (own[d] + step) % counts[d];
            *neighbour = rank_at(place)?;
        }
    }
    Ok(Topology { places, neighbours })
}
