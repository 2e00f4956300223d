//! The operators that act within each site.

use std::{fmt, marker::PhantomData, mem, sync::Arc};

use num_complex::Complex;
use twisted_clover_kernels::{
    layout::tiles::Tiles,
    variant::SiteOp,
    wilson::{
        site_operator::{Coefficients, SiteArgs},
        table,
    },
};

use crate::{
    base::{
        error::Result,
        precision::{Precision, Real},
        sites::{Shape, Sites},
    },
    device::{
        array::{DeviceArray, RawArray, sealed::Array as _},
        launch::Call,
        tuning,
    },
    field::{
        clover::CloverField,
        clover_term::{CloverTerm, FlavourEigenvalue::Twist},
        spinor::SpinorField,
        transfer::Records,
        view::{Space, View, ViewMut},
    },
};

/// Which function of C an operator is.
#[derive(Clone)]
pub(crate) enum Action {
    Twist,
    Product,
    Inverse,
    /// The inverse, through this `(C² + a²)⁻¹`.
    Stored(Arc<CloverTerm>),
}

/// A site operator in any storage: `action` with the twist `a`, where C and `a` are both multiplied
/// by `factor`.
#[derive(Clone, Copy)]
pub(crate) struct SiteTerm<'a> {
    pub(crate) clover: &'a CloverTerm,
    pub(crate) action: &'a Action,
    pub(crate) a: f64,
    pub(crate) factor: f64,
}

impl SiteTerm<'_> {
    /// The kernel's operation and arguments, once it is certain that it cannot fail on these sites.
    fn prepare<Spinors>(
        self,
        shape: Shape,
        input: Spinors,
        output: Spinors,
    ) -> Result<(SiteOp, SiteArgs<Spinors, Tiles>)> {
        let Self { clover, action, a, factor } = self;
        let (op, inverse, (re, im), a) = match action {
            Action::Twist => (SiteOp::Multiply, Tiles::NONE, (factor, 0.0), factor * a),
            Action::Product => (SiteOp::Multiply, Tiles::NONE, (factor, factor * a), 0.0),
            Action::Stored(squared) => (SiteOp::Stored, squared.tiles(), (factor.recip(), 0.0), a),
            Action::Inverse => {
                clover.check_regular(Twist(a), shape.sites)?;
                (clover.elimination(Twist(a))?, Tiles::NONE, (factor.recip(), 0.0), a)
            }
        };
        let coefficients = Coefficients { factor: Complex::new(re.into(), im.into()), a: a.into() };
        let args = SiteArgs {
            input,
            output,
            clover: clover.tiles(),
            inverse,
            coefficients,
            sites: clover.lattice().geometry().half_volume(),
            sources: shape.sources as u32,
            lookahead: 0,
        };
        Ok((op, args))
    }

    /// `output = self input`, or `output = self output` if no input is given.
    pub(crate) fn apply(self, input: Option<View<'_>>, output: &mut ViewMut<'_>) -> Result<()> {
        let lattice = self.clover.lattice();
        let storage = self.clover.storage();
        let form = self.clover.form();
        let (input, mut output) = (input.map(View::spinors), output.spinors());
        let shape = input.map_or(output.space(), View::space).shape;
        let space = Space::new(lattice, storage, shape);
        let from = input.unwrap_or(output.view()).tiles_in("input", space)?;
        let (op, args) = self.prepare(shape, from, output.tiles_in("output", space)?)?;
        let by_chirality =
            table::site_batch_by_chirality(storage, form, op).map(|kernel| (kernel, 2));
        let looping = by_chirality.or_else(|| Some((table::site_batch(storage, form, op)?, 1)));
        let call = match looping.filter(|_| shape.sources > 1) {
            Some((kernel, threads_per_site)) => {
                let lookahead = tuning::sources_ahead(storage, op);
                let grid = space.batch(threads_per_site).grid();
                Call::new(Some(kernel), grid, SiteArgs { lookahead, ..args })?
            }
            None => {
                let lookahead = tuning::sites_ahead(lattice.device(), storage, op);
                let kernel = table::site(storage, form, op);
                Call::new(kernel, space.grid(), SiteArgs { lookahead, ..args })?
                    .looking_ahead(lookahead)
            }
        };
        // SAFETY: the fields cover the grid, and the kernel may work in place.
        unsafe { call.in_blocks_of(tuning::SITE_WARPS).run(lattice.device()) }
    }
}

/// T, its inverse or `(1 + i a γ5) C`, from the methods of a [`CloverField`](crate::CloverField).
///
/// It acts on one parity or both, and on a whole batch in one launch that reads C from memory once.
/// Applying it allocates nothing and does not wait for the device, except that an inverse which
/// needs pivoting waits once for each mu.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let free = GaugeField::<f64>::random(&lattice, 1, 0.0)?; // where C = 1
/// let clover = CloverField::from_gauge(&free, CloverParameters { kappa: 0.125, csw: 1.5 })?;
/// let twist = clover.twist(2.0)?; // a = 0.5
///
/// let psi = SpinorField::<f64>::random(&lattice, Sites::Even.batch(12), 2)?;
/// let mut chi = psi.zeros_like()?;
/// twist.apply(&psi, &mut chi)?;
/// twist.adjoint().apply_in_place(&mut chi)?;
/// chi.axpy(-1.25, &psi)?; // T† T = 1 + a²
/// assert!(chi.norm_squared()? < 1e-30 * psi.norm_squared()?);
/// # Ok::<(), Error>(())
/// ```
pub struct SiteOperator<P: Precision> {
    clover: Arc<CloverTerm>,
    action: Action,
    a: f64,
    precision: PhantomData<P>,
}

impl<P: Precision> CloverField<P> {
    /// `T = C + i a γ5`.
    pub fn twist(&self, mu: f64) -> Result<SiteOperator<P>> {
        SiteOperator::new(&self.term, Action::Twist, mu)
    }

    /// `T⁻¹`, solved at each site as it is applied.
    ///
    /// The first call on a field checks whether C is safely positive definite. If it is not, the
    /// operator takes a slower path with pivoting, and reports a singular block when it is applied.
    pub fn twist_inverse(&self, mu: f64) -> Result<SiteOperator<P>> {
        SiteOperator::new(&self.term, Action::Inverse, mu)
    }

    /// `(1 + i a γ5) C`, which differs from T by `i a γ5 (C - 1)`.
    pub fn twist_product(&self, mu: f64) -> Result<SiteOperator<P>> {
        SiteOperator::new(&self.term, Action::Product, mu)
    }
}

impl<P: Precision> SiteOperator<P> {
    pub(crate) fn new(clover: &Arc<CloverTerm>, action: Action, mu: f64) -> Result<Self> {
        let a = clover.twist("mu", mu)?;
        if let Action::Inverse = action {
            clover.elimination(Twist(a))?;
        }
        Ok(Self { clover: Arc::clone(clover), action, a, precision: PhantomData })
    }

    /// The adjoint, which is the same operator at -mu.
    #[must_use]
    pub fn adjoint(&self) -> Self {
        Self { a: -self.a, ..self.clone() }
    }

    /// `output = self input`.
    ///
    /// # Errors
    /// A mismatch of device, lattice or shape; for an inverse,
    /// [`Error::Singular`](crate::Error::Singular) with the first such site.
    pub fn apply(&self, input: &SpinorField<P>, output: &mut SpinorField<P>) -> Result<()> {
        self.term().apply(Some(input.view()), &mut output.view_mut())
    }

    /// `field = self field`, otherwise as [`Self::apply`].
    pub fn apply_in_place(&self, field: &mut SpinorField<P>) -> Result<()> {
        self.term().apply(None, &mut field.view_mut())
    }

    /// Takes the place of an application that this rank cannot make, so that the next sum fails.
    pub(crate) fn refuse_call(&self) {
        self.clover.lattice().ranks().note("a refused site operator");
    }

    /// Every application takes this once, and first.
    fn term(&self) -> SiteTerm<'_> {
        let ranks = self.clover.lattice().ranks();
        ranks.note((self.clover.identity().serial, mem::discriminant(&self.action)));
        ranks.note_reals([self.a]);
        SiteTerm {
            clover: &self.clover,
            action: &self.action,
            a: self.a,
            factor: self.clover.factor,
        }
    }
}

impl<R: Real> SiteOperator<R> {
    /// As [`Self::apply`], directly on a caller's device arrays in the lattice's convention.
    /// Their values are not checked.
    ///
    /// # Errors
    /// Also [`Error::Overlap`](crate::Error::Overlap), unless the arrays are exactly the same.
    pub fn apply_to_arrays(
        &self,
        shape: impl Into<Shape>,
        input: &DeviceArray<'_, Complex<R>>,
        output: &mut DeviceArray<'_, Complex<R>>,
    ) -> Result<()> {
        self.apply_to_raw(shape.into(), input.raw(), output.raw())
    }

    /// As [`Self::apply_in_place`], directly on a caller's device array.
    pub fn apply_to_array_in_place(
        &self,
        shape: impl Into<Shape>,
        array: &mut DeviceArray<'_, Complex<R>>,
    ) -> Result<()> {
        self.apply_to_raw(shape.into(), array.raw(), array.raw())
    }

    fn apply_to_raw(&self, shape: Shape, input: RawArray<'_>, output: RawArray<'_>) -> Result<()> {
        let (term, lattice) = (self.term(), self.clover.lattice());
        lattice.ranks().note(shape);
        lattice.check_shape(shape)?;
        let spinors = |array: RawArray<'_>, sites: Sites| -> Result<_> {
            let records =
                Records::local(lattice, array, lattice.local_sites(sites) * shape.sources, 12)?;
            Ok(lattice.caller_spinors(records.whole(), &lattice.convention().site_order, sites))
        };
        let (from, to) = (spinors(input, shape.sites)?, spinors(output, shape.sites)?);
        if input.start != output.start {
            input.check_apart_from(&output)?;
        }
        let (op, args) = term.prepare(shape, from, to)?;
        let call = Call::new(
            table::site_on_caller(R::STORAGE, self.clover.form(), op),
            lattice.grid(shape),
            args,
        )?;
        // SAFETY: the arrays are this device's, cover the grid, and are the same or apart.
        unsafe { call.run(lattice.device()) }
    }
}

impl<P: Precision> Clone for SiteOperator<P> {
    fn clone(&self) -> Self {
        Self {
            clover: Arc::clone(&self.clover),
            action: self.action.clone(),
            a: self.a,
            precision: PhantomData,
        }
    }
}

impl<P: Precision> fmt::Debug for SiteOperator<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SiteOperator<{}>({:?}, a = {})", P::NAME, self.clover.lattice(), self.a)
    }
}
