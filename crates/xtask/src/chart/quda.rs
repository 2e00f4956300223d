//! QUDA's times. `docs/performance.md` says how they were taken.

pub(super) const SOURCES: [&str; 2] = [
    "QUDA develop, autotuned, measured separately on an H100 80GB HBM3. The solves on a dynamical field, smearing",
    "and the flow are of August 2026, with its multigrid tuned. The other rows are of October 2024 (9521952).",
];

/// The title, the name and QUDA's seconds of each solve on the dynamical field.
pub(super) const SOLVES: [(&str, &str, f64); 5] = [
    ("Light quark, multigrid", "solve-light", 0.24),
    ("The same, 12 sources", "twelve", 2.08),
    ("S†S, 2 κ ρ = 0.03", "normal-0.03", 0.659),
    ("Doublet, ten shifts", "ten-shifts", 8.79),
    ("The lowest three shifts", "lowest-three-shifts", 7.62),
];

/// What QUDA took for one case of `twisted-clover bench`.
pub(super) struct Case {
    /// The picture's name for the case.
    pub(super) title: &'static str,
    pub(super) name: &'static str,
    pub(super) extents: [u32; 4],
    pub(super) sources: u32,
    /// For each of [`PRECISIONS`] in which it was measured.
    pub(super) microseconds: [Option<f64>; 3],
}

pub(super) const PRECISIONS: [&str; 3] = ["f64", "f32", "fixed16"];

/// The lattice of a case whose title gives none.
pub(super) const USUAL_LATTICE: &str = "32³ × 64";
const USUAL: [u32; 4] = [32, 32, 32, 64];

pub(super) const CASES: [Case; 21] = [
    in_f64("Wilson flow", "flow", 1, 9.03),
    in_f64("APE smearing", "ape", 1, 2.45),
    in_f64("Stout smearing", "stout", 1, 3.49),
    in_f64("Gaussian smearing", "gaussian", 1, 0.558),
    case("Doublet T⁻¹ H", "doublet-hop-inverse", USUAL, 1, all(1008.0, 588.0, 389.0)),
    case("Doublet Schur", "doublet-schur", USUAL, 1, all(2122.0, 1070.0, 727.0)),
    in_f64("Force of a determinant", "force-determinant", 1, 22.4),
    in_f64("Force of ten shifts", "force-doublet", 10, 113.6),
    in_f64("Iwasaki force", "force-iwasaki", 1, 16.8),
    in_f64("Link update", "link-update", 1, 1.34),
    case("T = C + i a γ5", "twist", USUAL, 1, all(283.0, 143.0, 77.0)),
    case("T, 12 sources", "twist", USUAL, 12, all(1921.0, 951.0, 544.0)),
    case("T⁻¹", "twist-inverse", USUAL, 1, all(298.0, 159.0, 102.0)),
    case("T⁻¹, 12 sources", "twist-inverse", USUAL, 12, all(2904.0, 1632.0, 1081.0)),
    case("C from links", "clover-build", USUAL, 1, [Some(4077.0), Some(2178.0), None]),
    case("T⁻¹ H", "hop-inverse", USUAL, 1, all(697.0, 354.0, 246.0)),
    case("T⁻¹ H, 16⁴", "hop-inverse", [16; 4], 1, all(25.0, 12.5, 11.1)),
    case("T⁻¹ H, 48³ × 96", "hop-inverse", [48, 48, 48, 96], 1, all(3699.0, 1832.0, 1203.0)),
    case("T⁻¹ H, 12 sources", "hop-inverse", USUAL, 12, all(5912.0, 3189.0, 2627.0)),
    case("Symmetric Schur", "schur-symmetric", USUAL, 1, all(1451.0, 768.0, 529.0)),
    case("Mixed-precision CG", "solve", USUAL, 1, [None, Some(891e3), Some(646e3)]),
];

pub(super) const fn case(
    title: &'static str,
    name: &'static str,
    extents: [u32; 4],
    sources: u32,
    microseconds: [Option<f64>; 3],
) -> Case {
    Case { title, name, extents, sources, microseconds }
}

const fn in_f64(title: &'static str, name: &'static str, sources: u32, milliseconds: f64) -> Case {
    case(title, name, USUAL, sources, [Some(milliseconds * 1e3), None, None])
}

const fn all(double: f64, single: f64, half: f64) -> [Option<f64>; 3] {
    [Some(double), Some(single), Some(half)]
}
