//! APE and stout smearing of links.

use twisted_clover_kernels::{
    layout::tiles::Tiles,
    md::update::LARGEST_STEP,
    smearing::{ape::ApeArgs, flow::StageArgs, table},
};

use crate::{
    base::error::{Result, finite, require},
    field::gauge::GaugeField,
    gauge::smoothed_links::SmoothedLinks,
    lattice::{arguments::Arguments, steps::Steps},
};

/// The links that are smeared, and the directions in which their staples lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Directions {
    /// x, y and z, with four staples each. The time links stay, and no slice sees another.
    Space,
    /// All four, with six staples each.
    Spacetime,
}

/// How APE smearing returns to SU(3) from the sum M of a link and its staples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Projection {
    /// `M (M† M)^-1/2`, over the principal cube root of its determinant, as in QUDA.
    #[default]
    Polar,
    /// The V with the largest `Re tr(V† M)`, as in Chroma, MILC and tmLQCD. It takes longer.
    LargestTrace,
}

/// # Smearing
///
/// Σ is the sum of a link's staples. The links must be within 1e-5 of SU(3), but for the zeros of an
/// [open boundary](Self::has_open_boundary), which stay. A link that is not in SU(3) to rounding is
/// reunitarised first. Each call takes the memory of two more gauge fields, and returns one.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let gauge = GaugeField::random(&lattice, 1, 0.35)?;
/// let fat = gauge.ape(0.5, Directions::Space, Projection::Polar, 20)?;
/// let smooth = gauge.stout(0.12, Directions::Spacetime, 3)?;
/// assert!(gauge.plaquette()? < fat.plaquette()? && fat.plaquette()? < smooth.plaquette()?);
/// # Ok::<(), Error>(())
/// ```
impl GaugeField<f64> {
    /// The links after steps of `U = project(U + alpha Σ)`.
    ///
    /// # Errors
    /// [`Error::NotSpecialUnitary`](crate::Error::NotSpecialUnitary) or
    /// [`Error::Unprojectable`](crate::Error::Unprojectable), with the first such site.
    pub fn ape<'a>(
        &self,
        alpha: f64,
        directions: Directions,
        projection: Projection,
        steps: impl Into<Steps<'a>>,
    ) -> Result<Self> {
        let (lattice, mut steps) = (self.lattice(), steps.into());
        let arguments = self.arguments_of("ape", directions).reals("alpha", [alpha]);
        steps.compare_with(arguments.value("the projection", projection))?;
        finite("alpha", alpha)?;
        let link_weight = alpha.abs().max(1.0).recip();
        let staple_weight = alpha * link_weight;
        let maximises_trace = projection == Projection::LargestTrace;
        let mut links = self.to_smear(directions)?;
        lattice.checking_faults(|faults| {
            let args = |step| ApeArgs { step, link_weight, staple_weight, maximises_trace, faults };
            // SAFETY: beside the links, the kernel writes only the slot of the faults.
            steps.take(lattice, || unsafe { links.step(table::ape_step(), args) })
        })?;
        Ok(links.into_gauge())
    }

    /// The links after steps of `U = exp(rho A(Σ U†)) U`, where A is the traceless anti-Hermitian part.
    /// `rho` must be from -1e9 to 1e9.
    ///
    /// # Errors
    /// [`Error::NotSpecialUnitary`](crate::Error::NotSpecialUnitary) with the first such site.
    pub fn stout<'a>(
        &self,
        rho: f64,
        directions: Directions,
        steps: impl Into<Steps<'a>>,
    ) -> Result<Self> {
        let mut steps = steps.into();
        steps.compare_with(self.arguments_of("stout", directions).reals("rho", [rho]))?;
        require(rho.abs() <= LARGEST_STEP, "rho", rho, "from -1e9 to 1e9")?;
        let mut links = self.to_smear(directions)?;
        let args = |step| StageArgs {
            step,
            generators: Tiles::NONE,
            keep: 0.0,
            weight: -rho,
            is_last: true,
            open_ends: [StageArgs::NO_END; 2],
        };
        // SAFETY: these arguments have the kernel touch only the links.
        steps.take(self.lattice(), || unsafe { links.step(table::flow_stage(), args) })?;
        Ok(links.into_gauge())
    }

    fn arguments_of(&self, call: &'static str, directions: Directions) -> Arguments<'_> {
        let arguments =
            self.lattice().arguments_of(call).fields("the links", [self.links.identity()]);
        arguments.value("the directions of a smearing", directions)
    }

    fn to_smear(&self, directions: Directions) -> Result<SmoothedLinks> {
        SmoothedLinks::new(&self.links, if directions == Directions::Space { 3 } else { 4 }, 1)
    }
}
