//! What `--check` prints: the action that an input describes, and the memory that it needs.

use anyhow::Result;
use twisted_clover::Parameters;
use twisted_clover::hmc::Quark;

use crate::hmc::input::Input;
use crate::hmc::input::monomials::{Doublet, MonomialInput, Term};
use crate::{console, memory};

/// The bytes for each site of the lattice. Their sums lie up to a tenth above the peaks of Nf = 2+1+1 on
/// an H100, at 24³ × 48 with CG and at 32³ × 64 with a multigrid.
mod bytes {
    /// The links in all their copies, the momenta and the force.
    pub(super) const DYNAMICS: usize = 3000;
    /// The clover term of one kappa and csw, and the rounded copies of the operator.
    pub(super) const OPERATOR: usize = 1100;
    /// CG's workspace, for one flavour.
    pub(super) const WORKSPACE: usize = 950;
    /// A pseudofermion of one flavour.
    pub(super) const FLAVOUR: usize = 96;
    /// A doublet's solution and search direction, for one shift.
    pub(super) const SHIFT: usize = 480;
    /// What multi-shift CG takes beyond that if it begins in f64: in all, and for each larger shift.
    pub(super) const WORKSPACE_IN_F64: usize = 1500;
    pub(super) const SHIFT_IN_F64: usize = 192;
    /// A multigrid with the workspace of one source.
    pub(super) const MULTIGRID: usize = 3000;
    /// What a doublet's shift in the multigrid takes beyond that in CG.
    pub(super) const LOW_SHIFT: usize = 1100;
}
/// The most of a doublet's shifts that go through the multigrid together.
const LOW_SHIFTS: usize = 3;
/// From this many shifts on, CG begins in f64.
const MANY_SHIFTS: usize = 6;

pub(crate) fn print(input: &Input) -> Result<()> {
    let Input { extents, theta, integration, trajectories, .. } = input;
    console::result(format_args!(
        "{trajectories} trajectories with tau = {} on {extents}, theta = {theta:?}",
        integration.tau
    ))?;
    console::result("masses and rho are given here without the input's factor of 2 kappa")?;
    for (scale, scheme) in integration.scales.iter().enumerate() {
        console::result(format_args!("time scale {scale}: {scheme}"))?;
        for monomial in input.monomials.iter().filter(|it| it.scale == scale) {
            console::result(format_args!("  {}: {}", monomial.name, weight(monomial)))?;
        }
    }
    let [least, most] = memory_range(input).map(memory::with_unit);
    console::result(format_args!(
        "device memory of all ranks: about {least} with CG, and {most} with a multigrid"
    ))
}

fn weight(monomial: &MonomialInput) -> String {
    let weight = match &monomial.term {
        Term::Gauge(action) => format!("beta = {}, c1 = {}", action.beta, action.c1),
        Term::Determinant(quark) => format!("|det S|^2 at {}", couplings(*quark)),
        Term::Ratio { light, heavy } => {
            format!("|det S|^2 at {}, over that at {}", couplings(*light), couplings(*heavy))
        }
        Term::Rational { doublet, factors } => {
            format!("the poles {} to {} of {}", factors.start, factors.end - 1, fit(doublet))
        }
        Term::Correction(doublet) => format!("the correction of {}", fit(doublet)),
    };
    weight + if monomial.trace_log.is_some() { ", with its trace-log" } else { "" }
}

/// With bare masses.
fn couplings(
    Quark { parameters: Parameters { kappa, mu, csw }, rho, epsilon, .. }: Quark,
) -> String {
    let masses = [("mu", Some(mu)), ("rho", (rho != 0.0).then_some(rho)), ("epsilon", epsilon)];
    let bare = |(name, mass): (&str, Option<f64>)| {
        Some(format!(", {name} = {:.7}", mass? / (2.0 * kappa)))
    };
    format!(
        "kappa = {kappa}, csw = {csw}{}",
        String::from_iter(masses.into_iter().filter_map(bare))
    )
}

fn fit(doublet: &Doublet) -> String {
    let Doublet { quark, range: [low, high], fit } = doublet;
    let (degree, error) = (doublet.degree(), fit.error);
    format!(
        "a fit of degree {degree} on [{low}, {high}], good to {error:.1e}, at {}",
        couplings(*quark)
    )
}

/// The bytes without a multigrid, and with one.
fn memory_range(input: &Input) -> [f64; 2] {
    let (mut operators, mut flavours, mut shifts) = (Vec::new(), 0, 0);
    for monomial in &input.monomials {
        let (quarks, own_shifts) = match &monomial.term {
            Term::Gauge(_) => continue,
            Term::Determinant(quark) => (vec![*quark], 0),
            Term::Ratio { light, heavy } => (vec![*light, *heavy], 0),
            Term::Rational { doublet, factors } => (vec![doublet.quark], factors.len()),
            Term::Correction(doublet) => (vec![doublet.quark], doublet.degree()),
        };
        flavours += if own_shifts > 0 { 2 } else { 1 };
        shifts = shifts.max(own_shifts);
        for Parameters { kappa, csw, .. } in quarks.into_iter().map(|quark| quark.parameters) {
            if !operators.contains(&(kappa, csw)) {
                operators.push((kappa, csw));
            }
        }
    }
    let widest = if shifts > 0 { 2 } else { 1 };
    let with_cg = bytes::DYNAMICS
        + operators.len() * bytes::OPERATOR
        + widest * bytes::WORKSPACE
        + flavours * bytes::FLAVOUR
        + shifts * bytes::SHIFT;
    let in_f64 = match shifts {
        MANY_SHIFTS.. => bytes::WORKSPACE_IN_F64 + (shifts - 1) * bytes::SHIFT_IN_F64,
        _ => 0,
    };
    // The low shifts and CG in f64 take turns with their memory.
    let low_shifts = shifts.min(LOW_SHIFTS) * bytes::LOW_SHIFT;
    let multigrid = operators.len() * bytes::MULTIGRID + low_shifts.max(in_f64);
    let sites: f64 = input.extents.to_array().iter().map(|&extent| extent as f64).product();
    [with_cg + in_f64, with_cg + multigrid].map(|per_site| sites * per_site as f64)
}
