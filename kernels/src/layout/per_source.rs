//! Numbers that a solver keeps on the device for each source, so that the host need not wait for them.

/// One `T` for each source: a field of an array of structs.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PerSource<T> {
    first: *const T,
    /// Bytes from one source to the next. With 64 bits the compiler schedules a stencil so that on 16⁴
    /// it takes 7 % longer in `f32`.
    stride: u32,
}

impl<T: Copy> PerSource<T> {
    /// No numbers, for a kernel that does not use them.
    pub const NONE: Self = Self { first: core::ptr::null(), stride: 0 };

    /// The field at the byte `offset` of each of `states`.
    pub fn field_of<State>(states: *const State, offset: usize) -> Self {
        Self { first: states.wrapping_byte_add(offset).cast(), stride: size_of::<State>() as u32 }
    }

    #[inline(always)]
    pub(crate) unsafe fn get(&self, source: u32) -> T {
        // SAFETY: the caller passes a source of the batch, and each has a `T` at this stride.
        unsafe { *self.first.byte_add((source * self.stride) as usize) }
    }
}

/// The members that a kernel works on: those whose source has a flag that is not zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ActiveMask {
    /// One for each source.
    pub flags: PerSource<u32>,
    /// Whether each two members are the flavours of one source.
    pub is_of_doublets: bool,
}

impl ActiveMask {
    /// Every member.
    pub const ALL: Self = Self { flags: PerSource::NONE, is_of_doublets: false };

    #[inline(always)]
    pub(crate) unsafe fn includes(&self, member: u32) -> bool {
        let source = member >> u32::from(self.is_of_doublets);
        // SAFETY: a mask that is not null has a flag for each source.
        self.flags.first.is_null() || unsafe { self.flags.get(source) } != 0
    }
}
