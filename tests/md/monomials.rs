//! The terms of the quarks' action, each with its solves.

use twisted_clover::{
    Dirac, FermionForce, Operator, Result, Sites, SolveOptions, SpinorField, System,
};

type Spinors = SpinorField<f64>;

const TO_ROUNDING: SolveOptions = SolveOptions::new(1e-14);

/// S and the solves on one parity, from a zero guess and to rounding.
pub(crate) struct Quarks(pub(crate) Dirac<f64>);

impl Quarks {
    fn schur(&mut self, rho: f64, x: &Spinors) -> Result<Spinors> {
        let mut product = x.zeros_like()?;
        self.0.apply(Operator::Schur { rho }, x, &mut product)?;
        Ok(product)
    }

    fn schur_adjoint(&mut self, rho: f64, x: &Spinors) -> Result<Spinors> {
        let mut product = x.zeros_like()?;
        self.0.apply_adjoint(Operator::Schur { rho }, x, &mut product)?;
        Ok(product)
    }

    fn solve(&mut self, rho: f64, b: &Spinors) -> Result<Spinors> {
        let mut x = b.zeros_like()?;
        self.0.solve_system(System::Normal { rho }, b, &mut x, &TO_ROUNDING)?;
        Ok(x)
    }

    /// Adds the force of `<φ, (S†S)⁻¹ φ>`, and gives that action.
    pub(crate) fn determinant(
        &mut self,
        rho: f64,
        phi: &Spinors,
        force: &mut FermionForce,
    ) -> Result<f64> {
        let x = self.solve(rho, phi)?;
        force.add_norm(&self.0, rho, &[-1.0], &x)?;
        Ok(phi.inner_product(&x)?.re)
    }

    /// The same for `<S₂†φ, (S₁†S₁)⁻¹ S₂†φ>`.
    pub(crate) fn ratio(
        &mut self,
        [light, heavy]: [f64; 2],
        phi: &Spinors,
        force: &mut FermionForce,
    ) -> Result<f64> {
        let source = self.schur_adjoint(heavy, phi)?;
        let x = self.solve(light, &source)?;
        let mut y = self.schur(light, &x)?;
        y.axpy(-1.0, phi)?;
        force.add_bilinear(&self.0, &[-2.0], &y, &x)?;
        Ok(source.inner_product(&x)?.re)
    }

    /// The same for `|φ|² + Σ r <φ, (S†S + s)⁻¹ φ>`.
    pub(crate) fn rational(
        &mut self,
        residues: &[f64],
        shifts: &[f64],
        phi: &Spinors,
        force: &mut FermionForce,
    ) -> Result<f64> {
        let shape = phi.shape();
        let mut x = Spinors::zeros(phi.lattice(), shape.sites.batch(shape.sources * shifts.len()))?;
        self.0.solve_shifted(0.0, shifts, phi, &mut x, &TO_ROUNDING)?;
        let weights: Vec<_> = residues.iter().map(|residue| -residue).collect();
        force.add_norm(&self.0, 0.0, &weights, &x)?;

        let mut action = phi.norm_squared()?;
        let mut one_shift = phi.zeros_like()?;
        for (k, residue) in residues.iter().enumerate() {
            one_shift.copy_sources_from(0, &x, k * shape.sources..(k + 1) * shape.sources)?;
            action += residue * phi.inner_product(&one_shift)?.re;
        }
        Ok(action)
    }

    /// The same for the trace-log of the even sites.
    pub(crate) fn trace_log(&self, force: &mut FermionForce) -> Result<f64> {
        force.add_log_det(&self.0, -1.0, Sites::Even)?;
        Ok(-self.0.log_det(Sites::Even)?)
    }
}
