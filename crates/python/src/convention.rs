//! Conventions, boundaries and gamma matrices.

use pyo3::prelude::*;
use twisted_clover::{self as tc, Complex, Gamma, LinkOrder, SiteOrder};

use crate::choice::{self, BASES, NORMALISATIONS, choose, name_of};
use crate::error::{Result, unknown, value_error};

/// The fields of the package's class of this name.
#[derive(FromPyObject, IntoPyObject)]
pub(crate) struct Boundary {
    theta: [f64; 4],
    last_slice: [f64; 4],
    cf: Option<f64>,
}

impl From<Boundary> for tc::Boundary {
    fn from(Boundary { theta, last_slice, cf }: Boundary) -> Self {
        let mut boundary = Self::on_last_slice(last_slice).with_theta(theta);
        boundary.open = cf;
        boundary
    }
}

impl From<tc::Boundary> for Boundary {
    fn from(boundary: tc::Boundary) -> Self {
        Self { theta: boundary.theta, last_slice: boundary.last_slice, cf: boundary.open }
    }
}

#[pyclass(frozen, eq, module = "twisted_clover._native")]
#[derive(PartialEq)]
pub(crate) struct Convention(pub(crate) tc::Convention);

#[pymethods]
impl Convention {
    #[new]
    fn new(
        preset: &str,
        basis: Option<&str>,
        normalisation: Option<&str>,
        boundary: Option<Boundary>,
        ipt: Option<Vec<u32>>,
    ) -> Result<Self> {
        if ipt.is_some() != preset.eq_ignore_ascii_case("openqcd") {
            return value_error("the preset 'openqcd' needs the table ipt, and no other takes it");
        }
        let presets = [
            ("default", tc::Convention::default()),
            ("quda", tc::Convention::quda()),
            ("chroma", tc::Convention::chroma()),
            ("tmlqcd", tc::Convention::tmlqcd()),
            ("grid", tc::Convention::grid()),
            ("openqcd", tc::Convention::openqcd(ipt.unwrap_or_default())),
        ];
        let mut convention = choose("the preset", preset, presets)?;
        if let Some(name) = basis {
            convention.basis = choose("the basis", name, BASES)?;
        }
        if let Some(name) = normalisation {
            convention.normalisation = choose("the normalisation", name, NORMALISATIONS)?;
        }
        if let Some(boundary) = boundary {
            convention.boundary = boundary.into();
        }
        Ok(Self(convention))
    }

    fn basis(&self) -> Result<&'static str> {
        name_of(self.0.basis, BASES)
    }

    fn normalisation(&self) -> Result<&'static str> {
        name_of(self.0.normalisation, NORMALISATIONS)
    }

    fn boundary(&self) -> Boundary {
        self.0.boundary.into()
    }

    fn site_order(&self) -> Result<&'static str> {
        match &self.0.site_order {
            SiteOrder::Lexicographic => Ok("lexicographic"),
            SiteOrder::EvenOdd => Ok("even-odd"),
            SiteOrder::ZFastest => Ok("z-fastest"),
            SiteOrder::Table(_) => Ok("table"),
            other => Err(unknown(other)),
        }
    }

    fn link_order(&self) -> Result<&'static str> {
        match self.0.link_order {
            LinkOrder::TimeLast | LinkOrder::TimeFirst => Ok("site-major"),
            LinkOrder::DirectionMajor => Ok("direction-major"),
            LinkOrder::AroundOddSites => Ok("around-odd-sites"),
            other => Err(unknown(other)),
        }
    }

    fn clover_reals(&self) -> &'static [usize] {
        self.0.clover_packing.reals_per_site()
    }
}

#[pyfunction]
pub(crate) fn kappa_from_mass(mass: f64) -> f64 {
    tc::kappa_from_mass(mass)
}

#[pyfunction]
pub(crate) fn gamma_names() -> [&'static str; 16] {
    Gamma::ALL.map(Gamma::name)
}

#[pyfunction]
pub(crate) fn gamma_matrix(name: &str, basis: &str) -> Result<[[Complex<f64>; 4]; 4]> {
    Ok(choice::gamma(name)?.matrix(choose("the basis", basis, BASES)?))
}
