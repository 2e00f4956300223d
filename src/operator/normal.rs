//! `S† S + shift`, with S a Schur operator of one flavour or of the doublet.

use twisted_clover_kernels::{
    launch::Kernel,
    layout::{per_source::PerSource, tiles::Tiles},
    variant::Epilogue,
    vector::{normal::NormalArgs, table},
};

use crate::{
    base::error::{Error, Result},
    comm::exchange::Writer,
    device::launch::Call,
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::reduction::Sums,
    operator::{
        halo::Meanwhile,
        launch::has_stencil,
        linear::{LinearOperator, NormalOperator},
        schur::{Schur, SchurForm},
        source_values::{ActiveSources, SourceValues, mask},
    },
};

/// Which matrix `S† S + shift` is.
#[derive(Clone, Copy)]
pub(crate) struct NormalMatrix<'a> {
    pub(crate) schur: Schur<'a>,
    pub(crate) form: SchurForm,
    pub(crate) shift: f64,
}

/// The memory of a [`NormalSchur`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct NormalMemory {
    between: Workspace,
    images: [Workspace; 2],
}

/// A [`NormalMatrix`] with the memory to act on a batch.
pub(crate) struct NormalSchur<'a> {
    matrix: NormalMatrix<'a>,
    between: ViewMut<'a>,
    /// `S p`, and `S† S p` or as much of it as the first half of a step computes.
    images: [ViewMut<'a>; 2],
}

/// What does the vector work of a step. Stencils save it four passes over a vector.
enum Fusion {
    /// The stencils of one flavour's Ŝ, which also share the factors of T between the halves.
    Symmetric,
    /// The last stencils of S and of S†.
    Asymmetric { forward: Epilogue, backward: Epilogue },
    /// Kernels of its own.
    None,
}

impl<'a> NormalMatrix<'a> {
    /// `Ŝ† Ŝ`.
    pub(crate) fn symmetric(schur: Schur<'a>) -> Self {
        Self { schur, form: SchurForm::Symmetric, shift: 0.0 }
    }

    /// Gets ready to act on the fields of `space`, in the storage of the terms.
    pub(crate) fn on(
        self,
        space: Space<'_>,
        NormalMemory { between, images: [first, second] }: &'a mut NormalMemory,
    ) -> Result<NormalSchur<'a>> {
        let space = space.stored_as(self.schur.stencil.terms.links.storage());
        Ok(NormalSchur {
            matrix: self,
            between: between.reserve(space.opposite())?,
            images: [first.reserve(space)?, second.reserve(space)?],
        })
    }

    fn fusion(self) -> Fusion {
        let terms = self.schur.stencil.terms;
        let [forward, backward] = match (self.form, terms.flavours()) {
            (SchurForm::Symmetric, 1) if self.shift == 0.0 => return Fusion::Symmetric,
            (SchurForm::Symmetric, _) => return Fusion::None,
            (SchurForm::Asymmetric, 1) => [Epilogue::NormalForward, Epilogue::NormalBackward],
            _ => [Epilogue::DoubletNormalForward, Epilogue::DoubletNormalBackward],
        };
        if has_stencil(terms, forward) {
            Fusion::Asymmetric { forward, backward }
        } else {
            Fusion::None
        }
    }
}

impl NormalSchur<'_> {
    /// `S input` into the first image.
    fn apply_factor(&mut self, schur: Schur<'_>, input: View<'_>) -> Result<()> {
        schur.apply(self.matrix.form, input, &mut self.between, &mut self.images[0])
    }

    fn direction(&self, p: Option<View<'_>>, space: Space<'_>) -> Result<Tiles> {
        match p {
            Some(p) => p.tiles_in("p", space),
            None if self.matrix.shift == 0.0 => Ok(Tiles::NONE),
            None => Err(Error::Unsupported("a shifted step without its direction")),
        }
    }

    fn args(
        &self,
        image: usize,
        p: Option<View<'_>>,
        active: ActiveSources<'_>,
    ) -> Result<NormalArgs> {
        Ok(NormalArgs {
            image: self.images[image].view().tiles(),
            direction: self.direction(p, self.space())?,
            shift: self.matrix.shift,
            residual: Tiles::NONE,
            steps: PerSource::NONE,
            active: mask(active, self.space().shape.sources, 1)?,
        })
    }

    /// All that `args` points to must be alive, and cover the batch.
    unsafe fn reduce(
        &self,
        kernel: Option<Kernel<NormalArgs>>,
        args: NormalArgs,
        sums: &mut Sums,
    ) -> Result<()> {
        let over = self.space().lattice.summing();
        let call = sums.collect(Call::new(kernel, self.space().grid(), args)?, over)?;
        // SAFETY: the caller's promise.
        unsafe { call.run(over.device) }
    }
}

impl LinearOperator for NormalSchur<'_> {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        let NormalMatrix { schur, form, shift } = self.matrix;
        self.apply_factor(schur, input)?;
        schur.adjoint().apply(form, self.images[0].view(), &mut self.between, output)?;
        if shift == 0.0 { Ok(()) } else { output.axpby(shift, input, 1.0) }
    }
}

impl NormalOperator for NormalSchur<'_> {
    fn space(&self) -> Space<'_> {
        self.images[0].space()
    }

    fn start_step(
        &mut self,
        p: View<'_>,
        writer: Writer,
        active: ActiveSources<'_>,
        sums: &mut Sums,
    ) -> Result<()> {
        let schur = self.matrix.schur.only_for(active).after(writer);
        let Self { between, images: [image, inverted], .. } = self;
        match self.matrix.fusion() {
            Fusion::Symmetric => {
                let writer = schur.stencil.first_hop(p, between)?;
                schur.outer().after(writer).cg_forward(
                    schur.weight(),
                    between.view(),
                    p,
                    image,
                    inverted,
                    sums,
                )
            }
            Fusion::Asymmetric { forward, .. } => {
                let mut last = schur.all_but_last(p, between, image)?;
                last.args.shift = self.matrix.shift;
                last.launch(forward, Some(sums))
            }
            Fusion::None => {
                self.apply_factor(schur, p)?;
                let args = self.args(0, Some(p), active)?;
                // SAFETY: p and the flags are borrowed, and have been checked against the batch.
                unsafe { self.reduce(table::cg_curvature(self.space().storage), args, sums) }
            }
        }
    }

    fn finish_step(
        &mut self,
        p: Option<View<'_>>,
        find_lengths: Meanwhile<'_>,
        lengths: SourceValues<'_, f64>,
        r: &mut ViewMut<'_>,
        active: ActiveSources<'_>,
        sums: &mut Sums,
    ) -> Result<()> {
        let adjoint = self.matrix.schur.only_for(active).adjoint();
        let steps = lengths.covering(self.space().shape.sources)?;
        match self.matrix.fusion() {
            Fusion::Symmetric => {
                let Self { between, images: [image, inverted], .. } = self;
                let Schur { stencil, .. } = adjoint;
                let writer = self.matrix.schur.outer().writer_with(Epilogue::CgForward)?;
                let first = stencil.after(writer).beside(Some(find_lengths));
                let writer = first.first_hop(inverted.view(), between)?;
                stencil.after(writer).cg_backward(
                    adjoint.weight(),
                    between.view(),
                    image.view(),
                    lengths,
                    r,
                    sums,
                )
            }
            Fusion::Asymmetric { backward, .. } => {
                let direction = self.direction(p.map(View::spinors), r.space().spinors())?;
                let mut last = adjoint.beside(find_lengths).all_but_last(
                    self.images[0].view(),
                    &mut self.between,
                    r,
                )?;
                last.args.extra = direction;
                last.args.shift = self.matrix.shift;
                last.args.steps = steps;
                last.launch(backward, Some(sums))
            }
            Fusion::None => {
                find_lengths(self.space().lattice.device().into())?;
                let [first, second] = &mut self.images;
                adjoint.apply(self.matrix.form, first.view(), &mut self.between, second)?;
                let residual = r.tiles_in("r", self.space())?;
                let args = NormalArgs { residual, steps, ..self.args(1, p, active)? };
                // SAFETY: p, r, the lengths and the flags are borrowed, and have been checked.
                unsafe { self.reduce(table::cg_descend(self.space().storage), args, sums) }
            }
        }
    }
}
