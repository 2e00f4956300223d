//! Gaussian elimination within a patch: for Cholesky factors, and for the pivots of a larger inverse.

use twisted_clover_site::{
    Arithmetic, Complex, Number, Real,
    complex::{VectorOps, mul, mul_add, neg, norm_sqr, real, recip},
};

use super::panel::{Panel, unit_row};
use crate::{
    launch::team::{TeamBody, rolled},
    layout::patches::{PatchArray, SEGMENT},
};

const ROWS: u32 = SEGMENT as u32;

/// A patch, and the one that takes the same row operations.
struct Augmented {
    left: Panel,
    right: Panel,
}

/// Subtracts multiples of one row from others.
#[derive(Clone, Copy)]
struct Step {
    /// The row that ends up with the pivot, and the pivot's column.
    k: u32,
    /// The row that has the pivot now.
    pivot_row: u32,
    /// What the pivot's row is multiplied by.
    scale: Complex<f32>,
    /// What the entries of the pivot's column are multiplied by, to give each row's multiple of that.
    multiplier: f32,
    /// The rows before this stay.
    first_row: u32,
}

impl Augmented {
    /// A spare column of the left panel, for the pivot's column as it was before a step.
    const SAVED: u32 = ROWS;
    /// The other spare column, for the least that each pivot of a Cholesky factor may be.
    const FLOOR: u32 = ROWS + 1;

    #[inline(always)]
    fn new() -> Self {
        Self { left: Panel::new(), right: Panel::new() }
    }

    #[inline(always)]
    unsafe fn save_column(&mut self, k: u32, row: u32) {
        // SAFETY: both are within the panel.
        unsafe { self.left.set(row, Self::SAVED, self.left.get(row, k)) }
    }

    #[inline(always)]
    unsafe fn saved(&self, row: u32) -> Complex<f32> {
        // SAFETY: the row is within the panel.
        unsafe { self.left.get(row, Self::SAVED) }
    }

    /// Takes the step in one column of each patch.
    #[inline(always)]
    unsafe fn eliminate(&mut self, step: Step, column: u32) {
        let Step { k, pivot_row, scale, multiplier, first_row } = step;
        // SAFETY: all rows and columns are within the panels.
        unsafe {
            let left = mul(scale, self.left.get(pivot_row, column));
            let right = mul(scale, self.right.get(pivot_row, column));
            self.left.set(pivot_row, column, self.left.get(k, column));
            self.right.set(pivot_row, column, self.right.get(k, column));
            // Four rows at a time, with their loads first, as nothing else hides the wait for them.
            for four in first_row / 4..rolled(ROWS / 4) {
                let mut entries = [[real(0.0); 2]; 4];
                for i in 0..4 {
                    let row = 4 * four + i as u32;
                    let entry = self.saved(if row == pivot_row { k } else { row });
                    let multiple = neg(entry * if row < first_row { 0.0 } else { multiplier });
                    entries[i][0] = mul_add(multiple, left, self.left.get(row, column));
                    entries[i][1] = mul_add(multiple, right, self.right.get(row, column));
                }
                for i in 0..4 {
                    self.left.set(4 * four + i as u32, column, entries[i][0]);
                    self.right.set(4 * four + i as u32, column, entries[i][1]);
                }
            }
            self.left.set(k, column, left);
            self.right.set(k, column, right);
        }
    }
}

/// For each Gram matrix G, the inverse of the lower triangular L with `L L† = G`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CholeskyArgs {
    /// G.
    pub grams: PatchArray,
    /// `L⁻¹`.
    pub inverses: PatchArray,
    /// The fraction by which G's diagonal is raised first, which keeps dependent vectors apart.
    pub regularisation: f32,
}

/// A warp for each patch.
pub(crate) struct InverseCholesky;

impl TeamBody for InverseCholesky {
    type Args = CholeskyArgs;

    const WARPS: u32 = 1;

    #[inline(always)]
    unsafe fn run(args: &CholeskyArgs, team: u32) {
        let mut system = Augmented::new();
        // SAFETY: there is a team for each patch; lanes and steps are rows of the panels.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |lane| {
                    system.left.set_row(lane, &args.grams.patch(team).row(lane));
                    system.right.set_row(lane, &unit_row(lane));
                    let diagonal = system.left.get(lane, lane).re;
                    system.left.set(
                        lane,
                        lane,
                        real(Arithmetic::mul_add(args.regularisation, diagonal, diagonal)),
                    );
                    // But for rounding, no pivot is below what was added.
                    let least = (args.regularisation / 2.0).larger(f32::EPSILON);
                    let floor = (least * diagonal).larger(f32::MIN_POSITIVE);
                    system.left.set(lane, Augmented::FLOOR, real(floor));
                },
            );
            for k in 0..rolled(ROWS) {
                Self::warp_phase(
                    #[inline(always)]
                    |lane| system.save_column(k, lane),
                );
                Self::warp_phase(
                    #[inline(always)]
                    |lane| {
                        let pivot = system.saved(k).re;
                        let floor = system.left.get(k, Augmented::FLOOR).re;
                        let scale = real(Real::sqrt(pivot.larger(floor)).reciprocal());
                        // Such a row is all rounding, which elimination would square at each step.
                        let multiplier = if pivot < floor { 0.0 } else { scale.re };
                        system.eliminate(
                            Step { k, pivot_row: k, scale, multiplier, first_row: k },
                            lane,
                        );
                    },
                );
            }
            Self::warp_phase(
                #[inline(always)]
                |lane| args.inverses.patch(team).set_row(lane, &system.right.row(lane)),
            );
        }
    }
}

/// The first half of step k of Gauss-Jordan inversion in place, with patches for entries. With P the
/// inverse of the pivot `A[k][k]`, found with row exchanges:
///
/// ```text
/// row[j] = P A[k][j]      column[i] = A[i][k]      but      row[k] = P + 1      column[k] = A[k][k] - 1
/// ```
///
/// The second half, `A[i][j] -= column[i] row[j]`, is then the same for every patch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PivotArgs {
    /// Square matrices, one after another, each row by row.
    pub matrices: PatchArray,
    /// The patches along a side of one.
    pub size: twisted_clover_primitives::magic::Divisor,
    /// The step.
    pub k: u32,
    /// A row for each matrix.
    pub rows: PatchArray,
    /// A column for each matrix.
    pub columns: PatchArray,
}

/// A warp for each patch of each row. All those of a matrix eliminate the same pivot, which takes
/// no longer than waiting for one that does.
pub(crate) struct Pivots;

impl TeamBody for Pivots {
    type Args = PivotArgs;

    const WARPS: u32 = 1;

    #[inline(always)]
    unsafe fn run(args: &PivotArgs, team: u32) {
        let mut system = Augmented::new();
        let size = args.size.get();
        let (matrix, j) = args.size.div_rem(team);
        let entry = |i: u32, j: u32| (matrix * size + i) * size + j;
        let is_pivot = j == args.k;
        let on_pivot = if is_pivot { 1.0 } else { 0.0 };
        // SAFETY: `j` and `k` are below `size`, and each team writes its own row and column patch.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |lane| {
                    system
                        .left
                        .set_row(lane, &args.matrices.patch(entry(args.k, args.k)).row(lane));
                    if is_pivot {
                        system.right.set_row(lane, &unit_row(lane));
                    } else {
                        system
                            .right
                            .set_row(lane, &args.matrices.patch(entry(args.k, j)).row(lane));
                    }
                    let column = args.matrices.patch(entry(j, args.k)).row(lane);
                    args.columns
                        .patch(team)
                        .set_row(lane, &column.plus_scaled(-on_pivot, &unit_row(lane)));
                },
            );
            for k in 0..rolled(ROWS) {
                Self::warp_phase(
                    #[inline(always)]
                    |lane| system.save_column(k, lane),
                );
                Self::warp_phase(
                    #[inline(always)]
                    |lane| {
                        let mut pivot_row = k;
                        let mut largest = 0.0;
                        for row in 0..ROWS {
                            let size = norm_sqr(system.saved(row));
                            if row >= k && size > largest {
                                pivot_row = row;
                                largest = size;
                            }
                        }
                        let scale = recip(system.saved(pivot_row));
                        system.eliminate(
                            Step { k, pivot_row, scale, multiplier: 1.0, first_row: 0 },
                            lane,
                        );
                    },
                );
            }
            Self::warp_phase(
                #[inline(always)]
                |lane| {
                    let row = system.right.row(lane).plus_scaled(on_pivot, &unit_row(lane));
                    args.rows.patch(team).set_row(lane, &row);
                },
            );
        }
    }
}
