//! Patches and vectors to and from the host, and how far their formats let them differ.

use std::{env, fmt::Debug, sync::LazyLock};

use num_complex::Complex;
use twisted_clover_kernels::{
    layout::patches::SEGMENT,
    variant::{PatchFormat, Storage},
};
use twisted_clover_oracle::{self as oracle, Matrix};

use crate::{
    base::{error::Result, precision::narrowed, sites::Sites},
    device::handle::Device,
    field::{
        tiled::Field,
        view::{Content, Space, View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::patches::Patches,
};

pub(super) type Patch = Matrix<SEGMENT>;
pub(super) type Values = Vec<Complex<f64>>;

/// The relative error of a sum of 32 products in `f32`, with room for a few such sums in a row.
pub(super) const FLOAT32: f64 = 8.0 * f32::EPSILON as f64;
/// The most by which binary16 rounds a number.
pub(super) const FLOAT16: f64 = 1.0 / 2048.0;
pub(super) const INT16: f64 = fixed_point_error(32767.0);
pub(super) const INT8: f64 = fixed_point_error(127.0);

/// A segment that a matrix multiplies keeps up to two bits fewer than [`INT16`], under a scale that is a
/// power of two. Its largest number is far from all its norm, which makes up for those.
pub(super) const INPUT: f64 = INT16;

/// Each of a row's 64 reals is off by `1 / √12` of a step, and at worst one of them is all its norm.
const fn fixed_point_error(full_scale: f64) -> f64 {
    2.31 / full_scale
}

pub(super) fn lattice(extents: [usize; 4]) -> Lattice {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| {
        env::var("TWISTED_CLOVER_DEVICE").as_deref().unwrap_or("cpu").parse().unwrap()
    });
    Lattice::new(&DEVICE, extents.into()).unwrap()
}

/// Numbers that `f32` holds exactly.
pub(super) fn noise(seed: u64, count: usize) -> Values {
    let reals = oracle::noise(seed, 2 * count);
    reals.chunks(2).map(|pair| widened(narrowed(Complex::new(pair[0], pair[1])))).collect()
}

#[track_caller]
pub(super) fn assert_close(
    actual: &[Complex<f64>],
    expected: &[Complex<f64>],
    tolerance: f64,
    what: impl Debug,
) {
    assert!(oracle::norm(expected) > 0.0, "{what:?} compares zeros");
    let error = oracle::relative_error(actual, expected);
    assert!(error <= tolerance, "{what:?} is off by {error:e}, over {tolerance:e}");
}

fn widened(value: Complex<f32>) -> Complex<f64> {
    Complex::new(value.re.into(), value.im.into())
}

/// `to` must have room for the values in `f32`.
unsafe fn write(lattice: &Lattice, values: &[Complex<f64>], to: *mut u8) {
    let values: Vec<_> = values.iter().copied().map(narrowed).collect();
    // SAFETY: the caller's promise.
    unsafe { lattice.device().backend().upload(bytemuck::cast_slice(&values), to) }.unwrap();
}

/// `from` must hold `count` numbers in `f32`.
unsafe fn read(lattice: &Lattice, from: *const u8, count: usize) -> Values {
    let mut values = vec![Complex::<f32>::ZERO; count];
    let bytes = bytemuck::cast_slice_mut(&mut values);
    // SAFETY: the caller's promise.
    unsafe { lattice.device().backend().download(from, bytes) }.unwrap();
    values.into_iter().map(widened).collect()
}

/// Where a patch in `f32` keeps an entry: its rows take turns, two entries at a time.
fn place(row: usize, column: usize) -> usize {
    (column / 2 * SEGMENT + row) * 2 + column % 2
}

pub(super) fn upload_patches(lattice: &Lattice, format: PatchFormat, patches: &[Patch]) -> Patches {
    let mut values = vec![Complex::ZERO; patches.len() * SEGMENT * SEGMENT];
    for (stored, patch) in values.chunks_mut(SEGMENT * SEGMENT).zip(patches) {
        for (k, &entry) in patch.entries().iter().enumerate() {
            stored[place(k / SEGMENT, k % SEGMENT)] = entry;
        }
    }
    let count = patches.len() as u32;
    let mut exact = Patches::zeros(lattice, PatchFormat::Float32, count).unwrap();
    // SAFETY: it has that many patches.
    unsafe { write(lattice, &values, exact.array_mut(count).unwrap().base) };
    converted(lattice, &exact, format)
}

pub(super) fn download_patches(lattice: &Lattice, patches: &Patches) -> Vec<Patch> {
    let exact = converted(lattice, patches, PatchFormat::Float32);
    let count = exact.count();
    let entries = count as usize * SEGMENT * SEGMENT;
    // SAFETY: it has that many patches.
    let values = unsafe { read(lattice, exact.array(count).unwrap().base, entries) };
    let patch = |stored: &[_]| Patch::from_fn(|row, column| stored[place(row, column)]);
    values.chunks(SEGMENT * SEGMENT).map(patch).collect()
}

fn converted(lattice: &Lattice, patches: &Patches, format: PatchFormat) -> Patches {
    let mut copy = Patches::zeros(lattice, format, patches.count()).unwrap();
    copy.copy_from(patches).unwrap();
    copy
}

/// The start of each parity of each source, and how many numbers each has.
fn runs(vectors: View<'_>) -> (Vec<*mut u8>, usize) {
    let space = vectors.space();
    let Content::Segments(segments) = space.content else { panic!("these are spinors") };
    let mut starts = Vec::new();
    for source in 0..space.shape.sources {
        for &parity in space.shape.sites.parities() {
            starts.push(vectors.source(source).unwrap().on(parity).unwrap().tiles().base);
        }
    }
    (starts, segments as usize * SEGMENT)
}

/// Vectors of a coarse level. `values` has each parity of each source in turn.
pub(super) fn upload(
    lattice: &Lattice,
    sites: Sites,
    sources: usize,
    values: &[Complex<f64>],
) -> Field {
    let segments = values.len() / SEGMENT / sources / sites.parities().len();
    let space = Space::new(lattice, Storage::F32, sites.batch(sources));
    let field = Field::zeros(space.of_segments(segments as u32)).unwrap();
    let (starts, length) = runs(field.view());
    for (start, values) in starts.into_iter().zip(values.chunks(length)) {
        // SAFETY: a run has that length, and nothing else reaches the field.
        unsafe { write(lattice, values, start) };
    }
    field
}

/// The values of vectors on the device.
pub(super) fn download(vectors: View<'_>) -> Values {
    let (starts, length) = runs(vectors);
    // SAFETY: a run has that length.
    let read = |start: *mut u8| unsafe { read(vectors.space().lattice, start, length) };
    starts.into_iter().flat_map(read).collect()
}

/// What `call` writes to a vector of `length` numbers on `sites`. That holds noise before.
pub(super) fn written(
    lattice: &Lattice,
    sites: Sites,
    length: usize,
    call: impl FnOnce(&mut ViewMut<'_>) -> Result<()>,
) -> Values {
    let mut output = upload(lattice, sites, 1, &noise(99, length));
    call(&mut output.view_mut()).unwrap();
    download(output.view())
}
