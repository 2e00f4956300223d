//! Links that move with their momenta.

use std::{fmt, mem, sync::Arc};

use twisted_clover_kernels::{
    layout::{links::Links, tiles::Tiles},
    md::update::LARGEST_STEP,
    variant::{LinkForm, Storage},
};

use crate::{
    base::error::{Result, require},
    field::{gauge::GaugeField, links::LinkField, momentum::MomentumField},
    lattice::{arguments::Identity, handle::Lattice},
};

/// The depth of the links' frame: as far as rectangles reach.
const FRAME_DEPTH: u32 = 2;
/// One spare field for the start of a trajectory, and one for the links of the operators.
const MOST_SPARES: usize = 2;

/// SU(3) links in `f64` that change in place, for molecular dynamics.
///
/// [`Self::gauge`] lends the links as they are now to an operator, or keeps them for a rejection,
/// without a copy. While such a field exists, an update writes to other memory, which comes back
/// into use when the last handle to it is gone. So a trajectory takes the memory of three gauge
/// fields, and allocates nothing once it has them.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let action = GaugeAction::iwasaki(2.6);
/// let mut links = EvolvingGauge::new(&GaugeField::random(&lattice, 1, 0.35)?)?;
/// let mut momenta = MomentumField::zeros(&lattice)?;
/// momenta.set_gaussian(1, 0)?;
///
/// let before = momenta.kinetic_energy()? + links.action(action)?;
/// links.update(0.005, &momenta)?;
/// momenta.add_gauge_force(-0.01, &links, action)?;
/// links.update(0.005, &momenta)?;
/// let after = momenta.kinetic_energy()? + links.action(action)?;
/// assert!((after - before).abs() < 0.01);
/// # Ok::<(), Error>(())
/// ```
pub struct EvolvingGauge {
    links: Arc<LinkField>,
    /// Earlier links. Others may still hold them.
    spares: Vec<Arc<LinkField>>,
}

impl EvolvingGauge {
    /// Links that start from a copy of `gauge`. If that is in SU(3) to rounding it keeps its bits, and
    /// otherwise, as from a file in `f32`, the copy is reunitarised.
    ///
    /// # Errors
    /// [`Error::NotSpecialUnitary`](crate::Error::NotSpecialUnitary) with the first such site.
    pub fn new(gauge: &GaugeField<f64>) -> Result<Self> {
        Ok(Self { links: gauge.links.copy_to_evolve(FRAME_DEPTH)?.into(), spares: Vec::new() })
    }

    /// Replaces the links with a copy of `gauge` like that of [`Self::new`], as after a rejection.
    ///
    /// # Errors
    /// As [`Self::new`], and a mismatch of device or lattice.
    pub fn set_gauge(&mut self, gauge: &GaugeField<f64>) -> Result<()> {
        self.lattice()
            .arguments_of("EvolvingGauge::set_gauge")
            .fields("the links", [self.identity(), gauge.links.identity()])
            .compare()?;
        self.lattice().check_same(gauge.lattice())?;
        // SAFETY: all our fields were made to evolve.
        self.replace(|_, target| unsafe { gauge.links.copy_special_unitary(target) })
    }

    /// The links as they are now. Like every gauge field it never changes, so an operator needs
    /// [`Dirac::set_gauge`](crate::Dirac::set_gauge) whenever these links have.
    pub fn gauge(&self) -> GaugeField<f64> {
        GaugeField::new(Arc::clone(&self.links))
    }

    /// `U = exp(step P) U`, to rounding, and reunitarised. It first waits for the device, to see
    /// that the momenta are finite. The step must be from -1e9 to 1e9.
    ///
    /// # Errors
    /// A mismatch of device or lattice, or [`Error::NotFinite`](crate::Error::NotFinite) with the
    /// first such site of the momenta.
    pub fn update(&mut self, step: f64, momenta: &MomentumField) -> Result<()> {
        self.lattice()
            .arguments_of("EvolvingGauge::update")
            .fields("the links and the momenta", [self.identity(), momenta.identity()])
            .reals("the step", [step])
            .compare()?;
        self.lattice().check_same(momenta.lattice())?;
        require(step.abs() <= LARGEST_STEP, "the step", step, "from -1e9 to 1e9")?;
        self.move_links(step, momenta.finite_tiles()?)
    }

    /// Puts every link in SU(3) to rounding, by Gram-Schmidt, as each update does.
    pub fn reunitarise(&mut self) -> Result<()> {
        self.identity().note();
        self.move_links(0.0, Tiles::NONE)
    }

    /// The mean of `Re tr / 3` over all plaquettes.
    pub fn plaquette(&self) -> Result<f64> {
        self.links.plaquette()
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.links.lattice()
    }

    pub(super) fn identity(&self) -> Identity<'_> {
        self.links.identity()
    }

    /// The links, in two rows and in a frame as deep as any action reaches.
    pub(super) fn links(&self) -> Links {
        self.links.links()
    }

    fn move_links(&mut self, step: f64, momenta: Tiles) -> Result<()> {
        let lattice = self.lattice().clone();
        let write = |from: Links, moved: &mut LinkField| moved.set_moved(from, step, momenta);
        match lattice.sole_use(&mut self.links)? {
            Some(own) => write(own.links(), own),
            None => self.replace(write),
        }
    }

    /// Has `fill` write new links to other memory, given the old. If it fails, the old ones stay.
    fn replace(&mut self, fill: impl FnOnce(Links, &mut LinkField) -> Result<()>) -> Result<()> {
        let lattice = self.lattice().clone();
        let old = self.links();
        for spare in &mut self.spares {
            if let Some(target) = lattice.sole_use(spare)? {
                fill(old, target)?;
                mem::swap(&mut self.links, spare);
                return Ok(());
            }
        }
        // SAFETY: it is filled at once.
        let mut target =
            unsafe { LinkField::unfilled(&lattice, Storage::F64, LinkForm::TwoRows, FRAME_DEPTH) }?;
        fill(old, &mut target)?;
        if self.spares.len() == MOST_SPARES {
            self.spares.remove(0);
        }
        self.spares.push(mem::replace(&mut self.links, target.into()));
        Ok(())
    }
}

impl fmt::Debug for EvolvingGauge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EvolvingGauge({:?})", self.lattice())
    }
}
