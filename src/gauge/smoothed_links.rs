//! Links under smearing or the flow. Every link of a step is made from the old field, so two fields
//! take turns.

use std::mem;

use twisted_clover_kernels::{
    geometry::TIME,
    launch::{Grid, Kernel},
    layout::links::Links,
    smearing::{staples::LinkStep, start::StartArgs, table},
    variant::{LinkForm, Storage},
};

use crate::{
    base::{
        error::{Error, Result},
        sites::Sites,
    },
    device::{launch::Call, tuning},
    field::{
        gauge::GaugeField,
        links::{DIRECTIONS, History, LinkField},
    },
    lattice::handle::Lattice,
};

/// Both fields are in two rows of `f64`, and every link is in SU(3) or is a zero of an open boundary.
pub(super) struct SmoothedLinks {
    current: LinkField,
    spare: LinkField,
    /// The directions that are smoothed: the first three, or all.
    directions: usize,
    /// What stays true of the links. Their provenance does not.
    history: History,
}

impl SmoothedLinks {
    /// A copy of `links`, for loops that reach `depth` sites.
    pub(super) fn new(links: &LinkField, directions: usize, depth: u32) -> Result<Self> {
        let current = start(links, depth)?;
        let spare = if directions == DIRECTIONS.sources {
            // SAFETY: each step writes all of it before it becomes the current field.
            unsafe { unfilled(links.lattice(), depth) }?
        } else {
            start(links, depth)?
        };
        let history = History { provenance: Vec::new(), ..links.history };
        Ok(Self { current, spare, directions, history })
    }

    pub(super) fn lattice(&self) -> &Lattice {
        self.current.lattice()
    }

    pub(super) fn links(&self) -> Links {
        self.current.links()
    }

    pub(super) fn is_open(&self) -> bool {
        self.history.has_open_boundary
    }

    /// Takes a step with a kernel that writes a new link for each thread, and touches nothing else but
    /// what the caller vouches for.
    pub(super) unsafe fn step<Args: Copy>(
        &mut self,
        kernel: Option<Kernel<Args>>,
        args: impl FnOnce(LinkStep) -> Args,
    ) -> Result<()> {
        let (lattice, directions) = (self.lattice().clone(), self.directions);
        let is_spatial = directions <= TIME as usize;
        let walk = tuning::link_smearing_walk(lattice.geometry(), is_spatial);
        let grid = Grid { walk, ..lattice.grid(Sites::All.batch(directions)) };
        self.replace(|from, next| {
            next.change(0..directions, |to| {
                let args = args(LinkStep { from, to, is_spatial });
                let call = Call::new(kernel, grid, args)?;
                // SAFETY: both fields cover the grid, in the form and the frame that staples need.
                unsafe { call.in_blocks_of(tuning::LINK_SMEARING_WARPS).run(lattice.device()) }
            })
        })
    }

    /// Has `fill` write the next links, given the current ones.
    pub(super) fn replace(
        &mut self,
        fill: impl FnOnce(Links, &mut LinkField) -> Result<()>,
    ) -> Result<()> {
        fill(self.current.links(), &mut self.spare)?;
        mem::swap(&mut self.current, &mut self.spare);
        Ok(())
    }

    pub(super) fn to_gauge(&self) -> Result<GaugeField<f64>> {
        let mut copy = self.current.convert(Storage::F64)?;
        copy.history.clone_from(&self.history);
        Ok(GaugeField::new(copy))
    }

    pub(super) fn into_gauge(self) -> GaugeField<f64> {
        let Self { mut current, history, .. } = self;
        current.free_exchange();
        current.history = history;
        GaugeField::new(current)
    }
}

unsafe fn unfilled(lattice: &Lattice, depth: u32) -> Result<LinkField> {
    // SAFETY: the caller writes every link before one is read.
    unsafe { LinkField::unfilled(lattice, Storage::F64, LinkForm::TwoRows, depth) }
}

fn start(links: &LinkField, depth: u32) -> Result<LinkField> {
    let lattice = links.lattice();
    let [_, has_last_slice] = lattice.has_ends(TIME as usize);
    let ends_open = links.history.has_open_boundary && has_last_slice;
    // SAFETY: it is filled at once.
    let mut copy = unsafe { unfilled(lattice, depth) }?;
    let copied = copy.change(0..4, |to| {
        lattice.checking_faults(|faults| {
            let args = StartArgs { from: links.links(), to, ends_open, faults };
            let call =
                Call::new(table::start_smearing(links.form()), lattice.grid(DIRECTIONS), args)?;
            // SAFETY: both fields cover the grid, in the forms of this kernel.
            unsafe { call.run(lattice.device()) }
        })
    });
    copied.map_err(Error::of_special_unitary_check)?;
    Ok(copy)
}
