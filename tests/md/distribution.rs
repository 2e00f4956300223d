//! The heatbath draws from exp(-action), and overrelaxation keeps the action.

use twisted_clover::{GaugeAction, GaugeField, Heatbath};
use twisted_clover_oracle::sites;

use crate::setup::*;

#[test]
fn overrelaxation_moves_every_link_and_keeps_the_action() {
    for (action, extents) in [
        (WILSON, [2, 2, 2, 2]),
        (WILSON, [6, 2, 4, 10]),
        (SYMANZIK, [8, 4, 4, 4]),
        (IWASAKI, [4, 8, 4, 12]),
    ] {
        let start = GaugeField::random(&lattice(extents), 1, 0.5).unwrap();
        let mut chain = Heatbath::new(&start, action, 1).unwrap();
        let before = oracle_links(&chain);
        chain.overrelax().unwrap();
        let after = oracle_links(&chain);

        let [old, new] = [&before, &after].map(|links| oracle_action(action).of(links));
        assert!((new / old - 1.0).abs() < 1e-13, "{action:?} went from {old} to {new}");
        for site in sites(extents) {
            for direction in 0..4 {
                let change = after.at(site, direction) - before.at(site, direction);
                assert!(change.entries().iter().any(|entry| entry.norm() > 1e-3));
            }
        }
    }
}

/// Integrating by parts on a link gives `<-tr F²> = 8 β / 9 <Re tr W>` at any volume, where W sums the
/// loops that start with it. The ratio of the two sides has a standard error under 0.5 % here.
fn check_schwinger_dyson(action: GaugeAction) {
    let (extents, dense) = ([4; 4], oracle_action(action));
    let mut chain = after(10, &lattice(extents), action);
    let (mut force_squared, mut loop_trace) = (0.0, 0.0);
    for _ in 0..40 {
        chain.run(1).unwrap();
        let links = oracle_links(&chain);
        for site in sites(extents) {
            for direction in 0..4 {
                let loop_sum = dense.loop_sum(&links, site, direction);
                let force = dense.force(loop_sum);
                force_squared -= (force * force).trace().re;
                loop_trace += loop_sum.trace().re;
            }
        }
    }
    let ratio = force_squared / (8.0 * action.beta / 9.0 * loop_trace);
    assert!((ratio - 1.0).abs() < 0.012, "{action:?} gives the ratio {ratio}");
}

#[test]
fn each_action_meets_the_schwinger_dyson_identity() {
    [WILSON, SYMANZIK, IWASAKI].into_iter().for_each(check_schwinger_dyson);
}

/// The series is `β/18 + β²/216 + O(β⁴)`, and the standard error here 4e-4.
#[test]
fn the_plaquette_at_strong_coupling_follows_its_series() {
    for beta in [0.0, 1.0] {
        let mut chain = after(5, &lattice([4; 4]), GaugeAction::wilson(beta));
        let plaquette = mean_plaquette(&mut chain, 200);
        let series = beta / 18.0 + beta * beta / 216.0;
        assert!((plaquette - series).abs() < 1.5e-3, "{plaquette} at beta = {beta}");
    }
}

/// Each of a site's 3 x 8 physical modes holds an action of 1/2, so 6 β (1 - plaquette) is 12.
#[test]
fn the_plaquette_at_weak_coupling_follows_equipartition() {
    for beta in [1e3, 1e9] {
        let mut chain = after(20, &lattice([4; 4]), GaugeAction::wilson(beta));
        let action_per_site = 6.0 * beta * (1.0 - mean_plaquette(&mut chain, 100));
        assert!((action_per_site / 12.0 - 1.0).abs() < 0.01, "{action_per_site} at beta = {beta}");
    }
}
