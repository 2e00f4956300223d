//! A clover term on the device, in any storage, and what has been learnt about it.

use std::sync::{Arc, Mutex};

use twisted_clover_kernels::{
    faults::Faults,
    launch::Grid,
    layout::{
        caller::Window,
        caller_clover::CallerClover,
        tagged::TaggedClover,
        tiles::{Layers, Tiles},
    },
    slices::{self, open::CountertermArgs},
    transfer,
    variant::{CloverForm, SiteOp, Storage},
    wilson::{self, clover::CloverArgs, gauge::GaugeArgs},
};
use twisted_clover_site::elimination::SAFE_RANGE;

use crate::{
    base::{
        error::{Error, Result},
        geometry::divisor,
        pool::lock,
        precision::representable,
        sites::Sites,
    },
    device::{array::RawArray, launch::Call, tuning},
    field::{
        links::{AXES, LinkField, Version},
        tiled::Field,
        transfer::{Records, Transfer, TransferKernel},
        view::CloverBlocks,
    },
    lattice::{arguments::Identity, handle::Lattice},
};

/// The couplings in `C = 1 - kappa csw Σ_{m<n} γ_m γ_n F_mn`.
///
/// This struct will not gain fields, so write it as a literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CloverParameters {
    /// The hopping parameter; see [`kappa_from_mass`](crate::kappa_from_mass).
    pub kappa: f64,
    /// The Sheikholeslami-Wohlert coefficient.
    pub csw: f64,
}

pub(crate) struct CloverTerm {
    field: Field<CloverBlocks>,
    pub(crate) kappa: f64,
    /// What our operator is multiplied by to give the caller's.
    pub(crate) factor: f64,
    /// `None` for a term that was not built from links, and so has the general form.
    csw: Option<f64>,
    /// What an open boundary has added to the diagonal, on the slices 1 and T - 2.
    counterterm: f64,
    /// The links that it was built from, unless it has changed its precision since.
    origin: Option<Version>,
    known: Mutex<Known>,
}

/// The λ of a site term whose inverse takes those of `C + λ` and `C - λ`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FlavourEigenvalue {
    /// `λ = i a`.
    Twist(f64),
    /// The λ of a doublet whose epsilon is larger than its mu.
    Real(f64),
}

impl FlavourEigenvalue {
    fn unsigned(self) -> Self {
        match self {
            Self::Twist(a) => Self::Twist(a.abs()),
            Self::Real(lambda) => Self::Real(lambda.abs()),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Known {
    needs_pivoting: Option<bool>,
    /// The last real λ, and whether `C - λ` needs pivoting.
    needs_pivoting_at: Option<(f64, bool)>,
    /// For each parity, the last unsigned λ at which every block was found regular.
    regular_at: [Option<FlavourEigenvalue>; 2],
}

impl CloverTerm {
    /// Every site must be written before the term is used.
    unsafe fn unfilled(
        lattice: &Lattice,
        storage: Storage,
        kappa: f64,
        csw: Option<f64>,
    ) -> Result<Self> {
        lattice
            .arguments_of("a new clover term")
            .reals("kappa", [kappa])
            .reals("csw", csw)
            .value("the precision of a field", storage)
            .compare()?;
        let factor = lattice.convention().factor(storage, kappa)?;
        if let Some(csw) = csw {
            representable(storage, "csw", csw)?;
            representable(storage, "kappa csw", kappa * csw)?;
        }
        let sites = lattice.geometry().half_volume();
        let bytes = storage.clover_bytes(form_for(csw));
        // SAFETY: the caller's promise.
        let field = unsafe { Field::unfilled(lattice, storage, Sites::All.into(), sites, bytes) }?;
        let known = Mutex::default();
        Ok(Self { field, kappa, factor, csw, counterterm: 0.0, origin: None, known })
    }

    pub(crate) fn from_links(
        links: &LinkField,
        storage: Storage,
        parameters: CloverParameters,
    ) -> Result<Self> {
        links.identity().note();
        // A thread has a third of a site, and so cannot find its 16-bit scale: C is built in the
        // arithmetic of the links, and converted afterwards.
        if !builds_directly(links, storage) {
            return Self::from_links(links, links.storage().arithmetic(), parameters)?
                .convert(storage);
        }
        let CloverParameters { kappa, csw } = parameters;
        // SAFETY: building fills it.
        let mut term = unsafe { Self::unfilled(links.lattice(), storage, kappa, Some(csw)) }?;
        term.build(links, parameters)?;
        Ok(term)
    }

    /// Builds the term again from other links: in its own memory, unless somebody shares it.
    pub(crate) fn rebuild(term: &mut Arc<Self>, links: &LinkField) -> Result<()> {
        term.lattice()
            .arguments_of("CloverField::rebuild")
            .fields("the links and the clover term", [links.identity(), term.identity()])
            .compare()?;
        term.lattice().check_same(links.lattice())?;
        let csw =
            term.csw.ok_or(Error::Unsupported("rebuilding a clover term that was imported"))?;
        let parameters = CloverParameters { kappa: term.kappa, csw };
        let storage = term.storage();
        match links.lattice().sole_use(term)? {
            Some(own) if builds_directly(links, storage) => own.build(links, parameters)?,
            _ => *term = Arc::new(Self::from_links(links, storage, parameters)?),
        }
        Ok(())
    }

    /// The links must be such that [`builds_directly`].
    fn build(&mut self, links: &LinkField, parameters: CloverParameters) -> Result<()> {
        let lattice = links.lattice();
        self.origin = Some(links.version());
        self.known = Mutex::default();
        let args = GaugeArgs {
            clover: self.field.view_mut().tiles(),
            kappa_csw: (parameters.kappa * parameters.csw).into(),
            ..links.args()
        };
        let kernel = wilson::table::build_clover(links.storage(), links.form());
        let walk = tuning::clover_build_walk(lattice.geometry(), links.storage());
        let call = Call::new(kernel, Grid { walk, ..lattice.grid(AXES) }, args)?;
        // SAFETY: the term covers the grid and is borrowed exclusively; the links have their frame.
        unsafe { call.in_blocks_of(tuning::CLOVER_BUILD_WARPS).run(lattice.device()) }
    }

    pub(super) fn import(
        lattice: &Lattice,
        storage: Storage,
        kappa: f64,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<Self> {
        let parts = parts(lattice, arrays)?;
        // SAFETY: the first array fills the new term, and the second adds to it.
        unsafe {
            let mut term = Self::unfilled(lattice, storage, kappa, None)?;
            let tiles = term.field.view_mut().tiles();
            let ends = |array, window| {
                let to = Layers { tiles, is_first: array == 0 };
                (term.caller_clover(array, caller, window), to)
            };
            term.transfer(transfer::table::import_clover(caller, storage.hardware()))
                .import(&parts, ends)?;
            Ok(term)
        }
    }

    /// The arrays must be writable.
    pub(crate) unsafe fn export(&self, arrays: &[RawArray<'_>], caller: Storage) -> Result<()> {
        let parts = parts(self.lattice(), arrays)?;
        let ends = |array, window| (self.tagged(), self.caller_clover(array, caller, window));
        let kernel = transfer::table::export_clover(caller);
        // SAFETY: the term covers the grid, and the caller vouches for the arrays.
        unsafe { self.transfer(kernel).export(&parts, ends) }
    }

    fn transfer<From, To>(&self, kernel: TransferKernel<From, To>) -> Transfer<'_, From, To> {
        Transfer { lattice: self.lattice(), kernel, grid: self.lattice().grid(Sites::All) }
    }

    fn caller_clover(&self, array: usize, caller: Storage, window: Window) -> CallerClover {
        let convention = self.lattice().convention();
        let reals_per_word = if caller == Storage::F64 { 1 } else { 2 };
        let words = convention.clover_packing.reals_per_site()[array] / reals_per_word;
        CallerClover {
            records: self.lattice().site_records(window, &convention.site_order, Sites::All),
            normalisation: self.factor,
            words: divisor(words as u32),
            entries: convention.clover_packing.entries(array, convention.basis),
        }
    }

    pub(crate) fn convert(&self, storage: Storage) -> Result<Self> {
        self.identity().note();
        // SAFETY: it is filled at once.
        let mut copy = unsafe { Self::unfilled(self.lattice(), storage, self.kappa, self.csw) }?;
        self.recode_into(&mut copy)?;
        Ok(copy)
    }

    /// Makes `copy` the same as [`Self::convert`] to its storage, in its own memory if it can.
    pub(crate) fn convert_into(&self, copy: &mut Arc<Self>) -> Result<()> {
        self.lattice().check_same(copy.lattice())?;
        let storage = copy.storage();
        match self.lattice().sole_use(copy)? {
            Some(own) if (own.kappa, own.csw) == (self.kappa, self.csw) => self.recode_into(own)?,
            _ => *copy = self.convert(storage)?.into(),
        }
        Ok(())
    }

    /// `copy` must have this term's lattice and form.
    fn recode_into(&self, copy: &mut Self) -> Result<()> {
        let [from, to] = [self.storage(), copy.storage()].map(Storage::hardware);
        let kernel = match self.form() {
            CloverForm::Compact => transfer::table::convert_compact(to),
            CloverForm::General => transfer::table::convert_general(to),
        };
        copy.counterterm = self.counterterm;
        copy.origin = self.origin.filter(|_| from == to);
        copy.known = Mutex::default();
        // SAFETY: both terms cover the grid, in one form.
        unsafe { self.transfer(kernel).checked(self.tagged(), copy.field.view_mut().tiles()) }
    }

    /// The term with this counterterm in place of its own: itself, or a copy in the general form.
    pub(crate) fn with_counterterm(self: &Arc<Self>, counterterm: f64) -> Result<Arc<Self>> {
        if counterterm == self.counterterm {
            return Ok(Arc::clone(self));
        }
        let lattice = self.lattice();
        let added =
            representable(self.storage(), "2 kappa (cF - 1)", counterterm - self.counterterm)?;
        // SAFETY: both terms cover the grid, and the kernel fills the new one.
        unsafe {
            let mut sum = Self::unfilled(lattice, self.storage(), self.kappa, None)?;
            let args = CountertermArgs {
                clover: self.tiles(),
                output: sum.field.view_mut().tiles(),
                placement: *lattice.placement(),
                counterterm: added.into(),
            };
            let kernel = slices::table::add_counterterm(self.storage(), self.form());
            Call::new(kernel, lattice.grid(Sites::All), args)?.run(lattice.device())?;
            Ok(Arc::new(Self { counterterm, ..sum }))
        }
    }

    /// How `C ± λ` are inverted. The first call looks at every block, as does one with a new real λ.
    pub(crate) fn elimination(&self, lambda: FlavourEigenvalue) -> Result<SiteOp> {
        let known = *lock(&self.known);
        match lambda.unsigned() {
            FlavourEigenvalue::Twist(a) => {
                let needs_pivoting = known.needs_pivoting.map_or_else(|| self.survey(0.0), Ok)?;
                lock(&self.known).needs_pivoting = Some(needs_pivoting);
                Ok(if needs_pivoting || a > SAFE_RANGE { SiteOp::Pivoted } else { SiteOp::Solve })
            }
            FlavourEigenvalue::Real(lambda) => {
                let needs_pivoting = match known.needs_pivoting_at {
                    Some((last, needs_pivoting)) if last == lambda => needs_pivoting,
                    _ => self.survey(-lambda)?,
                };
                lock(&self.known).needs_pivoting_at = Some((lambda, needs_pivoting));
                Ok(if needs_pivoting { SiteOp::Pivoted } else { SiteOp::SolveHermitian })
            }
        }
    }

    /// Whether `C + diagonal` needs pivoting.
    fn survey(&self, diagonal: f64) -> Result<bool> {
        let lattice = self.lattice();
        let kernel = wilson::table::survey_clover(self.storage().arithmetic());
        let args =
            CloverArgs { diagonal: diagonal.into(), ..self.args(0.0, lattice.ignoring_faults()) };
        let call = Call::new(kernel, lattice.grid(Sites::All), args)?;
        // SAFETY: the term covers the grid.
        Ok(unsafe { lattice.reduce(call) }?[0] > 0.0)
    }

    /// Fails if a block on these sites is singular. Waits for the device only if the term needs
    /// pivoting, and then once for each λ.
    pub(crate) fn check_regular(&self, lambda: FlavourEigenvalue, sites: Sites) -> Result<()> {
        let lambda = lambda.unsigned();
        if self.elimination(lambda)? == SiteOp::Pivoted {
            let known = lock(&self.known).regular_at;
            if sites.parities().iter().any(|&parity| known[parity as usize] != Some(lambda)) {
                self.log_det(lambda, sites)?;
                for &parity in sites.parities() {
                    lock(&self.known).regular_at[parity as usize] = Some(lambda);
                }
            }
        }
        Ok(())
    }

    /// The sum of `ln |det(C² - λ²)|`.
    pub(crate) fn log_det(&self, lambda: FlavourEigenvalue, sites: Sites) -> Result<f64> {
        let lattice = self.lattice();
        lattice.ranks().note(sites);
        lattice.checking_faults(|faults| {
            let kernel = wilson::table::pivoted_log_det(self.storage().arithmetic());
            let of_square = |diagonal: f64, a: f64| -> Result<f64> {
                let args = CloverArgs { diagonal: diagonal.into(), ..self.args(a, faults) };
                let call = Call::new(kernel, lattice.grid(sites), args)?;
                // SAFETY: the term covers the grid.
                Ok(unsafe { lattice.reduce(call) }?[0])
            };
            match lambda {
                FlavourEigenvalue::Twist(a) => of_square(0.0, a),
                FlavourEigenvalue::Real(lambda) => {
                    Ok((of_square(lambda, 0.0)? + of_square(-lambda, 0.0)?) / 2.0)
                }
            }
        })
    }

    /// `(C² + a²)⁻¹`, in the general form.
    pub(crate) fn squared_inverse(&self, a: f64) -> Result<Self> {
        self.check_regular(FlavourEigenvalue::Twist(a), Sites::All)?;
        let lattice = self.lattice();
        // SAFETY: the kernel fills it.
        let inverse = unsafe { Self::unfilled(lattice, self.storage(), self.kappa, None) }?;
        let mut inverse = Self { factor: self.factor.powi(-2), ..inverse };
        lattice.checking_faults(|faults| {
            let kernel = wilson::table::pivoted_invert(self.storage().hardware());
            let args =
                CloverArgs { inverse: inverse.field.view_mut().tiles(), ..self.args(a, faults) };
            // SAFETY: both terms cover the grid.
            unsafe { Call::new(kernel, lattice.grid(Sites::All), args)?.run(lattice.device()) }
        })?;
        Ok(inverse)
    }

    fn args(&self, a: f64, faults: Faults) -> CloverArgs {
        let diagonal = 0.0.into();
        CloverArgs { clover: self.tagged(), inverse: Tiles::NONE, a: a.into(), diagonal, faults }
    }

    /// Our `a` for the caller's mu or epsilon, if all ranks have the same.
    pub(crate) fn twist(&self, name: &'static str, mu: f64) -> Result<f64> {
        self.lattice()
            .arguments_of("a new twist")
            .fields("the clover term", [self.identity()])
            .reals(name, [mu])
            .compare()?;
        self.lattice().convention().twist(self.storage(), name, self.kappa, mu)
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        self.field.lattice()
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.field.identity()
    }

    pub(crate) fn storage(&self) -> Storage {
        self.field.storage()
    }

    pub(crate) fn csw(&self) -> Option<f64> {
        self.csw
    }

    pub(crate) fn origin(&self) -> Option<Version> {
        self.origin
    }

    pub(crate) fn form(&self) -> CloverForm {
        form_for(self.csw)
    }

    pub(crate) fn tiles(&self) -> Tiles {
        self.field.view().tiles()
    }

    fn tagged(&self) -> TaggedClover {
        TaggedClover { array: self.tiles(), storage: self.storage(), form: self.form() }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.field.bytes()
    }
}

/// Whether the kernel that builds C from these links writes this storage.
fn builds_directly(links: &LinkField, storage: Storage) -> bool {
    storage.hardware() == links.storage().arithmetic()
}

fn form_for(csw: Option<f64>) -> CloverForm {
    if csw.is_some() { CloverForm::Compact } else { CloverForm::General }
}

fn parts<'a>(lattice: &Lattice, arrays: &[RawArray<'a>]) -> Result<Vec<Records<'a>>> {
    let reals = lattice.convention().clover_packing.reals_per_site();
    let sites = lattice.local_sites(Sites::All);
    let part = |(&array, &reals)| Records::local(lattice, array, sites, reals);
    lattice.ranks().agree(if reals.len() == arrays.len() {
        arrays.iter().zip(reals).map(part).collect()
    } else {
        Err(Error::Unsupported(
            "this number of arrays in this clover packing (Grid's has two, others one)",
        ))
    })
}
