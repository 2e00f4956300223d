//! Spin bilinears of pairs of sources, and the mesons that they make.

use std::array;

use num_complex::Complex;
use twisted_clover_kernels::contraction::{
    bilinear::{BilinearArgs, Term},
    table,
};
use twisted_clover_site::{
    basis::{Basis, from_internal},
    spinor::SpinMatrix,
};

use crate::{
    base::{
        error::{Result, require},
        gamma::Gamma,
        sites::Sites,
    },
    device::launch::Call,
    field::spinor::SpinorField,
    lattice::arguments::Arguments,
    measure::{
        momenta::{MomentumSums, SliceMomenta},
        shift::on_all_sites,
    },
};

/// A 4 x 4 matrix in spin for each momentum and time slice: `[momentum][t][row][column]`.
pub type Bilinear = Vec<Vec<[[Complex<f64>; 4]; 4]>>;

/// # Contractions
///
/// Both fields must cover all sites. The time slices are those of the whole lattice, from 0.
///
/// # Errors
/// A mismatch of device, lattice or shape.
impl SpinorField<f64> {
    /// For each pair `[i, j]` of a source of `self` and one of `other`, the sums with momenta of
    /// `B[r][s] = Σ_colour conj(self_i[r]) other_j[s]`, in the lattice's basis. For any matrix Γ,
    /// `Σ Γ[r][s] B[r][s]` is then the sum of `self_i† Γ other_j`.
    pub fn bilinears(
        &self,
        other: &Self,
        pairs: &[[usize; 2]],
        momenta: &SliceMomenta,
    ) -> Result<Vec<Bilinear>> {
        let lattice = self.lattice();
        momenta.check_with(
            lattice,
            self.arguments_of("bilinears", other).value("the pairs of sources", pairs),
        )?;
        for (argument, side, field) in [("self", 0, self), ("other", 1, other)] {
            let sources = field.shape().sources;
            field.view().space().check_is(argument, on_all_sites(lattice, sources))?;
            for pair in pairs {
                require(
                    pair[side] < sources,
                    "a source of a pair",
                    pair[side] as f64,
                    "within its batch",
                )?;
            }
        }
        let basis = lattice.convention().basis;
        let mut sums = MomentumSums::new(lattice, momenta, 16)?;
        let of_pair = |&[left, right]: &[usize; 2]| {
            let term = Term { left: left as u32, right: right as u32, weight: Complex::ONE };
            // SAFETY: both sources exist, and the sums have sixteen entries.
            let by_momentum =
                unsafe { sums.sum(|output| self.contract(other, &[term], None, output)) }?;
            let matrices = |entries: Vec<Vec<Complex<f64>>>| {
                let at = |t: usize| array::from_fn(|r| array::from_fn(|s| entries[4 * r + s][t]));
                (0..lattice.extents().t).map(|t| in_basis(basis, at(t))).collect()
            };
            Ok(by_momentum.into_iter().map(matrices).collect())
        };
        pairs.iter().map(of_pair).collect()
    }

    /// `[momentum][t]`: the sums of `tr(sink S1 source γ5 S2† γ5)`, where S1 is `self` and S2 is `other`.
    /// Each is a propagator: twelve solutions, at `3 spin + colour` of their source.
    ///
    /// `γ5 S2† γ5` has the opposite twisted mass, so a propagator with itself gives the charged pion.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 4))?;
    /// let up = SpinorField::random(&lattice, Sites::All.batch(12), 1)?;
    /// let pion = &up.meson(&up, Gamma::Five, Gamma::Five, &SliceMomenta::default())?[0];
    /// let norms = up.norms_squared_by_slice()?;
    /// assert!((pion[1] - norms.iter().map(|source| source[1]).sum::<f64>()).norm() < 1e-10);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn meson(
        &self,
        other: &Self,
        sink: Gamma,
        source: Gamma,
        momenta: &SliceMomenta,
    ) -> Result<Vec<Vec<Complex<f64>>>> {
        let lattice = self.lattice();
        momenta.check_with(
            lattice,
            self.arguments_of("meson", other).value("the gamma matrices", [sink, source]),
        )?;
        self.view().space().check_is("quark", on_all_sites(lattice, 12))?;
        other.view().space().check_is("other", on_all_sites(lattice, 12))?;
        let basis = lattice.convention().basis;
        let at_sink = product(Gamma::Five.internal(basis), sink.internal(basis));
        let at_source = product(source.matrix(basis), Gamma::Five.matrix(basis));
        let mut terms = Vec::new();
        for (u, row) in (0..).zip(at_source) {
            for (v, weight) in (0..).zip(row).filter(|&(_, weight)| weight != Complex::ZERO) {
                terms.extend((0..3).map(|colour| Term {
                    left: 3 * v + colour,
                    right: 3 * u + colour,
                    weight,
                }));
            }
        }
        let mut sums = MomentumSums::new(lattice, momenta, 1)?;
        // SAFETY: both fields have twelve sources, and the sums have the one entry of a closed trace.
        let by_momentum =
            unsafe { sums.sum(|output| other.contract(self, &terms, Some(at_sink), output)) }?;
        Ok(by_momentum.into_iter().flatten().collect())
    }

    fn arguments_of(&self, call: &'static str, other: &Self) -> Arguments<'_> {
        self.lattice()
            .arguments_of(call)
            .fields("the fields of a contraction", [self.identity(), other.identity()])
    }

    /// Writes the bilinear of these terms on each site: its sixteen entries in the DeGrand-Rossi basis,
    /// or their one sum with the weights of `closure`. Both fields must have all sites, and those sources.
    unsafe fn contract(
        &self,
        right: &Self,
        terms: &[Term],
        closure: Option<SpinMatrix<f64>>,
        output: *mut Complex<f64>,
    ) -> Result<()> {
        let lattice = self.lattice();
        let list = lattice.upload(terms)?;
        let args = BilinearArgs {
            left: self.view().tiles(),
            right: right.view().tiles(),
            terms: list.start(),
            count: terms.len() as u32,
            is_closed: closure.is_some(),
            closure: bytemuck::must_cast(closure.unwrap_or_default()),
            lattice: *lattice.geometry(),
            output,
        };
        // SAFETY: the caller's promise. Freeing the list waits for the kernel.
        unsafe {
            Call::new(table::spin_bilinear(), lattice.grid(Sites::All), args)?.run(lattice.device())
        }
    }
}

fn product(a: SpinMatrix<f64>, b: SpinMatrix<f64>) -> SpinMatrix<f64> {
    a.map(|row| array::from_fn(|column| (0..4).map(|k| row[k] * b[k][column]).sum()))
}

/// A bilinear of the DeGrand-Rossi basis in another. The change of basis is real, so it acts alike on
/// both indices.
fn in_basis(basis: Basis, bilinear: SpinMatrix<f64>) -> SpinMatrix<f64> {
    let rotated_and_transposed = |matrix: SpinMatrix<f64>| {
        let rows = matrix.map(|row| from_internal(basis, &array::from_fn(|k| row[k / 3])));
        array::from_fn(|spin| rows.map(|row| row[3 * spin]))
    };
    rotated_and_transposed(rotated_and_transposed(bilinear))
}
