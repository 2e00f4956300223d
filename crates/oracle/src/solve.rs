//! Solutions of the Dirac equation, by the plainest method that works.

use num_complex::Complex64;

use crate::measure::{add_multiple, norm, norm_squared};
use crate::operator::Operator;

const MAX_ITERATIONS: usize = 100_000;

impl Operator {
    /// M^-1 `source`, by conjugate gradients on M^H M, to a relative residual of `tolerance` in M.
    ///
    /// With the residual r and the direction p, a step is
    ///
    /// ```text
    /// z = M^H r,  beta = |z|^2 / |z_last|^2,  p = z + beta p,
    /// alpha = |z|^2 / |M p|^2,  x = x + alpha p,  r = r - alpha M p.
    /// ```
    ///
    /// # Panics
    ///
    /// If the iteration does not get there.
    pub fn solve(&self, source: &[Complex64], tolerance: f64) -> Vec<Complex64> {
        let dirac = self.dirac();
        let adjoint = dirac.adjoint();
        let goal = tolerance * norm(source);
        let mut x = vec![Complex64::ZERO; source.len()];
        let mut r = source.to_vec();
        let mut p = x.clone();
        let mut last_z_squared = f64::INFINITY;
        for _ in 0..MAX_ITERATIONS {
            if norm(&r) <= goal {
                return x;
            }
            let z = adjoint.apply(&r);
            let z_squared = norm_squared(&z);
            assert!(z_squared > 0.0, "the operator is singular or not finite");
            let beta = z_squared / last_z_squared;
            p = add_multiple(&z, beta, &p);
            let m_p = dirac.apply(&p);
            let alpha = z_squared / norm_squared(&m_p);
            x = add_multiple(&x, alpha, &p);
            r = add_multiple(&r, -alpha, &m_p);
            last_z_squared = z_squared;
        }
        panic!("no convergence in {MAX_ITERATIONS} iterations");
    }
}
