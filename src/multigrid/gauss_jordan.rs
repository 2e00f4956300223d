//! Inverting square matrices of patches, by Gauss-Jordan with row exchanges within a patch.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{elimination::PivotArgs, products::Operand, table},
    variant::PatchFormat,
};

use crate::{
    base::{error::Result, geometry::divisor},
    device::launch::Call,
    lattice::handle::Lattice,
    multigrid::{
        patches::{Patches, Plan, product},
        sparse::SparseMatrix,
    },
};

/// The elimination, for some matrices of one size.
pub(super) struct GaussJordan {
    lattice: Lattice,
    /// The patches along a side.
    size: u32,
    matrices: u32,
    /// `A[i][j]` from `column[i] row[j]`, in each matrix.
    update: Plan,
}

/// The inverses of some matrices of one size.
pub(super) struct DenseInverses {
    elimination: GaussJordan,
    /// The result, with the matrices along its diagonal.
    pub(super) matrix: SparseMatrix,
}

impl DenseInverses {
    pub(super) fn new(lattice: &Lattice, size: u32, matrices: u32) -> Result<Self> {
        let elimination = GaussJordan::new(lattice, size, matrices)?;
        Ok(Self { elimination, matrix: SparseMatrix::block_diagonal(lattice, size, matrices)? })
    }

    /// As [`GaussJordan::zeros`].
    pub(super) fn zeros(&self) -> Result<Patches> {
        self.elimination.zeros()
    }

    /// Inverts `matrices` in place, and keeps the result in 16 bits.
    pub(super) fn invert(&mut self, matrices: &mut Patches) -> Result<()> {
        self.elimination.invert(matrices)?;
        self.matrix.patches.copy_from(matrices)
    }
}

impl GaussJordan {
    pub(super) fn new(lattice: &Lattice, size: u32, matrices: u32) -> Result<Self> {
        let updates = (0..matrices * size).flat_map(|row| {
            let first = row / size * size;
            (first..first + size).map(move |j| [product(Operand::patch(row), Operand::patch(j))])
        });
        Ok(Self {
            lattice: lattice.clone(),
            size,
            matrices,
            update: Plan::in_order(lattice, updates)?,
        })
    }

    /// Zeros in `f32` for the matrices to be inverted, each row by row.
    pub(super) fn zeros(&self) -> Result<Patches> {
        Patches::zeros(&self.lattice, PatchFormat::Float32, self.matrices * self.size * self.size)
    }

    /// Inverts `matrices` in place.
    pub(super) fn invert(&self, matrices: &mut Patches) -> Result<()> {
        let teams = self.matrices * self.size;
        let mut rows = Patches::zeros(&self.lattice, PatchFormat::Float32, teams)?;
        let mut columns = Patches::zeros(&self.lattice, PatchFormat::Float32, teams)?;
        for k in 0..self.size {
            let args = PivotArgs {
                matrices: matrices.array(teams * self.size)?,
                size: divisor(self.size),
                k,
                rows: rows.array_mut(teams)?,
                columns: columns.array_mut(teams)?,
            };
            // SAFETY: each team has its row of the matrices, and a patch of the other two.
            unsafe {
                Call::in_teams(table::coarse_pivots(), teams, args)?.run(self.lattice.device())
            }?;
            matrices.add(-Complex::ONE, &self.update, &columns, &rows)?;
        }
        Ok(())
    }
}
