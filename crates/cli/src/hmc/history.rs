//! The trajectories of one run: their progress, their means, and where their time went.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::FormattedDuration;
use serde_json::{Value, json};
use twisted_clover::hmc::{MonomialReport, TrajectoryReport, mean_and_error};

use crate::hmc::input::{Input, Start};
use crate::{console, plot};

/// The most trajectories after a hot or cold start that the means leave out.
const MOST_LEFT_OUT: usize = 100;

pub(crate) struct History<'a> {
    input: &'a Input,
    /// The number of the first trajectory.
    first: u32,
    start: Instant,
    plaquettes: Vec<f64>,
    reports: Vec<TrajectoryReport>,
}

impl<'a> History<'a> {
    pub(crate) fn new(input: &'a Input, first: u32) -> Self {
        Self { input, first, start: Instant::now(), plaquettes: Vec::new(), reports: Vec::new() }
    }

    pub(crate) fn next_trajectory(&self) -> u32 {
        self.first + self.reports.len() as u32
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.reports.len() >= self.input.trajectories as usize
    }

    /// Adds a trajectory, and gives its line of progress.
    pub(crate) fn add(&mut self, report: TrajectoryReport, plaquette: f64) -> String {
        let verdict = if report.is_accepted { "accepted" } else { "rejected" };
        let (number, delta_h, seconds) =
            (self.next_trajectory(), report.delta_h, report.elapsed.as_secs_f64());
        self.reports.push(report);
        self.plaquettes.push(plaquette);
        let done = self.reports.len() as u32;
        let left =
            FormattedDuration(self.start.elapsed() / done * (self.input.trajectories - done));
        format!(
            "trajectory {number}: Delta H {delta_h:+.6}, {verdict}, plaquette {plaquette:.6}, \
             {seconds:.2} s, {left} left"
        )
    }

    /// The trajectories that the means leave out: those without an accept step, and the first fifth
    /// after a hot or cold start.
    fn left_out(&self) -> usize {
        let is_unthermalised = self.first == 0 && !matches!(self.input.start, Start::File(_));
        let fifth = if is_unthermalised { (self.reports.len() / 5).min(MOST_LEFT_OUT) } else { 0 };
        let without_accept_step = self.input.thermalisation.saturating_sub(self.first) as usize;
        without_accept_step.max(fifth).min(self.reports.len())
    }

    /// The key, the name, the mean and its error. There are none while the chain thermalises.
    fn means(&self) -> Vec<(&'static str, &'static str, (f64, f64))> {
        let reports = &self.reports[self.left_out()..];
        let series =
            |value: fn(&TrajectoryReport) -> f64| Vec::from_iter(reports.iter().map(value));
        let all = [
            ("acceptance", "acceptance", series(|it| it.is_accepted.into())),
            ("exp_minus_delta_h", "<exp(-Delta H)>", series(|it| (-it.delta_h).exp())),
            ("plaquette", "plaquette", self.plaquettes[self.left_out()..].to_vec()),
        ];
        let measured = all.into_iter().filter(|(.., series)| !series.is_empty());
        measured.map(|(key, name, series)| (key, name, mean_and_error(&series))).collect()
    }

    fn mean(&self, value: impl Fn(&TrajectoryReport) -> f64) -> f64 {
        self.reports.iter().map(value).sum::<f64>() / self.reports.len() as f64
    }

    /// The means for one trajectory of the monomial at this place: its squared force in tmLQCD's units,
    /// the iterations for its action and for its forces, and its seconds.
    fn costs(&self, place: usize) -> [f64; 4] {
        let values: [fn(&MonomialReport) -> f64; 4] = [
            |it| 2.0 * it.force_squared,
            |it| it.action_iterations as f64,
            |it| it.force_iterations as f64,
            |it| it.elapsed.as_secs_f64(),
        ];
        values.map(|value| self.mean(|report| value(&report.monomials[place])))
    }

    /// The mean seconds of a trajectory, by part. The last is outside the trajectories.
    fn seconds(&self) -> [(&'static str, f64); 5] {
        let mean = |time: fn(&TrajectoryReport) -> Duration| self.mean(|it| time(it).as_secs_f64());
        let whole = self.start.elapsed().as_secs_f64() / self.reports.len() as f64;
        [
            ("solves", mean(|it| it.solve_time.saturating_sub(it.setup_time))),
            ("set-ups", mean(|it| it.setup_time)),
            ("forces", mean(|it| it.force_time)),
            ("the rest", mean(|it| it.elapsed.saturating_sub(it.solve_time + it.force_time))),
            ("measurements, checks and files", whole - mean(|it| it.elapsed)),
        ]
    }

    pub(crate) fn print(&self) -> Result<()> {
        let longest = self.input.monomials.iter().map(|it| it.name.chars().count()).max();
        let width = longest.unwrap_or(0).clamp(8, 40);
        console::result(format_args!(
            "\n{:width$}  scale  force squared  iterations: action     force   seconds",
            "monomial"
        ))?;
        for (place, monomial) in self.input.monomials.iter().enumerate() {
            let [force, for_action, for_force, seconds] = self.costs(place);
            console::result(format_args!(
                "{:width$}  {:5}  {force:13.4e}  {for_action:18.0}  {for_force:8.0}  {seconds:8.3}",
                monomial.name, monomial.scale
            ))?;
        }
        let parts = self.seconds().map(|(part, seconds)| format!("{part} {seconds:.3}"));
        console::result(format_args!("seconds for a trajectory: {}", parts.join(", ")))?;

        let means = self.means();
        if !means.is_empty() {
            let (first, last) = (self.first as usize + self.left_out(), self.next_trajectory() - 1);
            console::result(format_args!("means of the trajectories {first} to {last}:"))?;
        }
        means.into_iter().try_for_each(|(_, name, (mean, error))| {
            let error = if error.is_finite() { format!(" +- {error:.6}") } else { String::new() };
            console::result(format_args!("  {name:16} {mean:.6}{error}"))
        })
    }

    pub(crate) fn json(&self) -> Value {
        let monomials = self.input.monomials.iter().enumerate().map(|(place, monomial)| {
            let [force_squared, action_iterations, force_iterations, seconds] = self.costs(place);
            json!({
                "name": monomial.name,
                "time_scale": monomial.scale,
                "force_squared": force_squared,
                "action_iterations": action_iterations,
                "force_iterations": force_iterations,
                "seconds": seconds,
            })
        });
        let mut report = json!({
            "first_trajectory": self.first,
            "left_out": self.left_out(),
            "plaquettes": self.plaquettes,
            "delta_h": self.delta_h(),
            "monomials": Value::from_iter(monomials),
            "seconds": Value::from_iter(self.seconds()),
        });
        for (key, _, (mean, error)) in self.means() {
            report[key] = json!({"mean": mean, "error": error});
        }
        report
    }

    pub(crate) fn svg(&self) -> Result<String> {
        let title = format!("Hybrid Monte Carlo on {}", self.input.extents);
        plot::history(&title, self.first, &self.plaquettes, &self.delta_h())
    }

    fn delta_h(&self) -> Vec<f64> {
        self.reports.iter().map(|report| report.delta_h).collect()
    }
}
