//! Which site, parity and member a thread works on.

use core::num::NonZeroU32;

use twisted_clover_primitives::{lanes::WARP_SIZE, magic::Divisor};

/// The order in which warps take the tiles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Walk {
    count: u32,
    /// The tiles in order, or null for the boxes below.
    list: *const u32,
    /// The tiles across a box, and its planes.
    width: Divisor,
    depth: Divisor,
    /// The boxes across a plane.
    boxes: Divisor,
    slices: Divisor,
    tiles_per_slice: u32,
}

impl Walk {
    /// Every tile of `sites` sites, in order.
    pub fn straight(sites: u32) -> Self {
        let tiles = sites.div_ceil(WARP_SIZE).max(1);
        let one = NonZeroU32::MIN;
        Self::in_boxes([tiles, 1, 1], [NonZeroU32::new(tiles).unwrap_or(one), one])
    }

    /// Sees the tiles as `slices` of `planes` of `tiles`, and takes a box of `width` tiles by `depth`
    /// planes through all slices before it starts the next. The box must divide a slice.
    pub fn in_boxes([tiles, planes, slices]: [u32; 3], [width, depth]: [NonZeroU32; 2]) -> Self {
        let divisor = |count| Divisor::new(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN));
        Self {
            count: tiles * planes * slices,
            list: core::ptr::null(),
            width: Divisor::new(width),
            depth: Divisor::new(depth),
            boxes: divisor(tiles / width),
            slices: divisor(slices),
            tiles_per_slice: tiles * planes,
        }
    }

    /// The `count` tiles listed in device memory at `list`.
    pub fn listed(list: *const u32, count: u32) -> Self {
        Self { count, list, ..Self::straight(1) }
    }

    /// The tile at position `step`.
    #[inline(always)]
    pub unsafe fn tile(&self, step: u32) -> u32 {
        if !self.list.is_null() {
            // SAFETY: the caller passes a step below `count`, the length of the list.
            return unsafe { *self.list.add(step as usize) };
        }
        let (rest, column) = self.width.div_rem(step);
        let (rest, plane) = self.depth.div_rem(rest);
        let (rest, slice) = self.slices.div_rem(rest);
        let (layer, across) = self.boxes.div_rem(rest);
        let plane = layer * self.depth.get() + plane;
        slice * self.tiles_per_slice
            + (plane * self.boxes.get() + across) * self.width.get()
            + column
    }
}

/// The threads of a launch. Warps on the same tile are consecutive, so they share a block and find
/// each other's links and clover terms in its cache.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Grid {
    /// Sites in each parity.
    pub sites: u32,
    /// The only parity, or 0 if there are two.
    pub first_parity: u32,
    /// 1 or 2.
    pub parities: u32,
    /// How often each site is worked on: for each source of a batch, each direction of a link, or
    /// whatever else the body says.
    pub members: Divisor,
    /// The tiles.
    pub walk: Walk,
    /// For a reduction, [`Self::partials_per_value`] numbers for each value of each member.
    pub partials: *mut f64,
}

/// One site of one member.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    /// The site within its parity.
    pub index: u32,
    /// 0 for even, 1 for odd.
    pub parity: u32,
    /// Which of the grid's members it works for.
    pub member: u32,
    /// How many threads of this warp have a site.
    pub lanes: u32,
}

impl Grid {
    /// The number of warps.
    #[inline(always)]
    pub fn warps(&self) -> u32 {
        self.walk.count * self.parities * self.members.get()
    }

    /// How many partial results make up one reduced value.
    #[inline(always)]
    pub fn partials_per_value(&self) -> u32 {
        self.sites.div_ceil(WARP_SIZE) * self.parities
    }

    /// The first thread of a warp.
    #[inline(always)]
    pub(crate) unsafe fn first_thread(&self, warp: u32) -> Thread {
        let (rest, member) = self.members.div_rem(warp);
        let both = self.parities - 1;
        // SAFETY: the caller passes a warp of the grid, whose step is below the walk's count.
        let index = unsafe { self.walk.tile(rest >> both) } * WARP_SIZE;
        let lanes = (self.sites - index).min(WARP_SIZE);
        Thread { index, parity: self.first_parity + (rest & both), member, lanes }
    }

    /// Records value `which` of `values` for the warp that begins with `first`.
    #[inline(always)]
    pub(crate) unsafe fn record(&self, first: Thread, which: usize, values: usize, partial: f64) {
        let row = first.member as usize * values + which;
        let column = first.index / WARP_SIZE * self.parities + first.parity - self.first_parity;
        let at = row * self.partials_per_value() as usize + column as usize;
        // SAFETY: `row` and `column` are within `partials`, and no other warp has both.
        unsafe { self.partials.add(at).write(partial) }
    }
}
