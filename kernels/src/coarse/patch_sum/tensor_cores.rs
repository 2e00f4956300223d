//! The sum on a GPU. The whole warp must make each call.
//!
//! A patch is taken as two halves of 16 columns. Of each, lane `4 g + q` holds a [`Share`]: the four
//! columns from `4 q` on, of the rows `2 g`, `2 g + 1`, `2 g + 16` and `2 g + 17`. That serves as the
//! tensor cores' A, as their B for the transpose, and as their C, and is read straight from memory.

use core::arch::asm;

use bytemuck::{Pod, Zeroable, must_cast};
use half::f16;
use twisted_clover_primitives::warp::{FULL_MASK, WARP_SIZE, shuffle_xor};
use twisted_clover_site::{
    Arithmetic, Complex, Real,
    complex::{Vector, VectorOps, mul, scale_add, zeros},
    format::Code,
    spinor::HalfSpinor,
};

use super::factors::{Factor, STRIP_SITES};
use crate::{
    coarse::{binade::Binade, blocks::CHIRAL, panel::conjugated},
    gpu::{memory::Access, mma, shared_array::SharedArray, warp::lane},
    launch::team::rolled,
    layout::patches::{Patch, Row, RowPart, SEGMENT, with_row_type},
};

/// A lane's entries of half a patch, by rows.
type Share = [Vector<f32, 4>; 4];

#[inline(always)]
fn conjugated_share(share: Share) -> Share {
    must_cast(conjugated::<16>(&must_cast(share)))
}

#[derive(Clone, Copy)]
struct Lane(u32);

impl Lane {
    /// This thread's, in a way that the compiler cannot lift out of a loop. It would otherwise keep the
    /// addresses of every format in registers.
    #[inline(always)]
    fn afresh() -> Self {
        let thread: u32;
        // SAFETY: this only reads a special register.
        unsafe { asm!("mov.u32 {}, %tid.x;", out(reg32) thread, options(nomem, nostack)) };
        Self(thread % WARP_SIZE)
    }

    #[inline(always)]
    fn row(self, i: usize) -> u32 {
        self.0 / 4 * 2 + (i / 2 * 16 + i % 2) as u32
    }

    #[inline(always)]
    fn first_column(self, half: u32) -> u32 {
        16 * half + self.0 % 4 * 4
    }
}

impl Factor {
    /// The share of this matrix, or of its transpose.
    #[inline(always)]
    unsafe fn share(self, half: u32, transposed: bool) -> Share {
        with_row_type!(self.patch.format, R => {
            // SAFETY: the caller passes a patch that exists.
            unsafe {
                match (self.is_adjoint, transposed) {
                    (false, false) => self.stored::<R>(half),
                    (false, true) => self.mirrored::<R>(half),
                    (true, false) => conjugated_share(self.mirrored::<R>(half)),
                    (true, true) => conjugated_share(self.stored::<R>(half)),
                }
            }
        })
    }

    #[inline(always)]
    unsafe fn stored<R: Row>(self, half: u32) -> Share {
        let (lane, mut share) = (Lane::afresh(), [zeros(); 4]);
        for i in 0..4 {
            // SAFETY: the entries lie within the caller's patch.
            share[i] = unsafe {
                RowPart::<R, 4>::load(
                    self.patch.slot::<R>(lane.row(i)),
                    lane.first_column(half),
                    Access::Coherent,
                )
            }
            .values();
        }
        share
    }

    #[inline(always)]
    unsafe fn mirrored<R: Row>(self, half: u32) -> Share {
        let (lane, mut share) = (Lane::afresh(), [zeros(); 4]);
        for j in 0..4 {
            for pair in 0..2 {
                let (row, column) = (lane.first_column(half) + j as u32, lane.row(2 * pair));
                // SAFETY: the entries lie within the caller's patch.
                [share[2 * pair][j], share[2 * pair + 1][j]] = unsafe {
                    RowPart::<R, 2>::load(self.patch.slot::<R>(row), column, Access::Coherent)
                }
                .values();
            }
        }
        share
    }
}

/// Two complex numbers in binary16: a word of real parts, and one of imaginary parts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pair {
    re: u32,
    im: u32,
}

impl Pair {
    const SIGNS: u32 = 0x8000_8000;

    #[inline(always)]
    fn rounded([a, b]: Vector<f32, 2>) -> Self {
        let word = |a, b| <f16 as Code>::encode(Complex::new(a, b), 1.0);
        Self { re: word(a.re, b.re), im: word(a.im, b.im) }
    }

    #[inline(always)]
    fn values(self) -> Vector<f32, 2> {
        let (re, im) = (<f16 as Code>::decode(self.re), <f16 as Code>::decode(self.im));
        [Complex::new(re.re, im.re), Complex::new(re.im, im.im)]
    }

    #[inline(always)]
    fn conjugated(self) -> Self {
        Self { im: self.im ^ Self::SIGNS, ..self }
    }
}

/// The real and the imaginary parts of a lane's entries of a product of 16 rows and 8 columns.
#[derive(Clone, Copy, Zeroable)]
struct Tile {
    re: [f32; 4],
    im: [f32; 4],
}

impl Tile {
    #[inline(always)]
    unsafe fn add_product(&mut self, rows: [Pair; 2], column: Pair) {
        let (re, im) = ([rows[0].re, rows[1].re], [rows[0].im, rows[1].im]);
        // SAFETY: the whole warp gets here.
        unsafe {
            self.re = mma::of_halves(re, column.re, self.re);
            self.im = mma::of_halves(re, column.im, self.im);
            self.re = mma::of_halves(im, column.conjugated().im, self.re);
            self.im = mma::of_halves(im, column.re, self.im);
        }
    }
}

/// A share as `step (high + low)`, by pairs of columns and then by rows.
#[derive(Clone, Copy)]
struct Split {
    high: [[Pair; 4]; 2],
    low: [[Pair; 4]; 2],
    step: f32,
}

impl Split {
    /// The largest entries are scaled to near the top of binary16, which leaves room for small ones.
    const TOP: f32 = 16384.0;

    #[inline(always)]
    unsafe fn of(share: &Share) -> Self {
        let mut binade = Binade::LEAST;
        for i in 0..4 {
            binade = binade.with(&share[i]);
        }
        // SAFETY: the whole warp gets here.
        let binade = unsafe { binade.across::<WARP_SIZE>() };
        let [mut high, mut low] = [[[Pair::zeroed(); 4]; 2]; 2];
        for pair in 0..2 {
            for i in 0..4 {
                let values =
                    [share[i][2 * pair], share[i][2 * pair + 1]].scaled(binade.gain(Self::TOP));
                high[pair][i] = Pair::rounded(values);
                low[pair][i] = Pair::rounded(values.plus_scaled(-1.0, &high[pair][i].values()));
            }
        }
        Self { high, low, step: binade.step(Self::TOP) }
    }

    #[inline(always)]
    fn conjugated(mut self) -> Self {
        for pair in 0..2 {
            for i in 0..4 {
                self.high[pair][i] = self.high[pair][i].conjugated();
                self.low[pair][i] = self.low[pair][i].conjugated();
            }
        }
        self
    }
}

/// A factor that is read once for many products.
pub(crate) struct LeftFactor([Split; 2]);

impl LeftFactor {
    #[inline(always)]
    pub(crate) unsafe fn of(factor: Factor) -> Self {
        // SAFETY: the caller passes a patch that exists, and the whole warp gets here.
        unsafe { Self([Split::of(&factor.share(0, false)), Split::of(&factor.share(1, false))]) }
    }
}

/// The sites of a strip lie this far apart, and so in other banks.
const PITCH: u32 = SEGMENT as u32 + 4;
const STRIP_PAIRS: u32 = CHIRAL / 2;

/// `COUNT` strips that a team shares, by pair of numbers, site and vector.
pub(crate) struct Strips<const COUNT: usize>(
    SharedArray<Pair, { (STRIP_PAIRS * STRIP_SITES * PITCH) as usize }, COUNT>,
);

impl<const COUNT: usize> Strips<COUNT> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(SharedArray::new())
    }

    #[inline(always)]
    fn place(strip: u32, pair: usize, site: u32, vector: u32) -> u32 {
        ((strip * STRIP_PAIRS + pair as u32) * STRIP_SITES + site) * PITCH + vector
    }

    #[inline(always)]
    pub(crate) unsafe fn set(
        &mut self,
        strip: u32,
        site: u32,
        vector: u32,
        values: &HalfSpinor<f32>,
    ) {
        for pair in 0..STRIP_PAIRS as usize {
            let rounded = Pair::rounded([values[2 * pair], values[2 * pair + 1]]);
            // SAFETY: the caller passes a strip, a site and a vector that exist.
            unsafe { self.0.set(Self::place(strip, pair, site, vector), rounded) };
        }
    }

    /// One pair of the lane's four vectors, at its site.
    #[inline(always)]
    unsafe fn pairs(&self, strip: u32, pair: usize) -> [Pair; 4] {
        let lane = Lane(lane());
        // SAFETY: the caller passes a strip that exists, and these rows are even.
        let two = |i| unsafe { self.0.pair(Self::place(strip, pair, lane.0 % 4, lane.row(i))) };
        must_cast([two(0), two(2)])
    }
}

/// The tiles of a patch: by the two pairs of a lane's rows, and by the four rows of the right
/// factor's transpose.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct PatchSum([[Tile; 4]; 2]);

impl PatchSum {
    /// Replaces each entry by what `change` makes of it, its half, and its row and column in a share.
    #[inline(always)]
    fn update(
        &mut self,
        mut change: impl FnMut(Complex<f32>, usize, usize, usize) -> Complex<f32>,
    ) {
        for half in 0..2 {
            for i in 0..4 {
                for j in 0..4 {
                    let (tile, k) = (&mut self.0[i / 2][2 * half + j % 2], i % 2 * 2 + j / 2);
                    let new = change(Complex::new(tile.re[k], tile.im[k]), half, i, j);
                    (tile.re[k], tile.im[k]) = (new.re, new.im);
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn add_identity(&mut self, weight: f32) {
        let lane = Lane::afresh();
        self.update(
            #[inline(always)]
            |sum, half, i, j| {
                // The first two conditions follow from the last, and are known at compile time.
                let is_diagonal = half == i / 2
                    && j % 2 == i % 2
                    && lane.row(i) == lane.first_column(half as u32) + j as u32;
                if is_diagonal { sum + weight } else { sum }
            },
        );
    }

    #[inline(always)]
    pub(crate) unsafe fn add(&mut self, weight: f32, factor: Factor) {
        for taken in 0..2 {
            // SAFETY: the caller's promise.
            let share = unsafe { factor.share(taken as u32, false) };
            self.update(
                #[inline(always)]
                |sum, half, i, j| {
                    if half == taken { scale_add(weight, share[i][j], sum) } else { sum }
                },
            );
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn add_product(&mut self, weight: f32, left: Factor, right: Factor) {
        let is_gram = left.patch == right.patch && left.is_adjoint != right.is_adjoint;
        for half in 0..rolled(2) {
            // SAFETY: the caller passes patches that exist, and the whole warp gets here.
            unsafe {
                let rows = Split::of(&left.share(half, false));
                let columns =
                    if is_gram { rows.conjugated() } else { Split::of(&right.share(half, true)) };
                self.add_split(weight, &rows, &columns);
            }
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn add_product_with(
        &mut self,
        weight: f32,
        left: &LeftFactor,
        right: Factor,
    ) {
        // SAFETY: the caller passes a patch that exists, and the whole warp gets here.
        unsafe {
            let shares = [right.share(0, true), right.share(1, true)];
            for half in 0..2 {
                self.add_split(weight, &left.0[half], &Split::of(&shares[half]));
            }
        }
    }

    /// The tensor cores round towards zero. So each tile starts afresh, with its small terms first.
    #[inline(always)]
    unsafe fn add_split(&mut self, weight: f32, rows: &Split, columns: &Split) {
        let weight = weight * rows.step * columns.step;
        let terms =
            [(&rows.low, &columns.high), (&rows.high, &columns.low), (&rows.high, &columns.high)];
        for j in 0..4 {
            for i in 0..2 {
                let mut tile = Tile::zeroed();
                for term in 0..terms.len() {
                    let (left, right) = terms[term];
                    for pair in 0..2 {
                        // SAFETY: the whole warp gets here.
                        unsafe {
                            tile.add_product(
                                [left[pair][2 * i], left[pair][2 * i + 1]],
                                right[pair][j],
                            )
                        };
                    }
                }
                let sum = &mut self.0[i][j];
                for k in 0..4 {
                    sum.re[k] = Arithmetic::mul_add(weight, tile.re[k], sum.re[k]);
                    sum.im[k] = Arithmetic::mul_add(weight, tile.im[k], sum.im[k]);
                }
            }
        }
    }

    /// Adds the transpose of one strip times another.
    #[inline(always)]
    pub(crate) unsafe fn add_strips<const COUNT: usize>(
        &mut self,
        strips: &Strips<COUNT>,
        left: u32,
        right: u32,
    ) {
        for pair in 0..STRIP_PAIRS as usize {
            // SAFETY: the caller passes strips that exist, and the whole warp gets here.
            unsafe {
                let (rows, columns) = (strips.pairs(left, pair), strips.pairs(right, pair));
                for i in 0..2 {
                    for j in 0..4 {
                        self.0[i][j].add_product([rows[2 * i], rows[2 * i + 1]], columns[j]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn multiply(&mut self, z: Complex<f32>) {
        self.update(
            #[inline(always)]
            |sum, _, _, _| mul(z, sum),
        );
    }

    #[inline(always)]
    pub(crate) unsafe fn store(mut self, patch: Patch) {
        let lane = Lane::afresh();
        let mut shares: [Share; 2] = [[zeros(); 4]; 2];
        self.update(
            #[inline(always)]
            |sum, half, i, j| {
                shares[half][i][j] = sum;
                sum
            },
        );
        with_row_type!(patch.format, R => for i in 0..4 {
            let mut largest = shares[0][i].largest().larger(shares[1][i].largest());
            // SAFETY: the whole warp gets here, and has the patch to itself. Four lanes hold a row.
            unsafe {
                for level in 0..2 {
                    largest = largest.larger(shuffle_xor(FULL_MASK, largest, 1 << level));
                }
                for half in 0..2 {
                    let column = lane.first_column(half as u32);
                    let row = patch.slot::<R>(lane.row(i));
                    RowPart::<R, 4>::store(row, column, &shares[half][i], largest);
                }
            }
        });
    }
}
