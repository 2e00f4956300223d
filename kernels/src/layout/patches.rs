//! The vectors and matrices of a multigrid, cut into *segments* of 32 numbers and *patches* of
//! 32 x 32. A patch is a tile whose records are its rows, so a warp reads one with a row to a lane.

use bytemuck::{Pod, Zeroable};
use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Arithmetic, Complex, Real,
    complex::{Vector, VectorOps, real, zeros},
    format::{Format, Packed, SMALLEST_SCALED, pick_bytes},
};

use super::tiles::{Slot, Tiles};
use crate::{
    gpu::{
        memory::{Access, load_part, prefetch, store_part},
        warp::lane,
    },
    variant::{Fixed16, PatchFormat},
};

/// The numbers in a segment, and the rows and columns of a patch.
pub const SEGMENT: usize = WARP_SIZE as usize;

/// The bytes of a segment, which is always in `f32`.
pub const SEGMENT_BYTES: usize = size_of::<Segment>();

/// A segment, or a row of a patch.
pub type Segment = Vector<f32, SEGMENT>;

/// A stored row of a patch.
pub(crate) trait Row: Pod {
    /// The bytes of an entry. Any scale follows the last.
    const ENTRY_BYTES: usize = size_of::<Self>() / SEGMENT;

    /// An entry, over [`Self::factor`].
    fn unscaled(&self, column: usize) -> Complex<f32>;
    fn factor(&self) -> f32;
    /// Under the scale of a row whose largest real is this.
    fn rounded_under(largest: f32, values: &Segment) -> Self;

    #[inline(always)]
    fn rounded(values: &Segment) -> Self {
        Self::rounded_under(values.largest(), values)
    }

    #[inline(always)]
    fn values(&self) -> Segment {
        let mut values = zeros();
        for column in 0..SEGMENT {
            values[column] = self.unscaled(column);
        }
        values.scaled(self.factor())
    }
}

pub(crate) type Float32 = Packed<f32, SEGMENT>;
pub(crate) type Int16 = Packed<Fixed16, SEGMENT>;

impl<F: Format<Real = f32>> Row for Packed<F, SEGMENT> {
    #[inline(always)]
    fn unscaled(&self, column: usize) -> Complex<f32> {
        F::decode_all(&[self.pairs[column]])[0]
    }

    #[inline(always)]
    fn factor(&self) -> f32 {
        F::factor(self.scale)
    }

    #[inline(always)]
    fn rounded_under(largest: f32, values: &Segment) -> Self {
        let (scale, gain) = F::fit(&[real(largest)]);
        Self { pairs: F::encode_all(values, gain), scale }
    }
}

/// Bytes in offset binary under one scale. Like 16-bit codes they convert through the float 2²³.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Int8 {
    words: [u32; SEGMENT / 2],
    scale: f32,
}

impl Int8 {
    const TWO_TO_23: u32 = 0x4B00_0000;
    /// The float whose low byte is the code of zero.
    const BIAS: f32 = f32::from_bits(Self::TWO_TO_23 | 0x80);
    const FULL_SCALE: f32 = 127.0;
}

impl Row for Int8 {
    #[inline(always)]
    fn unscaled(&self, column: usize) -> Complex<f32> {
        let word = self.words[column / 2];
        let high = Self::TWO_TO_23;
        let [re, im] = if column.is_multiple_of(2) {
            [pick_bytes::<0x7650>(word, high), pick_bytes::<0x7651>(word, high)]
        } else {
            [pick_bytes::<0x7652>(word, high), pick_bytes::<0x7653>(word, high)]
        };
        Complex::new(f32::from_bits(re) - Self::BIAS, f32::from_bits(im) - Self::BIAS)
    }

    #[inline(always)]
    fn factor(&self) -> f32 {
        self.scale
    }

    #[inline(always)]
    fn rounded_under(largest: f32, values: &Segment) -> Self {
        let gain = Self::FULL_SCALE / largest.larger(SMALLEST_SCALED);
        let mut words = [0; SEGMENT / 2];
        for column in 0..SEGMENT {
            let re = Arithmetic::mul_add(values[column].re, gain, Self::BIAS).to_bits() & 0xFF;
            let im = Arithmetic::mul_add(values[column].im, gain, Self::BIAS).to_bits() & 0xFF;
            words[column / 2] |= (re | im << 8) << (16 * (column % 2));
        }
        Self { words, scale: largest * Self::FULL_SCALE.recip() }
    }
}

/// A row of integers in offset binary, followed by their scale.
pub(crate) trait IntegerRow: Row {
    /// The bytes of an integer.
    const DIGITS: usize = Self::ENTRY_BYTES / 2;
}

impl IntegerRow for Int8 {}
impl IntegerRow for Int16 {}

/// Evaluates an expression in which `$row` is the [`Row`] of a format.
macro_rules! with_row_type {
    ($format:expr, $row:ident => $expression:expr) => {
        $crate::layout::patches::with_row_type!($format, $row => $expression; Float32 Int16 Int8)
    };
    ($format:expr, $row:ident => $expression:expr; $($name:ident)*) => {
        match $format {$(
            $crate::variant::PatchFormat::$name => {
                type $row = $crate::layout::patches::$name;
                $expression
            }
        )*}
    };
}
pub(crate) use with_row_type;

impl PatchFormat {
    /// The bytes of a patch.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        SEGMENT * self as usize
    }
}

const _: () = assert!(
    PatchFormat::Float32 as usize == size_of::<Float32>()
        && PatchFormat::Int16 as usize == size_of::<Int16>()
        && PatchFormat::Int8 as usize == size_of::<Int8>()
);

/// Patches, one after another.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PatchArray {
    /// The first.
    pub base: *mut u8,
    /// How their rows are stored.
    pub format: PatchFormat,
}

impl PatchArray {
    /// No patches, for an argument that a kernel does not use.
    pub const NONE: Self = Self { base: core::ptr::null_mut(), format: PatchFormat::Int8 };

    /// This array with its format as a constant, which spares a kernel the code for the others.
    #[inline(always)]
    pub(crate) fn known_as(self, format: PatchFormat) -> Self {
        Self { format, ..self }
    }

    /// A row, in an array that is known to be of this format.
    #[inline(always)]
    pub(crate) fn slot<R: Row>(&self, patch: u32, row: u32) -> Slot {
        let start = self.base.wrapping_add(patch as usize * (SEGMENT * size_of::<R>()));
        Patch { start, format: self.format }.slot::<R>(row)
    }

    #[inline(always)]
    pub(crate) fn patch(&self, patch: u32) -> Patch {
        let start = self.base.wrapping_add(patch as usize * self.format.bytes());
        Patch { start, format: self.format }
    }
}

/// The place of one patch. Where a row type is given, it must be that of the format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Patch {
    start: *mut u8,
    pub(crate) format: PatchFormat,
}

impl Patch {
    #[inline(always)]
    pub(crate) fn slot<R: Row>(self, row: u32) -> Slot {
        Tiles { base: self.start, ..Tiles::NONE }.slot(size_of::<R>(), 0, 0, row)
    }

    /// Has a warp start to bring the patch into the cache.
    #[inline(always)]
    pub(crate) fn prefetch(self) {
        let row_bytes = self.format.bytes() / SEGMENT;
        let own = self.start.wrapping_add(lane() as usize * row_bytes);
        prefetch(own);
        prefetch(own.wrapping_add(row_bytes / 2));
    }

    #[inline(always)]
    pub(crate) unsafe fn row(self, row: u32) -> Segment {
        with_row_type!(self.format, R => {
            // SAFETY: the caller passes a row of the patch, which has this type.
            unsafe { self.slot::<R>(row).load::<R>(Access::Coherent) }.values()
        })
    }

    #[inline(always)]
    pub(crate) unsafe fn set_row(self, row: u32, values: &Segment) {
        with_row_type!(self.format, R => {
            // SAFETY: the caller has this row to itself, and the row has this type.
            unsafe { self.slot::<R>(row).store(&R::rounded(values)) }
        })
    }
}

/// Two or four entries of a row as they are stored, held at the start of a row with its scale.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct RowPart<R, const N: usize>(R);

impl<R: Row, const N: usize> RowPart<R, N> {
    /// The entries from `column` on, which is a multiple of `N`.
    #[inline(always)]
    pub(crate) unsafe fn load(row: Slot, column: u32, access: Access) -> Self {
        let mut part = R::zeroed();
        Self::for_each_piece(
            row,
            column,
            #[inline(always)]
            // SAFETY: the caller passes entries of a row of this type.
            |at, bytes, address| unsafe { load_part(&mut part, at, bytes, address, access) },
        );
        Self(part)
    }

    /// Writes entries and the scale of a row whose largest real is this.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub(crate) unsafe fn store(row: Slot, column: u32, values: &Vector<f32, N>, largest: f32) {
        let mut padded = zeros();
        padded[..N].copy_from_slice(values);
        let part = R::rounded_under(largest, &padded);
        Self::for_each_piece(
            row,
            column,
            #[inline(always)]
            // SAFETY: the caller has these entries to itself; all who write the scale agree on it.
            |at, bytes, address| unsafe { store_part(&part, at, bytes, address) },
        );
    }

    /// Calls `visit` with the start and the length of each piece here, and its address in `row`.
    #[inline(always)]
    fn for_each_piece(row: Slot, column: u32, mut visit: impl FnMut(usize, usize, *mut u8)) {
        let bytes = (N * R::ENTRY_BYTES).min(16);
        for piece in 0..N * R::ENTRY_BYTES / bytes {
            let at = piece * bytes;
            visit(at, bytes, row.address_in_whole_pieces(column as usize * R::ENTRY_BYTES + at));
        }
        let scale = SEGMENT * R::ENTRY_BYTES;
        if scale < size_of::<R>() {
            visit(scale, size_of::<f32>(), row.address(scale));
        }
    }

    #[inline(always)]
    pub(crate) fn values(&self) -> Vector<f32, N> {
        let mut values = zeros();
        for column in 0..N {
            values[column] = self.0.unscaled(column);
        }
        values.scaled(self.0.factor())
    }
}

/// Segments at regular distances, for each source of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SegmentRun {
    /// The first segment of the first source.
    pub base: *mut u8,
    /// Bytes from one source to the next.
    pub source_stride: usize,
    /// Bytes from one segment to the next.
    pub segment_stride: usize,
}

/// A vector for each source, in two runs: its even and its odd sites, or its own and those of
/// other ranks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Segments {
    /// The runs.
    pub runs: [SegmentRun; 2],
    /// The segments in the first.
    pub first_length: u32,
}

impl Segments {
    /// No vectors, for an argument that a kernel does not use.
    pub const NONE: Self = Self::of(Tiles::NONE, 0);

    /// A field with `per_parity` segments in each of its parities.
    pub const fn of(field: Tiles, per_parity: u32) -> Self {
        let Tiles { base, parity_stride, member_stride } = field;
        let even = SegmentRun { base, source_stride: member_stride, segment_stride: SEGMENT_BYTES };
        let odd = SegmentRun { base: base.wrapping_add(parity_stride), ..even };
        Self { runs: [even, odd], first_length: per_parity }
    }

    #[inline(always)]
    pub(crate) fn is_none(&self) -> bool {
        self.runs[0].base.is_null()
    }

    /// One segment of each source. A kernel that reads it often should find it once.
    #[inline(always)]
    pub(crate) fn at(&self, segment: u32) -> SegmentBatch {
        let [first, second] = self.runs;
        let (run, segment) = match segment.checked_sub(self.first_length) {
            None => (first, segment),
            Some(later) => (second, later),
        };
        let start = segment as usize * run.segment_stride;
        SegmentBatch { base: run.base.wrapping_add(start), source_stride: run.source_stride }
    }

    /// [`SegmentBatch::load`] of a segment.
    #[inline(always)]
    pub(crate) unsafe fn load<const N: usize>(
        &self,
        source: u32,
        segment: u32,
        entry: u32,
    ) -> Vector<f32, N> {
        // SAFETY: the caller passes `N` entries of the vector.
        unsafe { self.at(segment).load(source, entry) }
    }

    /// [`SegmentBatch::store`] to a segment.
    #[inline(always)]
    pub(crate) unsafe fn store<const N: usize>(
        &self,
        source: u32,
        segment: u32,
        entry: u32,
        values: &Vector<f32, N>,
    ) {
        // SAFETY: the caller has these `N` entries to itself.
        unsafe { self.at(segment).store(source, entry, values) }
    }
}

/// The same segment of each source.
#[derive(Clone, Copy)]
pub(crate) struct SegmentBatch {
    base: *mut u8,
    source_stride: usize,
}

impl SegmentBatch {
    #[inline(always)]
    fn address(self, source: u32, entry: u32) -> *mut u8 {
        let start = self.base.wrapping_add(source as usize * self.source_stride);
        start.wrapping_add(entry as usize * size_of::<Complex<f32>>())
    }

    /// `N` numbers from `entry` on, where `N` is 1, or even like `entry`.
    #[inline(always)]
    pub(crate) unsafe fn load<const N: usize>(self, source: u32, entry: u32) -> Vector<f32, N> {
        let address = self.address(source, entry);
        let mut values = zeros();
        let bytes = size_of_val(&values).min(16);
        for piece in 0..size_of_val(&values) / bytes {
            let at = piece * bytes;
            // SAFETY: the caller passes `N` entries of the vector, and `at` is within them.
            unsafe { load_part(&mut values, at, bytes, address.add(at), Access::Coherent) };
        }
        values
    }

    /// The reverse of [`Self::load`].
    #[inline(always)]
    pub(crate) unsafe fn store<const N: usize>(
        self,
        source: u32,
        entry: u32,
        values: &Vector<f32, N>,
    ) {
        let address = self.address(source, entry);
        let bytes = size_of_val(values).min(16);
        for piece in 0..size_of_val(values) / bytes {
            let at = piece * bytes;
            // SAFETY: the caller has these `N` entries to itself, and `at` is within them.
            unsafe { store_part(values, at, bytes, address.add(at)) };
        }
    }
}
