//! The picture of a pion correlator and its effective mass.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use twisted_clover::Pion;

const INKS: [RGBColor; 5] = [
    RGBColor(0x1f, 0x5f, 0xa8),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x55, 0x55, 0x55),
];
const FONT: (&str, u32) = ("sans-serif", 18);
const MAX_LABELS: usize = 10;

/// For each pion, a value for each time slice that has one; and the axis for them.
struct Panel<'a> {
    name: &'a str,
    values: &'a [Vec<Option<f64>>],
    range: Range<f64>,
    label_count: usize,
    label: fn(&f64) -> String,
}

/// An SVG document with the two side by side.
pub(crate) fn pion(title: &str, pions: &[&Pion]) -> Result<String> {
    // The logarithmic axis of plotters has no labels under 1e-16, where a long lattice ends.
    let logarithm = |value: &f64| Some(value.log10()).filter(|power| power.is_finite());
    let powers: Vec<_> =
        pions.iter().map(|pion| pion.correlator.iter().map(logarithm).collect()).collect();
    let masses: Vec<_> = pions.iter().map(|pion| pion.effective_mass()).collect();
    let lowest = extreme(&powers, f64::min).floor();
    let highest = extreme(&powers, f64::max).floor() + 1.0;
    let left = Panel {
        name: "correlator C(t)",
        values: &powers,
        range: lowest..highest,
        label_count: MAX_LABELS.min(1 + (highest - lowest) as usize),
        label: |power| format!("1e{}", power.round() as i32),
    };
    let right = Panel {
        name: "effective mass a m(t)",
        values: &masses,
        range: 0.0..1.1 * extreme(&masses, f64::max).max(0.1),
        label_count: MAX_LABELS,
        label: |mass| format!("{mass:.2}"),
    };

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (1000, 440)).into_drawing_area();
        page.fill(&WHITE)?;
        let halves = page.margin(10, 0, 0, 0).titled(title, FONT)?.split_evenly((1, 2));
        left.draw(&halves[0], pions)?;
        right.draw(&halves[1], pions)?;
        page.present()?;
    }
    Ok(svg)
}

fn extreme(values: &[Vec<Option<f64>>], pick: fn(f64, f64) -> f64) -> f64 {
    values.iter().flatten().flatten().copied().reduce(pick).unwrap_or(0.0)
}

impl Panel<'_> {
    fn draw(self, area: &DrawingArea<SVGBackend, Shift>, pions: &[&Pion]) -> Result<()> {
        let mut chart = ChartBuilder::on(area)
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(72)
            .build_cartesian_2d(0..self.values[0].len() - 1, self.range)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.12))
            .label_style(FONT)
            .x_desc("time slice t")
            .y_desc(self.name)
            .y_labels(self.label_count)
            .y_label_formatter(&self.label)
            .draw()?;
        for ((values, pion), ink) in self.values.iter().zip(pions).zip(INKS.iter().cycle()) {
            let points = values.iter().enumerate().filter_map(|(t, value)| Some((t, (*value)?)));
            chart
                .draw_series(points.map(|point| Circle::new(point, 4, ink.filled())))?
                .label(format!("mu = {}", pion.mu))
                .legend(|(x, y)| Circle::new((x + 10, y), 4, ink.filled()));
        }
        if pions.len() > 1 {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::UpperMiddle).label_font(FONT).draw()?;
        }
        Ok(())
    }
}
