//! The monomials that share a doublet's rational function, which together must give its whole weight.

use anyhow::{Result, bail, ensure};

use super::monomials::{Doublet, MonomialInput, Term};

pub(crate) struct Approximation {
    pub(crate) doublet: Doublet,
    /// The places of its monomials in the input.
    pub(crate) monomials: Vec<usize>,
    pub(crate) has_correction: bool,
}

pub(super) fn approximations(monomials: &[MonomialInput]) -> Result<Vec<Approximation>> {
    let mut found: Vec<Approximation> = Vec::new();
    for (place, MonomialInput { term, line, .. }) in monomials.iter().enumerate() {
        let (Term::Rational { doublet, .. } | Term::Correction(doublet)) = term else { continue };
        let known = found.iter().position(|it| it.doublet == *doublet).unwrap_or(found.len());
        if known == found.len() {
            let doublet = doublet.clone();
            found.push(Approximation { doublet, monomials: Vec::new(), has_correction: false });
        }
        let approximation = &mut found[known];
        approximation.monomials.push(place);
        if let Term::Correction(_) = term {
            ensure!(
                !approximation.has_correction,
                "line {line}: this doublet has a correction already"
            );
            approximation.has_correction = true;
        }
    }
    for Approximation { doublet, monomials: places, .. } in &found {
        check(doublet, &Vec::from_iter(places.iter().map(|&place| &monomials[place])))?;
    }
    Ok(found)
}

fn check(doublet: &Doublet, members: &[&MonomialInput]) -> Result<()> {
    let once = |what: &str, has: &dyn Fn(&MonomialInput) -> bool| {
        let lines: Vec<_> = members.iter().filter(|it| has(it)).map(|it| it.line).collect();
        match lines[..] {
            [_] => Ok(()),
            [first, second, ..] => {
                bail!("line {second}: the monomial of line {first} has {what} already")
            }
            [] => bail!(
                "line {}: no monomial with these couplings, range and degree has {what}",
                members[0].line
            ),
        }
    };
    for pole in 0..doublet.degree() {
        once(
            &format!("the pole {pole}"),
            &|monomial| matches!(&monomial.term, Term::Rational { factors, .. } if factors.contains(&pole)),
        )?;
    }
    if doublet.quark.parameters.csw == 0.0 {
        return Ok(());
    }
    once("AddTrLog = yes", &|monomial| monomial.trace_log.is_some())
}
