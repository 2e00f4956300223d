//! Where a coarse level lives: split like the level above it, or gathered whole on every rank.
//!
//! From a gathered level down, each rank repeats the same work on the same bits, without messages.

use twisted_clover_kernels::{
    coarse::galerkin::link_patch, layout::patches::Segments, variant::Storage,
};

use crate::{
    base::{error::Result, sites::Sites},
    device::{buffer::Buffer, queue::Queue},
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        grid::{CoarseGrid, RankBlock},
        patches::Patches,
        select::{Chosen, Record, Selection},
        sparse::segments,
    },
};

/// The way between a rank's blocks and the sites of the coarse level that it works on. Unless that
/// level is gathered they are the same, and nothing is copied. Vectors are on both parities.
pub(super) struct LevelDistribution {
    /// What the level's fields belong to.
    pub(super) lattice: Lattice,
    pub(super) grid: CoarseGrid,
    gathering: Option<Gathering>,
}

struct Gathering {
    /// The split lattice, and this rank's blocks.
    lattice: Lattice,
    part: CoarseGrid,
    /// For each segment of the part, its place in the whole.
    own_segments: Selection,
    /// The segments of the part by site. Their order by parity would differ from rank to rank.
    sent_segments: Selection,
    /// For each segment and each site of the whole, its place among what all ranks send.
    all_segments: Selection,
    all_sites: Selection,
}

#[derive(Default)]
pub(super) struct GatherMemory {
    part: Workspace,
    outgoing: Option<Buffer>,
    incoming: Option<Buffer>,
}

impl LevelDistribution {
    /// Distributes the level whose sites on this rank of `lattice` are `part`, above the level
    /// `next`.
    pub(super) fn new(
        lattice: &Lattice,
        part: CoarseGrid,
        next: Option<&CoarseGrid>,
    ) -> Result<Self> {
        let grid = part.as_held(next);
        if grid == part {
            return Ok(Self { lattice: lattice.clone(), grid, gathering: None });
        }
        let gathering = Some(Gathering::new(lattice, part)?);
        Ok(Self { lattice: lattice.replicated()?, grid, gathering })
    }

    /// Sets `vectors` from what `write` gives on the blocks of each rank.
    pub(super) fn write_vectors(
        &self,
        memory: &mut GatherMemory,
        vectors: &mut ViewMut<'_>,
        write: impl FnOnce(&mut ViewMut<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(gathering) = &self.gathering else { return write(vectors) };
        let GatherMemory { part, outgoing, incoming } = memory;
        let mut part = part.reserve(gathering.space(vectors.space()))?;
        write(&mut part)?;
        gathering.gather_vectors(part.view(), [outgoing, incoming], vectors)
    }

    /// The level's vectors, given those on the blocks of each rank.
    pub(super) fn whole_of<'a>(
        &self,
        part: View<'a>,
        memory: &'a mut Workspace,
    ) -> Result<View<'a>> {
        let Some(gathering) = &self.gathering else { return Ok(part) };
        let mut whole = memory.reserve(self.space(part.space().shape.sources).on(Sites::All))?;
        gathering.gather_vectors(part, [&mut None, &mut None], &mut whole)?;
        Ok(whole.into_view())
    }

    /// The vectors on this rank's blocks, given the whole level's.
    pub(super) fn part_of<'a>(
        &self,
        whole: View<'a>,
        memory: &'a mut GatherMemory,
    ) -> Result<View<'a>> {
        let Some(gathering) = &self.gathering else { return Ok(whole) };
        let space = gathering.space(whole.space());
        let mut part = memory.part.reserve(space)?;
        let input = segments(whole.space(), whole.tiles(), gathering.all_segments.count())?;
        let output = segments(space, part.tiles(), gathering.own_segments.count())?;
        let record = Record::segment(space.shape.sources);
        let queue = Queue::main(self.lattice.device());
        // SAFETY: each field has every segment of its grid, for as many members.
        unsafe { gathering.own_segments.all().copy(queue, record, input, output) }?;
        Ok(part.into_view())
    }

    /// Sets the level's `links` from what `write` gives on the blocks of each rank.
    pub(super) fn write_links(
        &self,
        links: &mut Patches,
        write: impl FnOnce(&mut Patches) -> Result<()>,
    ) -> Result<()> {
        let Some(gathering) = &self.gathering else { return write(links) };
        let format = links.format();
        let patches = |sites| link_patch(sites, 0, 0, 0);
        let mut part =
            Patches::zeros(&gathering.lattice, format, patches(gathering.part.volume()))?;
        write(&mut part)?;
        let site = Record::patches(patches(1) as usize * format.bytes());
        let input = site.packed(part.array(part.count())?.base);
        let output = site.packed(links.array_mut(patches(self.grid.volume()))?.base);
        let (sent, buffers) = (Chosen::first(gathering.part.volume()), [&mut None, &mut None]);
        // SAFETY: each array has the patches of every site of its grid.
        unsafe { gathering.gather(sent, &gathering.all_sites, site, input, buffers, output) }
    }

    /// A batch of the level's vectors on its even sites.
    pub(super) fn space(&self, sources: usize) -> Space<'_> {
        Space::new(&self.lattice, Storage::F32, Sites::Even.batch(sources))
            .of_segments(self.grid.segments())
    }
}

impl Gathering {
    fn new(lattice: &Lattice, part: CoarseGrid) -> Result<Self> {
        let whole = part.whole();
        let places = lattice.ranks().split.iter().flat_map(|split| &split.topology.places);
        let part_at = |place: &[usize; 4]| {
            let rank = RankBlock { coordinates: place.map(|it| it as u32), ..part.rank };
            CoarseGrid { rank, ..part }
        };
        let sites_of =
            |part: CoarseGrid| (0..part.volume()).map(move |site| part.site_in_whole(site));
        let sites: Vec<_> = places.map(part_at).flat_map(sites_of).collect();
        let segments_of =
            |grid: CoarseGrid| move |site| CHIRALITIES.map(|side| grid.whole_segment(site, side));
        let inverse = |in_whole: Vec<u32>| {
            let mut places = vec![0; in_whole.len()];
            (0..).zip(in_whole).for_each(|(place, in_whole)| places[in_whole as usize] = place);
            Selection::new(lattice, &places)
        };
        let own_sites = part.all_sites().map(|site| part.site_in_whole(site));
        let own: Vec<_> = own_sites.flat_map(segments_of(whole)).collect();
        let sent: Vec<_> = (0..part.volume()).flat_map(segments_of(part)).collect();
        Ok(Self {
            lattice: lattice.clone(),
            part,
            own_segments: Selection::new(lattice, &own)?,
            sent_segments: Selection::new(lattice, &sent)?,
            all_segments: inverse(sites.iter().copied().flat_map(segments_of(whole)).collect())?,
            all_sites: inverse(sites)?,
        })
    }

    /// The space of this rank's part of vectors in `whole`.
    fn space(&self, whole: Space<'_>) -> Space<'_> {
        Space::new(&self.lattice, Storage::F32, whole.shape).of_segments(self.part.segments())
    }

    fn gather_vectors(
        &self,
        part: View<'_>,
        buffers: [&mut Option<Buffer>; 2],
        whole: &mut ViewMut<'_>,
    ) -> Result<()> {
        let space = self.space(whole.space());
        let input = segments(space, part.tiles_in("part", space)?, self.own_segments.count())?;
        let output = segments(whole.space(), whole.tiles(), self.all_segments.count())?;
        let record = Record::segment(space.shape.sources);
        // SAFETY: each field has every segment of its grid, for as many members.
        unsafe {
            self.gather(
                self.sent_segments.all(),
                &self.all_segments,
                record,
                input,
                buffers,
                output,
            )
        }
    }

    /// `whole` must have room for the records of `order`, and `part` hold those that are `sent`.
    unsafe fn gather(
        &self,
        sent: Chosen,
        order: &Selection,
        record: Record,
        part: Segments,
        [outgoing, incoming]: [&mut Option<Buffer>; 2],
        whole: Segments,
    ) -> Result<()> {
        let lattice = &self.lattice;
        let Some(split) = lattice.ranks().with_halos() else { return Ok(()) };
        let bytes = order.count() as usize / split.count() * record.bytes();
        let outgoing = lattice.reserve(outgoing, bytes)?;
        let incoming = lattice.reserve(incoming, bytes * split.count())?;
        let queue = Queue::main(lattice.device());
        // SAFETY: the caller's promise; the buffers hold the records of one rank, and of all.
        unsafe {
            sent.copy(queue, record, part, record.packed(outgoing.start()))?;
            split.gather(queue, outgoing.start(), bytes / size_of::<i64>(), incoming.start())?;
            order.all().copy(queue, record, record.packed(incoming.start()), whole)
        }
    }
}
