//! Pairs each of QUDA's times with the row of a benchmark run that times the same thing.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::quda::{Case, PRECISIONS};

#[derive(Debug, PartialEq)]
pub(super) struct Comparison {
    /// What the run was made on.
    pub(super) device: String,
    /// Each case's title, and its times.
    pub(super) cases: Vec<(&'static str, Vec<Times>)>,
}

/// Microseconds for one case in one precision.
#[derive(Debug, PartialEq)]
pub(super) struct Times {
    pub(super) precision: &'static str,
    pub(super) ours: f64,
    pub(super) quda: f64,
}

impl Times {
    pub(super) fn ratio(&self) -> f64 {
        self.quda / self.ours
    }
}

impl Comparison {
    /// A run that lacks a row is refused, so that a case that failed cannot drop out unseen.
    pub(super) fn new(run: &Value, cases: &[Case]) -> Result<Self> {
        let rows = run.as_array().context("not the output of `twisted-clover bench --json`")?;
        let cases = cases.iter().map(|case| Ok((case.title, times(rows, case)?)));
        let cases = cases.collect::<Result<_>>()?;
        let device = run[0]["device"].as_str().context("the first row has no `device`")?;
        Ok(Self { device: device.into(), cases })
    }

    /// With these `solves` at its head. `ours` has the `seconds` of each under its name.
    pub(super) fn after_solves(
        mut self,
        ours: &Value,
        solves: &[(&'static str, &str, f64)],
    ) -> Result<Self> {
        for (place, &(title, name, quda)) in solves.iter().enumerate() {
            let seconds = ours[name]["seconds"].as_f64().filter(|&time| time > 0.0);
            let seconds = seconds.with_context(|| format!("no seconds for {name}"))?;
            let times = Times { precision: "f64", ours: seconds * 1e6, quda: quda * 1e6 };
            self.cases.insert(place, (title, vec![times]));
        }
        Ok(self)
    }
}

fn times(rows: &[Value], case: &Case) -> Result<Vec<Times>> {
    let measured = PRECISIONS.into_iter().zip(case.microseconds);
    measured
        .filter_map(|(precision, quda)| Some((precision, quda?)))
        .map(|(precision, quda)| Ok(Times { precision, ours: time(rows, case, precision)?, quda }))
        .collect()
}

fn time(rows: &[Value], case: &Case, precision: &str) -> Result<f64> {
    let Case { name, extents: extents @ [x, y, z, t], sources, .. } = *case;
    let row = rows.iter().find(|row| {
        row["name"] == name
            && row["precision"] == precision
            && row["extents"] == json!(extents)
            && row["sources"] == sources
    });
    row.and_then(|row| row["microseconds"].as_f64()).filter(|&time| time > 0.0).with_context(|| {
        format!(
            "no time for {name}/{precision}/{x}x{y}x{z}x{t}/{sources}: run `twisted-clover bench \
             --json` on a GPU, without --filter or --extents"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chart::quda::case;

    const CASES: [Case; 1] = [case("T", "twist", [4, 4, 4, 8], 12, [None, Some(6.0), None])];

    fn row(name: &str, precision: &str, t: u32, sources: u32, microseconds: f64) -> Value {
        json!({
            "device": "a card",
            "name": name,
            "precision": precision,
            "extents": [4, 4, 4, t],
            "sources": sources,
            "microseconds": microseconds,
        })
    }

    /// Each differs from the wanted row in one field.
    fn near_misses() -> Vec<Value> {
        vec![
            row("twist-inverse", "f32", 8, 12, 1.0),
            row("twist", "f64", 8, 12, 1.0),
            row("twist", "f32", 4, 12, 1.0),
            row("twist", "f32", 8, 1, 1.0),
        ]
    }

    fn refusal(run: impl Into<Value>) -> String {
        Comparison::new(&run.into(), &CASES).unwrap_err().to_string()
    }

    #[test]
    fn a_row_must_match_in_name_precision_extents_and_sources() {
        let run = [near_misses(), vec![row("twist", "f32", 8, 12, 4.0)]].concat();
        let found = Comparison::new(&run.into(), &CASES).unwrap();
        let times = vec![Times { precision: "f32", ours: 4.0, quda: 6.0 }];
        assert_eq!(found, Comparison { device: "a card".into(), cases: vec![("T", times)] });
        assert_eq!(found.cases[0].1[0].ratio(), 1.5);
    }

    #[test]
    fn a_missing_time_is_named_by_its_label() {
        for run in [near_misses(), vec![], vec![row("twist", "f32", 8, 12, 0.0)]] {
            assert!(refusal(run).starts_with("no time for twist/f32/4x4x4x8/12: run `"));
        }
    }

    #[test]
    fn solves_come_first_and_none_may_be_missing() {
        let bench = || Comparison::new(&json!([row("twist", "f32", 8, 12, 4.0)]), &CASES).unwrap();
        let solves = [("A solve", "solve", 3.0)];
        let found = bench().after_solves(&json!({"solve": {"seconds": 1.5}}), &solves).unwrap();
        assert_eq!(
            (found.cases[0].0, found.cases[0].1[0].ratio(), found.cases.len()),
            ("A solve", 2.0, 2)
        );
        assert!(bench().after_solves(&json!({}), &solves).is_err());
    }

    #[test]
    fn other_json_is_refused() {
        let mut row = row("twist", "f32", 8, 12, 4.0);
        assert!(refusal(row.clone()).starts_with("not the output of"));
        row["device"].take();
        assert_eq!(refusal([row]), "the first row has no `device`");
    }
}
