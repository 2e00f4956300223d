//! A field that another program made, from the folder in `TWISTED_CLOVER_FILES`.

use std::{env, path::PathBuf};

use twisted_clover_io::read_gauge;
use twisted_clover_testkit::setup::Case;

use crate::{light::LIGHT, solving::Solving};

/// S then has eigenvalues with negative real parts, which only a fitted smoother copes with.
#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn past_the_critical_kappa_on_a_thermalised_field() {
    let folder = env::var_os("TWISTED_CLOVER_FILES").expect("TWISTED_CLOVER_FILES is not set");
    let gauge = read_gauge::<f64>(PathBuf::from(folder).join("szin_6x6x6x6.nersc")).unwrap();
    let case =
        Case { extents: gauge.extents.to_array(), kappa: 0.16, mu: 0.00072, csw: 1.69, ..LIGHT };
    Solving::new(case.with_links(gauge.values)).solve_noise().within(60);
}
