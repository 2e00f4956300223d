//! Solutions of the Dirac equation, by the plainest method that works.

use num_complex::Complex64;

use crate::lattice::volume;
use crate::measure::{add_multiple, norm, norm_squared};
use crate::operator::Operator;

const MAX_ITERATIONS: usize = 100_000;

impl Operator {
    /// M^-1 `source`, by conjugate gradients on M^H M, to a relative residual of `tolerance` in M.
    ///
    /// # Panics
    ///
    /// If the iteration does not get there.
    pub fn solve(&self, source: &[Complex64], tolerance: f64) -> Vec<Complex64> {
        let dirac = self.dirac();
        let adjoint = dirac.adjoint();
        let goal = tolerance * norm(source);
        let mut solution = vec![Complex64::ZERO; source.len()];
        let mut residual = source.to_vec();
        let mut search = solution.clone();
        let mut last_slope = f64::INFINITY;
        for _ in 0..MAX_ITERATIONS {
            if norm(&residual) <= goal {
                return solution;
            }
            let descent = adjoint.apply(&residual);
            let slope = norm_squared(&descent);
            assert!(slope > 0.0, "the operator is singular or not finite");
            search = add_multiple(&descent, slope / last_slope, &search);
            let image = dirac.apply(&search);
            let length = slope / norm_squared(&image);
            solution = add_multiple(&solution, length, &search);
            residual = add_multiple(&residual, -length, &image);
            last_slope = slope;
        }
        panic!("no convergence in {MAX_ITERATIONS} iterations");
    }

    /// For each time slice, the sum of |M^-1 b|^2 over the twelve point sources b at the origin.
    ///
    /// Each is solved to `tolerance`, as by [`solve`](Self::solve).
    pub fn pion_correlator(&self, tolerance: f64) -> Vec<f64> {
        let [.., slices] = self.extents();
        let length = 12 * volume(self.extents());
        let mut correlator = vec![0.0; slices];
        for component in 0..12 {
            let mut point = vec![Complex64::ZERO; length];
            point[component] = Complex64::ONE;
            let propagator = self.solve(&point, tolerance);
            for (sum, slice) in correlator.iter_mut().zip(propagator.chunks(length / slices)) {
                *sum += norm_squared(slice);
            }
        }
        correlator
    }
}
