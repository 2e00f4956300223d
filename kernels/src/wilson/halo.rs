//! Gathering what other ranks need: projected spinors for the stencil, and whole links.

use bytemuck::Pod;
use twisted_clover_site::{
    Scalar,
    format::{Format, Packed},
    spinor::Spinor,
};

use super::hop::projector;
use crate::{
    geometry::Sense,
    launch::Thread,
    layout::{
        Load,
        halo::{Face, Halo},
        tiles::{Tiled, Tiles},
    },
};

/// Marks a place in a list of sites that only fills up a tile.
pub const NO_SITE: u32 = u32::MAX;

/// The arguments for packing a halo, with a thread for each of its sites.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PackArgs {
    /// The spinors.
    pub input: Tiles,
    /// For each site of the halo, its index in `input`, or [`NO_SITE`].
    pub sites: *const u32,
    /// What is sent.
    pub halo: Halo,
    /// 1 for H, -1 for its adjoint.
    pub sign: Scalar,
}

impl PackArgs {
    /// The site of the input that a thread packs, unless it only fills up a tile.
    #[inline(always)]
    pub(crate) unsafe fn site(&self, thread: Thread) -> Option<Thread> {
        // SAFETY: the list has an entry for each thread.
        let index = unsafe { *self.sites.add(thread.index as usize) };
        (index != NO_SITE).then_some(Thread { index, ..thread })
    }

    /// Writes what `project` gives for the direction and sense of the thread's face.
    #[inline(always)]
    pub(crate) unsafe fn store<Record: Pod>(
        &self,
        thread: Thread,
        project: impl Fn(usize, Sense) -> Record,
    ) {
        let mut own_face = Face::default();
        let mut record = Record::zeroed();
        for direction in 0..4 {
            for side in 0..2 {
                let face = self.halo.face(direction, Sense::BOTH[side]);
                if thread.index.wrapping_sub(face.start) < face.length {
                    (own_face, record) = (face, project(direction, Sense::BOTH[side]));
                }
            }
        }
        let slot = self.halo.slot::<Record>(own_face, thread.member, thread.index - own_face.start);
        // SAFETY: a listed site lies in exactly one face, where it has a record of its own.
        unsafe { slot.store(&record) }
    }
}

#[inline(always)]
pub(crate) unsafe fn pack<F: Format>(args: &PackArgs, thread: Thread) {
    // SAFETY: the list has an entry for each thread, and a listed site has a record of its own.
    unsafe {
        let Some(site) = args.site(thread) else { return };
        let spinor: Spinor<F::Real> = Tiled::<F>::load(&args.input, site);
        args.store(
            thread,
            #[inline(always)]
            |direction, sense| {
                Packed::<F, 6>::pack(&projector(args.sign, direction, sense).project(&spinor))
            },
        );
    }
}

/// The arguments for moving listed records between tiles and a message, whatever their format.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ListedArgs {
    /// The field.
    pub field: Tiles,
    /// The lexicographic index in `field` of each thread's site, and its parity in the top bit.
    pub sites: *const u32,
    /// The message, with a record for each thread.
    pub message: Tiles,
    /// The size of a record.
    pub bytes: usize,
    /// Whether the message is written, not the field.
    pub outgoing: bool,
}

#[inline(always)]
pub(crate) unsafe fn move_listed(args: &ListedArgs, thread: Thread) {
    // SAFETY: the list has an entry for each thread.
    let site = unsafe { *args.sites.add(thread.index as usize) };
    let field = args.field.slot(args.bytes, thread.member, site >> 31, (site << 1) >> 2);
    let message = args.message.slot(args.bytes, thread.member, 0, thread.index);
    for word in 0..args.bytes / 4 {
        let (field, message) = (field.address(4 * word), message.address(4 * word));
        let (from, to) = if args.outgoing { (field, message) } else { (message, field) };
        // SAFETY: `word` is within both records, and no two threads write the same one.
        unsafe { to.cast::<u32>().write(from.cast::<u32>().read()) };
    }
}
