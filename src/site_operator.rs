//! The operators that act within each site.

use std::{fmt, marker::PhantomData, sync::Arc};

use twisted_clover_kernels::{
    body::site_operator::{Coefficients, SiteArgs},
    layout::tiles::Tiles,
    table,
    variant::SiteOp,
};

use crate::{
    Complex, DeviceArray, Precision, Real, Result, Shape, Sites, SpinorField,
    array::{RawArray, sealed::Array as _},
    field::{CloverTerm, Records, View},
    launch::Call,
    tuning,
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
                clover.check_regular(a, shape.sites)?;
                (clover.elimination(a)?, Tiles::NONE, (factor.recip(), 0.0), a)
            }
        };
        let coefficients = Coefficients { factor: Complex::new(re.into(), im.into()), a: a.into() };
        let (sites, sources) = (clover.lattice().geometry().half_volume(), shape.sources as u32);
        let (clover, lookahead) = (clover.tiles(), 0);
        Ok((
            op,
            SiteArgs { input, output, clover, inverse, coefficients, sites, sources, lookahead },
        ))
    }

    /// The fields must have one shape and the clover term's storage, and may be the same.
    pub(crate) fn apply(self, input: View<'_>, output: View<'_>) -> Result<()> {
        debug_assert!(input.shape == output.shape && input.storage == self.clover.storage());
        let (lattice, storage, form) = (input.lattice, input.storage, self.clover.form());
        let (op, args) = self.prepare(input.shape, input.tiles, output.tiles)?;
        let by_chirality =
            table::site_batch_by_chirality(storage, form, op).map(|kernel| (kernel, 2));
        let looping = by_chirality.or_else(|| Some((table::site_batch(storage, form, op)?, 1)));
        let call = match looping.filter(|_| input.shape.sources > 1) {
            Some((kernel, threads_per_site)) => {
                let args = SiteArgs { lookahead: tuning::sources_ahead(storage, op), ..args };
                Call::new(
                    Some(kernel),
                    lattice.grid(input.shape.sites.batch(threads_per_site)),
                    args,
                )
            }
            None => {
                let args = SiteArgs {
                    lookahead: tuning::sites_ahead(lattice.device(), storage, op),
                    ..args
                };
                let kernel =
                    table::site_loading_first(storage, form, op).or(table::site(storage, form, op));
                Call::new(kernel, input.grid(), args)
            }
        };
        // SAFETY: the fields cover the grid, and the kernel may work in place.
        unsafe { call?.in_blocks_of(tuning::SITE_WARPS).run(lattice.device()) }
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

impl<P: Precision> SiteOperator<P> {
    pub(crate) fn new(clover: &Arc<CloverTerm>, action: Action, mu: f64) -> Result<Self> {
        let a = clover.twist("mu", mu)?;
        if let Action::Inverse = action {
            clover.elimination(a)?;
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
        self.apply_to_views(input.view(), output.view())
    }

    /// `field = self field`, otherwise as [`Self::apply`].
    pub fn apply_in_place(&self, field: &mut SpinorField<P>) -> Result<()> {
        self.apply_to_views(field.view(), field.view())
    }

    fn apply_to_views(&self, input: View<'_>, output: View<'_>) -> Result<()> {
        self.clover.lattice().check_same(input.lattice)?;
        output.check_is("output", input.lattice, input.shape)?;
        self.term().apply(input, output)
    }

    fn term(&self) -> SiteTerm<'_> {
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
        let lattice = self.clover.lattice();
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
        let (op, args) = self.term().prepare(shape, from, to)?;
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
