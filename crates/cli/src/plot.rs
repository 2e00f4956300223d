//! The pictures of a pion, of a gradient flow and of an HMC's history.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use plotters::chart::MeshStyle;
use plotters::coord::{
    Shift,
    ranged1d::{AsRangedCoord, ValueFormatter},
    types::RangedCoordf64,
};
use plotters::prelude::*;
use twisted_clover::{FlowScale, Pion};

use crate::ensemble::Estimate;

const INKS: [RGBColor; 5] = [
    RGBColor(0x1f, 0x5f, 0xa8),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x55, 0x55, 0x55),
];
const FONT: (&str, u32) = ("sans-serif", 18);
const MAX_LABELS: usize = 10;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(crate) fn svg_name(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg = text.to_lowercase().ends_with(".svg");
    is_svg.then(|| text.into()).ok_or("the plot is SVG, so its name must end in .svg")
}

/// For each pion, a value for each time slice that has one; and the axis for them.
struct Panel<'a> {
    name: &'a str,
    values: &'a [Vec<Option<f64>>],
    range: Range<f64>,
    label_count: usize,
    label: fn(&f64) -> String,
}

/// The correlator and its effective mass.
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
    side_by_side(title, |halves| {
        left.draw(&halves[0], pions)?;
        right.draw(&halves[1], pions)
    })
}

/// The mean of t² E with its error, and the charge of each field.
pub(crate) fn flow(
    title: &str,
    times: &[f64],
    energy: &[Estimate],
    charges: &[&[f64]],
) -> Result<String> {
    let end = times.iter().copied().fold(f64::EPSILON, f64::max);
    let edge = |sign: f64| {
        times.iter().zip(energy).map(move |(&t, it)| (t, it.value + sign * it.error.unwrap_or(0.0)))
    };
    let highest = edge(1.0).map(|(_, value)| value).fold(FlowScale::REFERENCE, f64::max);
    let widest = charges.concat().into_iter().map(f64::abs).fold(1.0, f64::max);
    side_by_side(title, |halves| {
        let mut left = axes(&halves[0], 0.0..end, 0.0..1.1 * highest)?;
        mesh(&mut left, "flow time t", "t² E").draw()?;
        let band: Vec<_> = edge(1.0).chain(edge(-1.0).rev()).collect();
        left.draw_series([Polygon::new(band, INKS[0].mix(0.25))])?;
        let reference = vec![(0.0, FlowScale::REFERENCE), (end, FlowScale::REFERENCE)];
        left.draw_series([
            PathElement::new(reference, INKS[4]),
            PathElement::new(Vec::from_iter(edge(0.0)), INKS[0].stroke_width(2)),
        ])?;

        let mut right = axes(&halves[1], 0.0..end, -1.1 * widest..1.1 * widest)?;
        mesh(&mut right, "flow time t", "topological charge Q").draw()?;
        right.draw_series(charges.iter().zip(INKS.iter().cycle()).map(|(charge, ink)| {
            PathElement::new(Vec::from_iter(times.iter().copied().zip(charge.iter().copied())), ink)
        }))?;
        Ok(())
    })
}

/// The plaquette and Delta H of each trajectory, from the number `first` on.
pub(crate) fn history(
    title: &str,
    first: u32,
    plaquettes: &[f64],
    delta_h: &[f64],
) -> Result<String> {
    let numbers = first..first + plaquettes.len() as u32;
    side_by_side(title, |halves| {
        for (half, (name, values)) in
            halves.iter().zip([("plaquette", plaquettes), ("ΔH", delta_h)])
        {
            let points = numbers.clone().zip(values.iter().copied());
            let points: Vec<_> = points.filter(|(_, value)| value.is_finite()).collect();
            let [low, high] = [f64::min, f64::max]
                .map(|pick| points.iter().map(|point| point.1).reduce(pick).unwrap_or(0.0));
            let margin = (0.05 * (high - low)).max(1e-6 * high.abs().max(1.0));
            let mut chart = axes(half, numbers.clone(), low - margin..high + margin)?;
            mesh(&mut chart, "trajectory", name).x_labels(5).draw()?;
            chart.draw_series([PathElement::new(points.clone(), INKS[0].mix(0.4))])?;
            chart.draw_series(points.into_iter().map(|it| Circle::new(it, 2, INKS[0].filled())))?;
        }
        Ok(())
    })
}

/// An SVG document of two halves.
fn side_by_side(title: &str, draw: impl FnOnce(&[Area]) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (1000, 440)).into_drawing_area();
        page.fill(&WHITE)?;
        draw(&page.margin(10, 0, 0, 0).titled(title, FONT)?.split_evenly((1, 2)))?;
        page.present()?;
    }
    Ok(svg)
}

type Chart<'a, 'b, X> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<X, RangedCoordf64>>;

fn axes<'a, 'b, X: AsRangedCoord>(
    area: &'a Area<'b>,
    x: X,
    y: Range<f64>,
) -> Result<Chart<'a, 'b, X::CoordDescType>> {
    Ok(ChartBuilder::on(area)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(72)
        .build_cartesian_2d(x, y)?)
}

fn mesh<'a, 'b, 'c, X: Ranged + ValueFormatter<X::ValueType>>(
    chart: &'c mut Chart<'a, 'b, X>,
    x_name: &str,
    y_name: &str,
) -> MeshStyle<'a, 'c, X, RangedCoordf64, SVGBackend<'b>> {
    let mut mesh = chart.configure_mesh();
    mesh.light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.12))
        .label_style(FONT)
        .x_desc(x_name)
        .y_desc(y_name);
    mesh
}

fn extreme(values: &[Vec<Option<f64>>], pick: fn(f64, f64) -> f64) -> f64 {
    values.iter().flatten().flatten().copied().reduce(pick).unwrap_or(0.0)
}

impl Panel<'_> {
    fn draw(self, area: &Area, pions: &[&Pion]) -> Result<()> {
        let mut chart = axes(area, 0..self.values[0].len() - 1, self.range)?;
        mesh(&mut chart, "time slice t", self.name)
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
