//! The twisted-clover Dirac operator: its fields and parameters, and their changes.

use std::{any::Any, fmt, marker::PhantomData, sync::Arc};

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Error, Result},
        precision::LinkPrecision,
        sites::Sites,
    },
    field::{
        clover::CloverField,
        clover_term::{CloverParameters, CloverTerm},
        gauge::GaugeField,
        links::LinkField,
        tiled::Workspace,
    },
    lattice::{arguments::Arguments, handle::Lattice},
    operator::terms::DiracTerms,
};

/// The couplings of `M = C + 2 i kappa mu γ5 - kappa H`.
///
/// It will not gain fields, so write it as a literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// The hopping parameter; see [`kappa_from_mass`](crate::kappa_from_mass).
    pub kappa: f64,
    /// The twisted mass, of either sign, as the lattice's convention means it.
    pub mu: f64,
    /// The Sheikholeslami-Wohlert coefficient.
    pub csw: f64,
}

/// The twisted-clover Dirac operator on a gauge field, with its solver.
///
/// It owns its workspace: once it has seen the largest batch, applying it allocates nothing, and on
/// one rank it does not wait for the device, except once for each mu if C needs pivoting, and once
/// for each mu and epsilon of a doublet with `|epsilon| > |mu|`.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 8))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
///
/// let b = SpinorField::random(&lattice, Sites::All, 2)?;
/// let mut x = SpinorField::zeros(&lattice, Sites::All)?;
/// dirac.solve(&b, &mut x, &SolveOptions::new(1e-10))?;
///
/// let mut residual = SpinorField::zeros(&lattice, Sites::All)?;
/// dirac.apply(Operator::Dirac, &x, &mut residual)?;
/// residual.axpy(-1.0, &b)?;
/// assert!(residual.norm_squared()? <= 1e-20 * b.norm_squared()?);
/// # Ok::<(), Error>(())
/// ```
///
/// A stencil cannot work in place, and the compiler sees to that:
///
/// ```compile_fail,E0502
/// # use twisted_clover::*;
/// fn in_place(dirac: &mut Dirac<f64>, field: &mut SpinorField<f64>) -> Result<()> {
///     dirac.apply(Operator::Hop, field, field)
/// }
/// ```
pub struct Dirac<P: LinkPrecision> {
    pub(crate) terms: DiracTerms,
    /// What an open boundary has taken the place of in `terms`.
    pub(super) replaced: Option<Given>,
    /// mu and epsilon as the caller gave them.
    mu: f64,
    epsilon: Option<f64>,
    /// Whether the boundary is the caller's choice, and not a default.
    is_boundary_named: bool,
    pub(super) scratch: Workspace,
    /// What its solves keep from one call to the next. The solver lies above it, and knows the type.
    pub(crate) solver_state: Option<Box<dyn Any + Send + Sync>>,
    precision: PhantomData<P>,
}

/// The links and the clover term as the caller gave them.
#[derive(Clone)]
pub(super) struct Given {
    pub(super) links: Arc<LinkField>,
    pub(super) clover: Arc<CloverTerm>,
}

impl<P: LinkPrecision> Dirac<P> {
    /// Builds C from the links, which it shares. The boundary is that of the lattice's convention.
    pub fn new(gauge: &GaugeField<P>, Parameters { kappa, mu, csw }: Parameters) -> Result<Self> {
        Self::with_clover(
            gauge,
            &CloverField::from_gauge(gauge, CloverParameters { kappa, csw })?,
            mu,
        )
    }

    /// An operator with a given C, which it shares, and that field's kappa. An imported or
    /// indefinite C takes more kernels and more time.
    ///
    /// # Errors
    /// A mismatch of device or lattice.
    pub fn with_clover(gauge: &GaugeField<P>, clover: &CloverField<P>, mu: f64) -> Result<Self> {
        gauge
            .lattice()
            .arguments_of("Dirac::with_clover")
            .fields(
                "the links and the clover term",
                [gauge.links.identity(), clover.term.identity()],
            )
            .compare()?;
        gauge.lattice().check_same(clover.lattice())?;
        let terms = DiracTerms {
            links: Arc::clone(&gauge.links),
            clover: Arc::clone(&clover.term),
            a: clover.term.twist("mu", mu)?,
            e: None,
            boundary: gauge.lattice().convention().boundary,
        };
        let mut dirac = Self {
            terms,
            replaced: None,
            mu,
            epsilon: None,
            is_boundary_named: !gauge.lattice().convention().has_preset_boundary(),
            scratch: Workspace::default(),
            solver_state: None,
            precision: PhantomData,
        };
        dirac.assemble(dirac.given(), dirac.boundary())?;
        Ok(dirac)
    }

    /// The same operator in the precision `Q`, for the inner iterations of a caller's own solver.
    ///
    /// # Errors
    /// [`Error::NotFinite`] with the first site that is too large for `Q`.
    pub fn convert<Q: LinkPrecision>(&self) -> Result<Dirac<Q>> {
        let gauge = self.gauge().convert()?;
        let clover = CloverField::<P>::new(self.given().clover).convert()?;
        self.on_fields(&gauge, &clover)
    }

    /// An operator with this one's mu, epsilon and boundary.
    fn on_fields<Q: LinkPrecision>(
        &self,
        gauge: &GaugeField<Q>,
        clover: &CloverField<Q>,
    ) -> Result<Dirac<Q>> {
        let mut dirac = Dirac::with_clover(gauge, clover, self.mu)?;
        dirac.set_boundary(self.boundary())?;
        dirac.is_boundary_named = self.is_boundary_named;
        dirac.set_epsilon(self.epsilon)?;
        Ok(dirac)
    }

    /// Changes kappa, and builds C again. It is then as a new operator with the same mu, epsilon and
    /// boundary, and has no workspace. A caller's own multigrid refreshes itself at the next solve.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if C was imported, or built from other links.
    pub fn set_kappa(&mut self, kappa: f64) -> Result<()> {
        self.rebuild_clover(CloverParameters { kappa, ..self.clover_parameters()? })
    }

    /// Changes csw, as [`Self::set_kappa`] does kappa.
    pub fn set_csw(&mut self, csw: f64) -> Result<()> {
        self.rebuild_clover(CloverParameters { csw, ..self.clover_parameters()? })
    }

    /// What gives C from the operator's links.
    fn clover_parameters(&self) -> Result<CloverParameters> {
        let Given { links, clover } = self.given();
        let is_of_links = clover.origin().is_none_or(|origin| origin == links.version());
        let csw = clover.csw().filter(|_| is_of_links).ok_or(Error::Unsupported(
            "changing kappa or csw of a clover term that was imported, or built from other links,",
        ))?;
        Ok(CloverParameters { kappa: clover.kappa, csw })
    }

    fn rebuild_clover(&mut self, parameters: CloverParameters) -> Result<()> {
        let gauge = self.gauge();
        *self = self.on_fields(&gauge, &CloverField::from_gauge(&gauge, parameters)?)?;
        Ok(())
    }

    /// Changes mu. Nothing is rebuilt.
    pub fn set_mu(&mut self, mu: f64) -> Result<()> {
        self.terms.a = self.terms.clover.twist("mu", mu)?;
        self.mu = mu;
        Ok(())
    }

    /// Makes it the operator of a non-degenerate doublet, or with `None` that of one flavour again.
    /// Nothing is rebuilt.
    ///
    /// T is then `C + 2 i kappa mu γ5 τ3 - 2 kappa epsilon τ1`, with epsilon in the units of mu. The
    /// members `2k` and `2k + 1` of a batch are the up and the down flavour, so every field must
    /// have an even number of them.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
    /// let free = GaugeField::<f64>::random(&lattice, 1, 0.0)?; // where C = 1
    /// let mut dirac = Dirac::new(&free, Parameters { kappa: 0.125, mu: 1.2, csw: 1.5 })?;
    /// dirac.set_epsilon(Some(2.0))?; // a = 0.3, e = 0.5
    ///
    /// let per_site = dirac.log_det(Sites::All)? / 256.0;
    /// assert!((per_site - 12.0 * f64::ln(1.0 + 0.09 - 0.25)).abs() < 1e-13);
    ///
    /// let up_and_down = SpinorField::random(&lattice, Sites::Odd.batch(2), 2)?;
    /// let mut output = up_and_down.zeros_like()?;
    /// dirac.apply(Operator::Schur { rho: 0.0 }, &up_and_down, &mut output)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_epsilon(&mut self, epsilon: Option<f64>) -> Result<()> {
        let lattice = self.lattice();
        lattice.ranks().compare("epsilon", epsilon.is_some())?;
        // It has the units of mu, but no γ5 whose sign depends on the basis.
        let sign = lattice.convention().gamma5_sign();
        let e = epsilon.map(|epsilon| self.terms.clover.twist("epsilon", epsilon)).transpose()?;
        self.terms.e = e.map(|e| sign * e);
        self.epsilon = epsilon;
        Ok(())
    }

    /// Changes the boundary condition. Nothing is rebuilt, unless time opens or closes or cF changes.
    pub fn set_boundary(&mut self, boundary: Boundary) -> Result<()> {
        self.lattice().ranks().compare_boundary(&boundary)?;
        boundary.check()?;
        if boundary.open != self.terms.boundary.open {
            self.assemble(self.given(), boundary)?;
        }
        self.terms.boundary = boundary;
        self.is_boundary_named = true;
        Ok(())
    }

    /// Fails if the links [have open boundaries](GaugeField::has_open_boundary), and the operator still
    /// has the antiperiodic boundary of a preset. Every application, solve and force checks this.
    ///
    /// # Errors
    /// [`Error::BoundaryNotNamed`], until [`Self::set_boundary`] has been called with any boundary.
    pub fn check_boundary(&self) -> Result<()> {
        let is_missing = self.terms.links.history.has_open_boundary && !self.is_boundary_named;
        if is_missing { Err(Error::BoundaryNotNamed) } else { Ok(()) }
    }

    /// Replaces the links, and builds C from them once: in its own memory, unless another handle
    /// shares that. The next solve rebuilds its copies in lower precisions, in their own memory too.
    ///
    /// # Errors
    /// A mismatch of device or lattice, or [`Error::Unsupported`] if C
    /// was imported.
    pub fn set_gauge(&mut self, gauge: &GaugeField<P>) -> Result<()> {
        if let Some(Given { mut clover, .. }) = self.replaced.clone() {
            CloverTerm::rebuild(&mut clover, &gauge.links)?;
            return self
                .assemble(Given { links: Arc::clone(&gauge.links), clover }, self.boundary());
        }
        CloverTerm::rebuild(&mut self.terms.clover, &gauge.links)?;
        self.terms.links = Arc::clone(&gauge.links);
        self.terms.clover.elimination(self.terms.eigenvalue())?;
        Ok(())
    }

    /// Frees all that it keeps from one call to the next: the workspace, the copies in lower precision,
    /// and a multigrid that its solves have set up by themselves.
    pub fn free_workspace(&mut self) {
        self.scratch = Workspace::default();
        self.solver_state = None;
    }

    /// The hopping parameter.
    pub fn kappa(&self) -> f64 {
        self.terms.clover.kappa
    }

    /// The Sheikholeslami-Wohlert coefficient; `None` if C was imported.
    pub fn csw(&self) -> Option<f64> {
        self.given().clover.csw()
    }

    /// The twisted mass, as it was given.
    pub fn mu(&self) -> f64 {
        self.mu
    }

    /// The epsilon of a doublet, as it was given; `None` for one flavour.
    pub fn epsilon(&self) -> Option<f64> {
        self.epsilon
    }

    /// The boundary condition.
    pub fn boundary(&self) -> Boundary {
        self.terms.boundary
    }

    /// The links.
    pub fn gauge(&self) -> GaugeField<P> {
        GaugeField::new(self.given().links)
    }

    /// The clover term, for the site operators and the log-determinant. It includes the counterterm
    /// of an open boundary.
    pub fn clover(&self) -> CloverField<P> {
        CloverField::new(Arc::clone(&self.terms.clover))
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.terms.lattice()
    }

    /// The sum of `ln |det(C² + a² - e²)|` over a parity, or over all sites, with `a = 2 kappa mu`
    /// and `e = 2 kappa epsilon` in kappa normalisation.
    ///
    /// It always counts two flavours: it is `ln |det T|` for a doublet, and otherwise
    /// `ln det T† T`, as [`CloverField::log_det`] is.
    ///
    /// # Errors
    /// [`Error::Singular`] with the first such site, and
    /// [`Error::Unsupported`] if time is open.
    pub fn log_det(&self, sites: impl Into<Sites>) -> Result<f64> {
        let sites = sites.into();
        self.arguments_of("Dirac::log_det").value("the sites", sites).compare()?;
        self.check_closed("the log-determinant with open boundaries")?;
        self.terms.clover.log_det(self.terms.eigenvalue(), sites)
    }

    /// The start of the comparison of a `call` on this operator.
    pub(crate) fn arguments_of(&self, call: &'static str) -> Arguments<'_> {
        self.add_to(self.lattice().arguments_of(call))
    }

    /// Adds it to the arguments of a call.
    pub(crate) fn add_to<'a>(&self, arguments: Arguments<'a>) -> Arguments<'a> {
        let DiracTerms { links, clover, a, e, boundary } = &self.terms;
        let Boundary { theta, last_slice, open } = *boundary;
        arguments
            .fields("the Dirac operator", [links.identity(), clover.identity()])
            .reals("mu", [*a])
            .reals("epsilon", *e)
            .reals("the boundary", theta.into_iter().chain(last_slice).chain(open))
            .value("whether the boundary was named", self.check_boundary().is_ok())
            .value(
                "the freeing of a workspace",
                (self.scratch.is_empty(), self.solver_state.is_none()),
            )
    }
}

/// A clone shares the links and C, and has a workspace of its own. Later changes to one do not reach
/// the other.
impl<P: LinkPrecision> Clone for Dirac<P> {
    fn clone(&self) -> Self {
        Self {
            terms: self.terms.clone(),
            replaced: self.replaced.clone(),
            scratch: Workspace::default(),
            solver_state: None,
            ..*self
        }
    }
}

impl<P: LinkPrecision> fmt::Debug for Dirac<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Dirac<{}>({:?}, kappa = {}, mu = {}",
            P::NAME,
            self.lattice(),
            self.kappa(),
            self.mu
        )?;
        if let Some(epsilon) = self.epsilon {
            write!(f, ", epsilon = {epsilon}")?;
        }
        write!(f, ")")
    }
}
