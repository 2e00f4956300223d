//! What a solver keeps from one solve to the next.

use twisted_clover_kernels::variant::Storage;

use super::{
    InnerPrecision,
    inner::{InnerMemory, Iteration},
};
use crate::{Error, Result, Sites, dirac::Terms, field::Tiled};

#[derive(Default)]
pub(crate) struct Workspace {
    /// The prepared sources, and three fields of scratch.
    pub(super) outer: [Option<Tiled>; 4],
    pub(super) inner: InnerWorkspace,
}

impl Workspace {
    pub(crate) fn forget_terms(&mut self) {
        self.inner.terms = None;
    }
}

#[derive(Default)]
pub(super) struct InnerWorkspace {
    /// The links and the clover term in the last inner precision below `f64`.
    terms: Option<Terms>,
    memory: InnerMemory,
}

impl InnerWorkspace {
    /// The first precision, from `precision` up, that holds the operator and inverts T. Everything
    /// that [`Self::iteration`] needs for it is then allocated.
    pub(super) fn prepare(
        &mut self,
        outer: &Terms,
        precision: InnerPrecision,
        sources: usize,
    ) -> Result<InnerPrecision> {
        use Error::{InvalidParameter, NotFinite, Singular};
        match (self.iteration(outer, precision, sources).map(drop), precision.wider()) {
            (Err(Singular { .. } | NotFinite { .. } | InvalidParameter { .. }), Some(wider)) => {
                self.prepare(outer, wider, sources)
            }
            (outcome, _) => outcome.map(|()| precision),
        }
    }

    pub(super) fn iteration<'a>(
        &'a mut self,
        outer: &'a Terms,
        precision: InnerPrecision,
        sources: usize,
    ) -> Result<Iteration<'a>> {
        let storage = precision.storage();
        self.memory.make_room_for(storage, sources);
        let terms = if storage == Storage::F64 {
            outer
        } else {
            let terms = match self.terms.take().filter(|terms| terms.links.storage() == storage) {
                Some(terms) => Terms { a: outer.a, boundary: outer.boundary, ..terms },
                None => outer.convert(storage)?,
            };
            self.terms.insert(terms)
        };
        terms.clover.check_regular(terms.a, Sites::All)?;
        Iteration::new(terms, &mut self.memory, sources)
    }
}
