//! Conventions and their presets.

use std::{ffi::c_int, mem::MaybeUninit, ptr};

use twisted_clover::{
    Basis, Boundary, CloverPacking, Convention, Extents, LinkOrder, Normalisation, SiteOrder,
};

use crate::{
    choice::{Choice, chosen, meanings},
    pointer::list,
    sized::{self, Growing, OutStruct},
    status::{Outcome, guard, twc_status, twc_status::*},
};

/// A lattice code. With its preset, a caller passes that code's arrays and parameters, and gets
/// what that code's operator gives. All are antiperiodic in time.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_preset {
    /// The order of files, the DeGrand-Rossi basis and kappa normalisation.
    TWC_PRESET_DEFAULT = 400,
    /// QUDA's host fields in QDP link order and QUDA_DIRAC_ORDER, with the sign in the links.
    TWC_PRESET_QUDA = 401,
    /// Chroma's default checkerboarded build, with the sign in the links.
    TWC_PRESET_CHROMA = 402,
    /// tmLQCD, with theta = 1 in time. mu and rho include 2 kappa.
    TWC_PRESET_TMLQCD = 403,
    /// Grid's lexicographic arrays.
    TWC_PRESET_GRID = 404,
    /// openQCD, with the sign in the links. The caller must add `site_table`.
    TWC_PRESET_OPENQCD = 405,
}

meanings!(twc_preset as fn() -> Convention {
    TWC_PRESET_DEFAULT => Convention::default,
    TWC_PRESET_QUDA => Convention::quda,
    TWC_PRESET_CHROMA => Convention::chroma,
    TWC_PRESET_TMLQCD => Convention::tmlqcd,
    TWC_PRESET_GRID => Convention::grid,
    TWC_PRESET_OPENQCD => || Convention::openqcd([]),
});

/// The order of sites, with j = x + X (y + Y (z + Z t)) and k = z + Z (y + Y (x + X t)). An array
/// of one parity holds its sites in the same order.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_site_order {
    /// j.
    TWC_SITE_ORDER_LEXICOGRAPHIC = 500,
    /// parity V / 2 + j / 2.
    TWC_SITE_ORDER_EVEN_ODD = 501,
    /// k.
    TWC_SITE_ORDER_Z_FASTEST = 502,
    /// `site_table[k]`.
    TWC_SITE_ORDER_BY_TABLE = 503,
}

meanings!(twc_site_order as Option<SiteOrder> {
    TWC_SITE_ORDER_LEXICOGRAPHIC => Some(SiteOrder::Lexicographic),
    TWC_SITE_ORDER_EVEN_ODD => Some(SiteOrder::EvenOdd),
    TWC_SITE_ORDER_Z_FASTEST => Some(SiteOrder::ZFastest),
    TWC_SITE_ORDER_BY_TABLE => None,
});

/// The order of links. Each is a row-major 3 x 3 complex matrix that points from x to x + mu.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_link_order {
    /// `[site][x, y, z, t]`.
    TWC_LINKS_TIME_LAST = 600,
    /// `[site][t, x, y, z]`.
    TWC_LINKS_TIME_FIRST = 601,
    /// `[x, y, z, t][site]`.
    TWC_LINKS_DIRECTION_MAJOR = 602,
    /// `[odd site][t, x, y, z][leaving, arriving]`.
    TWC_LINKS_AROUND_ODD_SITES = 603,
}

meanings!(twc_link_order as LinkOrder {
    TWC_LINKS_TIME_LAST => LinkOrder::TimeLast,
    TWC_LINKS_TIME_FIRST => LinkOrder::TimeFirst,
    TWC_LINKS_DIRECTION_MAJOR => LinkOrder::DirectionMajor,
    TWC_LINKS_AROUND_ODD_SITES => LinkOrder::AroundOddSites,
});

/// The gamma basis, and so the sign of mu.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_basis {
    /// The basis of Chroma, Grid and QUDA's host fields.
    TWC_BASIS_DEGRAND_ROSSI = 700,
    /// The basis of tmLQCD and openQCD.
    TWC_BASIS_TMLQCD = 701,
    /// The basis of QUDA's device fields. Clover blocks stay in the DeGrand-Rossi basis.
    TWC_BASIS_UKQCD = 702,
}

meanings!(twc_basis as Basis {
    TWC_BASIS_DEGRAND_ROSSI => Basis::DeGrandRossi,
    TWC_BASIS_TMLQCD => Basis::Tmlqcd,
    TWC_BASIS_UKQCD => Basis::Ukqcd,
});

/// The order within a site's two Hermitian 6 x 6 clover blocks.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_clover_packing {
    /// 72 reals. For each block, the diagonal, then the lower triangle by columns.
    TWC_CLOVER_QUDA = 800,
    /// 72 reals. Both diagonals, then for each block the lower triangle by rows.
    TWC_CLOVER_CHROMA = 801,
    /// Two arrays: 24 reals of complex diagonals, and 60 of upper triangles by rows.
    TWC_CLOVER_GRID = 802,
    /// 72 reals. For each block, the diagonal, then the upper triangle by rows.
    TWC_CLOVER_OPENQCD = 803,
    /// 108 reals. The upper left, upper right and lower right 3 x 3 matrices, each for both blocks.
    TWC_CLOVER_TMLQCD = 804,
}

meanings!(twc_clover_packing as CloverPacking {
    TWC_CLOVER_QUDA => CloverPacking::Quda,
    TWC_CLOVER_CHROMA => CloverPacking::Chroma,
    TWC_CLOVER_GRID => CloverPacking::Grid,
    TWC_CLOVER_OPENQCD => CloverPacking::OpenQcd,
    TWC_CLOVER_TMLQCD => CloverPacking::Tmlqcd,
});

/// The factor of the operator, and the units of mu and rho.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_normalisation {
    /// M = C + 2 i kappa mu g5 - kappa H.
    TWC_NORMALISATION_KAPPA = 900,
    /// The same M, with a mu and a rho that already include 2 kappa.
    TWC_NORMALISATION_KAPPA_SCALED_MU = 901,
    /// M, C, T and the asymmetric Schur operator are divided by 2 kappa.
    TWC_NORMALISATION_MASS = 902,
}

meanings!(twc_normalisation as Normalisation {
    TWC_NORMALISATION_KAPPA => Normalisation::Kappa,
    TWC_NORMALISATION_KAPPA_SCALED_MU => Normalisation::KappaWithScaledMu,
    TWC_NORMALISATION_MASS => Normalisation::Mass,
});

/// A fermion boundary condition: angles in units of pi, for x, y, z, t. All zero is periodic.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_boundary {
    /// exp(i pi theta / L) on every forward hop.
    pub theta: [f64; 4],
    /// exp(i pi last_slice) on the hop that leaves the last slice.
    pub last_slice: [f64; 4],
}

impl From<twc_boundary> for Boundary {
    fn from(angles: twc_boundary) -> Self {
        Self::on_last_slice(angles.last_slice).with_theta(angles.theta)
    }
}

/// Everything that differs between lattice codes. Start from twc_convention_init.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_convention {
    /// The struct's sizeof.
    pub size: usize,
    /// The order of sites.
    pub site_order: MaybeUninit<twc_site_order>,
    /// The order of links.
    pub link_order: MaybeUninit<twc_link_order>,
    /// The gamma basis.
    pub basis: MaybeUninit<twc_basis>,
    /// The order within a clover term.
    pub clover_packing: MaybeUninit<twc_clover_packing>,
    /// The factor of the operator.
    pub normalisation: MaybeUninit<twc_normalisation>,
    /// Non-zero if the caller's links include the phases of `boundary`. Import then takes them
    /// off, and export puts them back.
    pub links_carry_boundary: c_int,
    /// The boundary condition that a new Dirac operator starts with.
    pub boundary: twc_boundary,
    /// For TWC_SITE_ORDER_BY_TABLE, openQCD's `ipt` in host memory: a permutation that puts the
    /// even sites first. A lattice copies it.
    pub site_table: *const i32,
    /// Its number of entries: one for each site.
    pub site_table_length: usize,
    /// Non-zero if a new Dirac operator starts open in time: see twc_dirac_set_open_boundary.
    pub is_open: c_int,
    /// Zero. It stands where the struct would have padding.
    pub reserved: c_int,
    /// The cF of an open boundary, by default 1.
    pub cf: f64,
}

// SAFETY: it starts with its size, its 4-byte members come in pairs, and its enums are unchecked.
unsafe impl Growing for twc_convention {}

impl twc_convention {
    fn describing(convention: Convention) -> Outcome<Self> {
        let Boundary { theta, last_slice, .. } = convention.boundary;
        let order = Some(convention.site_order).filter(|by| !matches!(by, SiteOrder::Table(_)));
        Ok(Self {
            size: size_of::<Self>(),
            site_order: Choice::naming(&order)?,
            link_order: Choice::naming(&convention.link_order)?,
            basis: Choice::naming(&convention.basis)?,
            clover_packing: Choice::naming(&convention.clover_packing)?,
            normalisation: Choice::naming(&convention.normalisation)?,
            links_carry_boundary: convention.links_carry_boundary.into(),
            boundary: twc_boundary { theta, last_slice },
            site_table: ptr::null(),
            site_table_length: 0,
            is_open: 0,
            reserved: 0,
            cf: 1.0,
        })
    }

    /// The convention of a caller who holds the sites of `local`, or the default for null.
    pub(crate) unsafe fn read(theirs: *const Self, local: Extents) -> Outcome<Convention> {
        let mut convention = Convention::default();
        let defaults = Self::describing(convention.clone())?;
        // SAFETY: the header's rules.
        let given = unsafe { sized::read(theirs, defaults, "convention") }?;
        sized::check_unset(&given.reserved.to_ne_bytes(), "convention")?;
        let length = given.site_table_length;
        convention.site_order = match chosen(given.site_order)? {
            Some(order) => order,
            None if local.volume() == Some(length) && u32::try_from(length).is_ok() => {
                // SAFETY: the header's rules. A negative entry reads as one that is too large.
                let table = unsafe { list(given.site_table.cast(), length, "site_table") }?;
                SiteOrder::Table(table.into())
            }
            None => {
                let text = format!("the site table has {length} entries, for {local} sites");
                return Err(TWC_WRONG_LENGTH.because(text));
            }
        };
        convention.link_order = chosen(given.link_order)?;
        convention.basis = chosen(given.basis)?;
        convention.clover_packing = chosen(given.clover_packing)?;
        convention.normalisation = chosen(given.normalisation)?;
        convention.links_carry_boundary = given.links_carry_boundary != 0;
        convention.boundary = given.boundary.into();
        convention.boundary.open = (given.is_open != 0).then_some(given.cf);
        Ok(convention)
    }
}

/// Fills in `convention`, whose sizeof is `size`, for a lattice code. Any member may then be
/// changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_convention_init(
    convention: *mut twc_convention,
    size: usize,
    preset: MaybeUninit<twc_preset>,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let convention = unsafe { OutStruct::new(convention, size, "convention") }?;
        twc_convention::describing(chosen(preset)?()).map(|ours| convention.fill(ours))
    })
}
