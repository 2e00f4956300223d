//! `S† S + shift` for CG, with S a Schur operator of one flavour or of the doublet. Where the
//! stencils cannot do the vector work, it has kernels of its own for that.

use twisted_clover_kernels::{
    launch::Kernel,
    layout::{
        per_source::{ActiveMask, PerSource},
        tiles::Tiles,
    },
    variant::{CloverForm, Epilogue},
    vector::{
        normal::{NormalArgs, SpreadArgs},
        table,
    },
    wilson::table::{stencil, stencil_pairs},
};

use crate::{
    base::{
        error::{Error, Result},
        geometry::grid,
        sites::{Parity, Shape},
    },
    device::{buffer::Buffer, launch::Call},
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::reduction::Sums,
    operator::{linear::LinearOperator, schur::Schur},
};

/// Which of the Schur operators S is.
#[derive(Clone, Copy)]
pub(crate) enum Factor {
    Asymmetric,
    Symmetric,
}

/// The memory of a [`NormalOperator`], kept from one solve to the next.
#[derive(Default)]
pub(crate) struct NormalMemory {
    between: Workspace,
    /// `S p`, and `S† S p`.
    images: [Workspace; 2],
    /// Which spinors of a batch of doublets are active.
    flags: Option<Buffer>,
}

/// Its fields are [paired](View::paired) if it is a doublet's.
pub(crate) struct NormalOperator<'a> {
    schur: Schur<'a>,
    factor: Factor,
    shift: f64,
    parity: Parity,
    space: Space<'a>,
    between: ViewMut<'a>,
    images: [ViewMut<'a>; 2],
    flags: &'a Buffer,
}

impl<'a> NormalOperator<'a> {
    /// On a batch of this shape, which counts each flavour.
    pub(crate) fn new(
        schur: Schur<'a>,
        (factor, shift): (Factor, f64),
        shape: Shape,
        NormalMemory { between, images: [first, second], flags }: &'a mut NormalMemory,
    ) -> Result<Self> {
        let terms = schur.stencil.terms;
        let spinors = terms.space(shape);
        Ok(Self {
            schur,
            factor,
            shift,
            parity: spinors.parity()?,
            space: spinors.paired(terms.flavours())?,
            between: between.reserve(spinors.opposite())?,
            images: [first.reserve(spinors)?, second.reserve(spinors)?],
            flags: spinors.lattice.reserve(flags, shape.sources * size_of::<u32>())?,
        })
    }

    fn flavours(&self) -> usize {
        self.schur.stencil.terms.flavours()
    }

    /// The mask for the stencils, which see spinors where the solver sees doublets.
    fn of_spinors(&self, active: ActiveMask) -> ActiveMask {
        if self.flavours() == 1 {
            return active;
        }
        ActiveMask(PerSource::field_of(self.flags.start::<u32>(), 0))
    }

    fn spread(&self, active: ActiveMask) -> Result<()> {
        if self.flavours() == 1 {
            return Ok(());
        }
        let args = SpreadArgs { pairs: active, flags: self.flags.start() };
        let call = Call::new(table::spread_mask(), grid(1, self.between.space().shape), args)?;
        // SAFETY: there is a flag for each spinor, and the mask covers their doublets.
        unsafe { call.run(self.space.lattice.device()) }
    }

    /// The stencils that end each half of a step and do its vector work, if there are any. That saves
    /// an iteration four of its passes over a vector.
    fn fused(&self) -> Option<[Epilogue; 2]> {
        let terms = self.schur.stencil.terms;
        let (storage, form) = (self.space.storage, terms.links.form());
        let suits = matches!(self.factor, Factor::Asymmetric)
            && terms.clover.form() == CloverForm::Compact
            && !self.space.lattice.ranks().is_split();
        let halves = if self.flavours() == 1 {
            [Epilogue::NormalForward, Epilogue::NormalBackward]
        } else {
            [Epilogue::DoubletNormalForward, Epilogue::DoubletNormalBackward]
        };
        let kernel = stencil(storage, form, halves[0]).or(stencil_pairs(storage, form, halves[0]));
        (suits && kernel.is_some()).then_some(halves)
    }

    fn direction(&self, p: Option<View<'_>>, space: Space<'_>) -> Result<Tiles> {
        match p {
            Some(p) => p.tiles_in("p", space),
            None if self.shift == 0.0 => Ok(Tiles::NONE),
            None => Err(Error::Unsupported("a shifted step without its direction")),
        }
    }

    fn args(&self, image: usize, p: Option<View<'_>>, active: ActiveMask) -> Result<NormalArgs> {
        Ok(NormalArgs {
            image: self.images[image].view().paired(self.flavours())?.tiles(),
            direction: self.direction(p, self.space)?,
            shift: self.shift,
            residual: Tiles::NONE,
            steps: PerSource::NONE,
            active,
        })
    }

    fn reduce(
        &self,
        kernel: Option<Kernel<NormalArgs>>,
        args: NormalArgs,
        sums: &mut Sums,
    ) -> Result<()> {
        let over = self.space.lattice.summing();
        let call = sums.collect(Call::new(kernel, self.space.grid(), args)?, over)?;
        // SAFETY: the fields cover the grid, and the mask and the steps every source.
        unsafe { call.run(over.device) }?;
        sums.finish_on_device(over)
    }
}

impl Factor {
    fn apply(
        self,
        schur: Schur<'_>,
        input: View<'_>,
        between: &mut ViewMut<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        match self {
            Self::Asymmetric => schur.asymmetric(1.0, input, between, output),
            Self::Symmetric => schur.symmetric(input, between, output),
        }
    }
}

impl LinearOperator for NormalOperator<'_> {
    fn space(&self) -> Space<'_> {
        self.space
    }

    fn start_normal_step(
        &mut self,
        p: View<'_>,
        active: ActiveMask,
        sums: &mut Sums,
    ) -> Result<()> {
        self.spread(active)?;
        let schur = self.schur.only_for(self.of_spinors(active));
        let spinors = p.unpaired(self.parity)?;
        if let Some([forward, _]) = self.fused() {
            let mut last = schur.all_but_last(spinors, &mut self.between, &mut self.images[0])?;
            last.args.shift = self.shift;
            return last.launch(forward, Some(sums));
        }
        self.factor.apply(schur, spinors, &mut self.between, &mut self.images[0])?;
        self.reduce(table::cg_curvature(self.space.storage), self.args(0, Some(p), active)?, sums)
    }

    fn finish_normal_step(
        &mut self,
        p: Option<View<'_>>,
        steps: PerSource<f64>,
        r: &mut ViewMut<'_>,
        active: ActiveMask,
        sums: &mut Sums,
    ) -> Result<()> {
        let adjoint = self.schur.adjoint().only_for(self.of_spinors(active));
        if let Some([_, backward]) = self.fused() {
            let p = p.map(|p| p.unpaired(self.parity)).transpose()?;
            let mut r = r.unpaired(self.parity)?;
            let direction = self.direction(p, r.space())?;
            let mut last =
                adjoint.all_but_last(self.images[0].view(), &mut self.between, &mut r)?;
            last.args.extra = direction;
            last.args.shift = self.shift;
            last.args.steps = steps;
            return last.launch(backward, Some(sums));
        }
        let [first, second] = &mut self.images;
        self.factor.apply(adjoint, first.view(), &mut self.between, second)?;
        let residual = r.tiles_in("r", self.space)?;
        let args = NormalArgs { residual, steps, ..self.args(1, p, active)? };
        self.reduce(table::cg_descend(self.space.storage), args, sums)
    }
}
