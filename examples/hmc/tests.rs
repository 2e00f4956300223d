//! What can be checked in seconds. A wrong weight would show only in the plaquette of a long run.

use super::*;

fn with_flags(flags: &str) -> Result<Hmc> {
    Hmc::new(Options::parse_from(["hmc"].into_iter().chain(flags.split_whitespace())))
}

#[test]
fn the_pseudofermions_are_drawn_with_their_action() -> Result<()> {
    for flags in ["", "--multigrid"] {
        let mut hmc = with_flags(flags)?;
        let drawn = hmc.draw_fields(1)?;
        assert!((hmc.pseudofermion_action()? / drawn - 1.0).abs() < 1e-10);
    }
    Ok(())
}

#[test]
fn delta_h_falls_as_the_square_of_the_step() -> Result<()> {
    let (coarse, _) = with_flags("--steps 16")?.trajectory(1)?;
    let (fine, _) = with_flags("--steps 32")?.trajectory(1)?;
    assert!((coarse / fine - 4.0).abs() < 0.3, "{coarse} and {fine}");
    Ok(())
}

#[test]
fn a_rejection_restores_the_links_and_the_operator() -> Result<()> {
    let mut hmc = with_flags("--steps 1")?;
    let (links, log_det) = (hmc.links.gauge().to_vec()?, hmc.dirac.log_det(Sites::Even)?);
    let (delta_h, is_accepted) = hmc.trajectory(1)?;
    assert!(delta_h > 20.0 && !is_accepted, "{delta_h}");
    assert!(hmc.links.gauge().to_vec()? == links);
    assert_eq!(hmc.dirac.log_det(Sites::Even)?, log_det);
    Ok(())
}

#[test]
fn repeating_each_value_does_not_shrink_the_error() {
    let mut random = fastrand::Rng::with_seed(1);
    let independent: Vec<_> = (0..4000).map(|_| random.f64()).collect();
    let repeated: Vec<_> = independent.iter().flat_map(|&value| [value; 10]).collect();
    let expected = (1.0_f64 / 12.0 / 4000.0).sqrt();
    for series in [independent, repeated] {
        let (mean, error) = mean_and_error(&series);
        assert!((mean - 0.5).abs() < 3.0 * expected, "{mean}");
        assert!((error / expected - 1.0).abs() < 0.1, "{error}");
    }
}

#[test]
fn a_short_series_has_a_large_error() {
    assert_eq!(mean_and_error(&[0.5]), (0.5, f64::INFINITY));
    assert_eq!(mean_and_error(&[0.5; 3]), (0.5, f64::INFINITY));
    assert_eq!(mean_and_error(&[0.0, 2.0]), (1.0, 0.75_f64.sqrt()));
}
