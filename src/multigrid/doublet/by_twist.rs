//! Matrices that depend on the flavour twist, for each doublet of a batch.

use crate::{
    base::error::{Error, Result},
    field::view::{View, ViewMut},
    multigrid::sparse::{SparseMatrix, Weights},
    operator::mixing::MAX_DOUBLETS,
};

/// Enough for both factors of a whole batch of shifts, and of a few more from another monomial.
const KEPT: usize = 2 * MAX_DOUBLETS + 4;

pub(super) struct ByTwist<T> {
    /// The longest unused first.
    kept: Vec<(f64, T)>,
    /// The twist of each doublet of the batch.
    twists: Vec<f64>,
}

impl<T> ByTwist<T> {
    pub(super) fn new() -> Self {
        Self { kept: Vec::new(), twists: Vec::new() }
    }

    pub(super) fn at(&self, twist: f64) -> Option<&T> {
        self.kept.iter().find(|&&(known, _)| known == twist).map(|(_, matrix)| matrix)
    }

    /// Takes a batch with these twists. `make` gets the place and the twist of each doublet whose matrix
    /// is missing, and those that there are.
    pub(super) fn select(
        &mut self,
        twists: &[f64],
        mut make: impl FnMut(usize, f64, &Self) -> Result<T>,
    ) -> Result<()> {
        self.twists.clear();
        for (doublet, &twist) in twists.iter().enumerate() {
            let matrix = match self.kept.iter().position(|&(known, _)| known == twist) {
                Some(place) => self.kept.remove(place).1,
                None => make(doublet, twist, self)?,
            };
            if self.kept.len() == KEPT {
                self.kept.remove(0);
            }
            self.kept.push((twist, matrix));
        }
        self.twists.extend(twists);
        Ok(())
    }

    /// The matrix of one doublet of the batch.
    pub(super) fn of(&self, doublet: usize) -> Result<&T> {
        let matrix = self.twists.get(doublet).and_then(|&twist| self.at(twist));
        matrix.ok_or(Error::Unsupported("a doublet without its flavour twist"))
    }

    /// As [`SparseMatrix::combine`], where each doublet has the `matrix` of its own twist.
    pub(super) fn combine(
        &self,
        matrix: impl Fn(&T) -> &SparseMatrix,
        weights: Weights<'_>,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let matrices =
            (0..input.space().shape.sources).map(|doublet| self.of(doublet).map(&matrix));
        SparseMatrix::combine_each(&matrices.collect::<Result<Vec<_>>>()?, weights, input, output)
    }
}
