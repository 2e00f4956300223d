//! The solutions of one force, as guesses for the same solves of the next.

use std::{collections::VecDeque, mem};

use crate::{
    base::{error::Result, sites::Shape},
    field::spinor::SpinorField,
};

pub(super) enum Guesses {
    /// Each solve starts from zero.
    None,
    /// Each solution is added. It is only a guess, so its tolerance is looser by `looseness`.
    Keeping { solutions: VecDeque<SpinorField<f64>>, looseness: f64 },
    /// Each solve starts from the first that is left.
    Using(VecDeque<SpinorField<f64>>),
}

impl Guesses {
    pub(super) fn looseness(&self) -> f64 {
        if let Self::Keeping { looseness, .. } = *self { looseness } else { 1.0 }
    }

    pub(super) fn keep(&mut self, solution: &SpinorField<f64>) -> Result<()> {
        if let Self::Keeping { solutions, .. } = self {
            solutions.push_back(solution.try_clone()?);
        }
        Ok(())
    }

    pub(super) fn start_using(&mut self) {
        if let Self::Keeping { solutions, .. } = self {
            *self = Self::Using(mem::take(solutions));
        }
    }

    /// The guess for the next solve, unless a monomial has changed the order of its solves.
    pub(super) fn take(&mut self, shape: Shape) -> Option<SpinorField<f64>> {
        let Self::Using(solutions) = self else { return None };
        solutions.pop_front().filter(|guess| guess.shape() == shape)
    }
}
