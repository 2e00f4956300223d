//! The terms of the quarks' action, each with its solves.

use twisted_clover::{Dirac, FermionForce, Operator, Result, SpinorField};

type Spinors = SpinorField<f64>;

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

    fn solve(&mut self, rho: f64, shift: f64, b: &Spinors) -> Result<Spinors> {
        let (mut x, mut r, mut p) = (b.zeros_like()?, b.try_clone()?, b.try_clone()?);
        let mut size = r.norm_squared()?;
        while size > 1e-28 * b.norm_squared()? {
            let half = self.schur(rho, &p)?;
            let mut q = self.schur_adjoint(rho, &half)?;
            q.axpy(shift, &p)?;
            let alpha = size / p.inner_product(&q)?.re;
            x.axpy(alpha, &p)?;
            r.axpy(-alpha, &q)?;
            let old = std::mem::replace(&mut size, r.norm_squared()?);
            p.axpby(1.0, &r, size / old)?;
        }
        Ok(x)
    }

    /// Adds the force of `<φ, (S†S)⁻¹ φ>`, and gives that action.
    pub(crate) fn determinant(
        &mut self,
        rho: f64,
        phi: &Spinors,
        force: &mut FermionForce,
    ) -> Result<f64> {
        let x = self.solve(rho, 0.0, phi)?;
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
        let x = self.solve(light, 0.0, &source)?;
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
        let mut action = phi.norm_squared()?;
        for (residue, &shift) in residues.iter().zip(shifts) {
            let x = self.solve(0.0, shift, phi)?;
            force.add_norm(&self.0, 0.0, &[-residue], &x)?;
            action += residue * phi.inner_product(&x)?.re;
        }
        Ok(action)
    }

    /// The same for the trace-log of the even sites.
    pub(crate) fn trace_log(&self, force: &mut FermionForce) -> Result<f64> {
        force.add_log_det(&self.0, -1.0, twisted_clover::Sites::Even)?;
        Ok(-self.0.log_det(twisted_clover::Sites::Even)?)
    }
}
