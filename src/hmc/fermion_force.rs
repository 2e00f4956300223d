//! The force of the quarks, as a caller sees it.

use std::{fmt, iter, ops::Range};

use twisted_clover_kernels::md::bilinear::MOST_TERMS;

use crate::{
    base::{
        error::{Error, Result, finite},
        sites::{Parity, Sites},
    },
    device::tuning,
    dirac::handle::Dirac,
    field::{
        momentum::MomentumField,
        spinor::SpinorField,
        tiled::Workspace,
        view::{View, ViewMut},
    },
    hmc::force_sum::{BothParities, ForceSum},
    lattice::{arguments::Arguments, handle::Lattice},
    operator::{schur::Schur, stencil::Stencil, terms::DiracTerms},
};

/// A sum of fermion forces on one set of links, with the workspace that they take.
///
/// Each `add` call names a term of the action, at fixed spinors. The costly stage over the links
/// comes once for all of them, in [`MomentumField::add_fermion_force`]. The operators may differ in
/// everything but their links. Once it has seen the largest batch, it allocates nothing.
///
/// | Monomial | Solve | Force |
/// |---|---|---|
/// | `<φ, (S†S)⁻¹ φ>` | `X = (S†S)⁻¹ φ` | `add_norm` of X, with the weight -1 |
/// | `<S₂†φ, (S₁†S₁)⁻¹ S₂†φ>` | `X = (S₁†S₁)⁻¹ S₂†φ` | `add_bilinear` of `S₁ X - φ` and X, with -2 |
/// | `Σ r <φ, (S†S + s)⁻¹ φ>` | `X = (S†S + s)⁻¹ φ` | `add_norm` of the batch X, with each `-r` |
/// | `-log_det`, on the other parity | | `add_log_det`, with -1 |
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
/// let x = SpinorField::random(&lattice, Sites::Odd, 2)?;
///
/// let mut force = FermionForce::new(&lattice)?;
/// force.add_norm(&dirac, 0.0, &[-1.0], &x)?;
/// force.add_log_det(&dirac, -1.0, Sites::Even)?;
/// let mut momenta = MomentumField::zeros(&lattice)?;
/// momenta.add_fermion_force(-0.1, &mut force)?;
/// assert!(momenta.kinetic_energy()? > 0.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// A call that refuses its arguments leaves the sum as it was. Besides a mismatch of device, lattice
/// or shape, each `add` call gives [`Error::Unsupported`] for an operator whose time is open, whose C
/// was imported or built from other links than its own, or whose links are not those of the terms
/// before it.
pub struct FermionForce {
    sum: ForceSum,
    /// X and Y on the parity that a Schur operator eliminates.
    x_between: Workspace,
    y_between: Workspace,
    /// `S X`.
    product: Workspace,
}

impl FermionForce {
    /// An empty sum.
    pub fn new(lattice: &Lattice) -> Result<Self> {
        Ok(Self {
            sum: ForceSum::new(lattice)?,
            x_between: Workspace::default(),
            y_between: Workspace::default(),
            product: Workspace::default(),
        })
    }

    /// Adds the force of `Σ w Re <Y, M X>` for fields on all sites, or of `Σ w Re <Y, S X>` for fields
    /// on one parity, where S is [`Operator::Schur`](crate::Operator::Schur) with any rho.
    ///
    /// There is one weight for each source of the batch, or for each doublet.
    ///
    /// # Errors
    /// [`Error::WrongLength`] for another number of weights; on one parity, [`Error::Singular`] if T
    /// has no inverse on the other.
    pub fn add_bilinear(
        &mut self,
        dirac: &Dirac<f64>,
        weights: &[f64],
        y: &SpinorField<f64>,
        x: &SpinorField<f64>,
    ) -> Result<()> {
        self.arguments_of("add_bilinear", dirac, weights)
            .fields("the spinors of a force", [y.identity(), x.identity()])
            .compare()?;
        dirac.check_boundary()?;
        let terms = &dirac.terms;
        let (y, x) = (y.view(), x.view());
        let weights = self.weights_of_members(terms, weights, x, terms.clover.factor)?;
        y.space().check_is("y", x.space())?;
        if x.space().shape.sites == Sites::All {
            for group in groups(weights.len(), MOST_TERMS) {
                let whole = |field| halves(View::sources(field, group.clone())?);
                self.sum.add_bilinears(terms, &weights[group.clone()], whole(y)?, whole(x)?)?;
            }
            return Ok(());
        }
        let stencil = Stencil::new(terms);
        for group in groups(weights.len(), tuning::SCHUR_FORCE_GROUP) {
            let (y, x) = (y.sources(group.clone())?, x.sources(group.clone())?);
            let x_between = eliminated(stencil, x, &mut self.x_between)?;
            let y_between = eliminated(stencil.adjoint(), y, &mut self.y_between)?;
            let y = BothParities([y, y_between.view()]);
            let x = BothParities([x, x_between.view()]);
            self.sum.add_bilinears(terms, &weights[group], y, x)?;
        }
        Ok(())
    }

    /// Adds the force of `Σ w |S X|²`, for fields on one parity, where S is
    /// [`Operator::Schur`](crate::Operator::Schur) with this rho: [`Self::add_bilinear`] with
    /// `Y = 2 S X`, for one stencil less.
    ///
    /// # Errors
    /// As [`Self::add_bilinear`], and [`Error::NeedsOneParity`].
    pub fn add_norm(
        &mut self,
        dirac: &Dirac<f64>,
        rho: f64,
        weights: &[f64],
        x: &SpinorField<f64>,
    ) -> Result<()> {
        self.arguments_of("add_norm", dirac, weights)
            .reals("rho", [rho])
            .fields("the spinors of a force", [x.identity()])
            .compare()?;
        dirac.check_boundary()?;
        let terms = &dirac.terms;
        let x = x.view();
        let factor = 2.0 * terms.clover.factor.powi(2);
        let weights = self.weights_of_members(terms, weights, x, factor)?;
        x.space().parity()?;
        let stencil = Stencil::new(terms);
        let schur = Schur { stencil, extra_twist: terms.extra_twist(rho)? };
        for group in groups(weights.len(), tuning::SCHUR_FORCE_GROUP) {
            let x = x.sources(group.clone())?;
            let x_between = eliminated(stencil, x, &mut self.x_between)?;
            let mut y = self.product.reserve(x.space())?;
            let outer = schur.outer();
            outer.hop_plus_twist([1.0; 2], -stencil.kappa(), x_between.view(), x, &mut y)?;
            let y_between = eliminated(stencil.adjoint(), y.view(), &mut self.y_between)?;
            let y = BothParities([y.view(), y_between.view()]);
            let x = BothParities([x, x_between.view()]);
            self.sum.add_bilinears(terms, &weights[group], y, x)?;
        }
        Ok(())
    }

    /// Adds the force of `weight` times [`Dirac::log_det`] over these sites.
    ///
    /// # Errors
    /// [`Error::Singular`] with the first such site.
    pub fn add_log_det(
        &mut self,
        dirac: &Dirac<f64>,
        weight: f64,
        sites: impl Into<Sites>,
    ) -> Result<()> {
        let sites = sites.into();
        self.arguments_of("add_log_det", dirac, &[weight]).value("the sites", sites).compare()?;
        dirac.check_boundary()?;
        let terms = &dirac.terms;
        self.sum.check_takes(terms)?;
        self.sum.add_log_det(terms, finite("the weight", weight)?, sites)
    }

    /// Drops the terms so far, and with them its handle to their links.
    pub fn clear(&mut self) {
        self.lattice().ranks().note(("FermionForce::clear", self.sum.identity().serial));
        self.sum.clear();
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.sum.lattice()
    }

    /// Frees its spinors, and keeps the sum.
    pub(super) fn free_workspace(&mut self) {
        (self.x_between, self.y_between, self.product) = Default::default();
    }

    /// The start of the comparison of a `call` that adds a term.
    fn arguments_of(
        &self,
        call: &'static str,
        dirac: &Dirac<f64>,
        weights: &[f64],
    ) -> Arguments<'_> {
        dirac
            .add_to(self.lattice().arguments_of(call))
            .fields("the force", [self.sum.identity()])
            .value("the number of weights", weights.len())
            .reals("a weight", weights.iter().copied())
    }

    /// Checks the operator, `x` and the caller's weights, and gives each member its weight times
    /// `factor`.
    fn weights_of_members(
        &self,
        terms: &DiracTerms,
        weights: &[f64],
        x: View<'_>,
        factor: f64,
    ) -> Result<Vec<f64>> {
        self.sum.check_takes(terms)?;
        let shape = x.space().shape;
        x.space().check_is("x", terms.space(shape))?;
        let expected = terms.sources(x.space())?.shape.sources;
        if weights.len() != expected {
            return Err(Error::WrongLength { expected, found: weights.len() });
        }
        let of_members = weights.iter().flat_map(|weight| iter::repeat_n(weight, terms.flavours()));
        of_members.map(|&weight| Ok(factor * finite("a weight", weight)?)).collect()
    }
}

impl MomentumField {
    /// Adds `weight` times the sum of the terms in `force`, which is then empty. A step h of an
    /// integrator has the weight -h.
    ///
    /// # Errors
    /// A mismatch of device or lattice.
    pub fn add_fermion_force(&mut self, weight: f64, force: &mut FermionForce) -> Result<()> {
        force.sum.empty_into(weight, self)
    }
}

impl fmt::Debug for FermionForce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FermionForce({:?})", self.lattice())
    }
}

/// The members of a batch, at most `size` at a time. The first group is the largest, so it alone
/// can allocate.
fn groups(members: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..members).step_by(size).map(move |first| first..members.min(first + size))
}

fn halves(field: View<'_>) -> Result<BothParities<'_>> {
    Ok(BothParities([field.on(Parity::Even)?, field.on(Parity::Odd)?]))
}

/// `kappa T⁻¹ H field`: with this on the other parity, `M field` vanishes there.
fn eliminated<'a>(
    stencil: Stencil<'_>,
    field: View<'_>,
    memory: &'a mut Workspace,
) -> Result<ViewMut<'a>> {
    let mut between = memory.reserve(field.space().opposite())?;
    stencil.hop_inverse(stencil.kappa(), field, None, &mut between)?;
    Ok(between)
}
