//! A comparison as a table with a bar in each row. Lengths are in pixels.

use svg::Document;
use svg::node::element::{Group, Line, Rectangle, Style, Text, Title};

use super::comparison::{Comparison, Times};
use super::quda::{SOURCES, USUAL_LATTICE};

const WIDTH: u32 = 800;
const MARGIN: u32 = 16;
const HEADER: u32 = 84;
const FOOTER: u32 = 64;
const ROW: u32 = 16;
/// Above and below the rows of a case.
const PADDING: u32 = 4;
/// Where a bar starts, and the length of the longest.
const BAR_START: u32 = 236;
const LONGEST_BAR: f64 = 360.0;
/// The right edges of the two columns of times.
const OURS: u32 = 704;
const QUDA: u32 = WIDTH - MARGIN;

/// The picture has its own background, because the viewer's scheme need not be that of the page.
const STYLE: &str = "\
text { font: 12px sans-serif; fill: #1f2328 }
.heading { font-size: 16px; font-weight: bold } .case { font-size: 14px }
.faint { fill: #59636e } .page { fill: #fff } .rule { stroke: #d1d9e0 } .par { stroke: #1f2328 }
.f64 { fill: #2f6fb7 } .f32 { fill: #2a9d8f } .fixed16 { fill: #e09f3e }
@media (prefers-color-scheme: dark) {
text { fill: #f0f6fc }
.faint { fill: #9198a1 } .page { fill: #0d1117 } .rule { stroke: #3d444d } .par { stroke: #f0f6fc }
}";

pub(super) fn of(Comparison { device, cases }: &Comparison) -> Document {
    let ratios = cases.iter().flat_map(|(_, rows)| rows).map(Times::ratio);
    let unit = LONGEST_BAR / ratios.fold(1.0, f64::max);
    let (mut table, mut bottom) = (Group::new(), HEADER);
    for (title, rows) in cases {
        let height = ROW * rows.len() as u32 + 2 * PADDING;
        table = table
            .add(line("rule", [MARGIN, bottom], [WIDTH - MARGIN, bottom]))
            .add(text(*title, MARGIN, bottom + height / 2 + 5).set("class", "case"));
        for (index, times) in (0..).zip(rows) {
            table = table.add(row(times, bottom + PADDING + index * ROW, unit));
        }
        bottom += height;
    }

    let heading = format!("QUDA's time over ours, on {device}");
    let lattice = format!(
        "Past the line, twisted-clover is faster. The lattice is {USUAL_LATTICE} unless stated."
    );
    let (par, height) = (BAR_START + unit.round() as u32, bottom + FOOTER);
    let page = Rectangle::new().set("width", WIDTH).set("height", height).set("rx", 6);
    Document::new()
        .set("viewBox", (0, 0, WIDTH, height))
        .set("width", WIDTH)
        .set("height", height)
        .add(Title::new(&heading))
        .add(Style::new(STYLE))
        .add(page.set("class", "page"))
        .add(text(heading, MARGIN, 28).set("class", "heading"))
        .add(text(lattice, MARGIN, 48).set("class", "faint"))
        .add(text("1: the same time", par, HEADER - 8).set("text-anchor", "middle"))
        .add(text_ending("twisted-clover", OURS, HEADER - 8))
        .add(text_ending("QUDA", QUDA, HEADER - 8))
        .add(table)
        .add(line("par", [par, HEADER - 4], [par, bottom]))
        .add(text(SOURCES[0], MARGIN, bottom + 28).set("class", "faint"))
        .add(text(SOURCES[1], MARGIN, bottom + 28 + ROW).set("class", "faint"))
}

/// `unit` is the length of a bar for equal times.
fn row(times: &Times, top: u32, unit: f64) -> Group {
    let baseline = top + ROW - 4;
    let length = (times.ratio() * unit).round() as u32;
    let bar = Rectangle::new().set("x", BAR_START).set("y", top + 2).set("height", ROW - 4);
    // The ratio of a short bar stands clear of the line at 1.
    let ratio_start = BAR_START + length.max(unit as u32) + 6;
    Group::new()
        .add(text_ending(times.precision, BAR_START - 6, baseline).set("class", "faint"))
        .add(bar.set("width", length).set("class", times.precision))
        .add(text(format!("{:.2}", times.ratio()), ratio_start, baseline))
        .add(text_ending(duration(times.ours), OURS, baseline))
        .add(text_ending(duration(times.quda), QUDA, baseline))
}

/// About as precise as QUDA's times.
fn duration(microseconds: f64) -> String {
    match microseconds {
        ..100.0 => format!("{} µs", (microseconds * 10.0).round() / 10.0),
        ..1e4 => format!("{microseconds:.0} µs"),
        ..1e6 => format!("{:.3} s", microseconds / 1e6),
        ..1e7 => format!("{:.2} s", microseconds / 1e6),
        _ => format!("{:.1} s", microseconds / 1e6),
    }
}

fn text(content: impl Into<String>, x: u32, baseline: u32) -> Text {
    Text::new(content).set("x", x).set("y", baseline)
}

fn text_ending(content: impl Into<String>, x: u32, baseline: u32) -> Text {
    text(content, x, baseline).set("text-anchor", "end")
}

fn line(class: &str, [x1, y1]: [u32; 2], [x2, y2]: [u32; 2]) -> Line {
    Line::new().set("class", class).set("x1", x1).set("y1", y1).set("x2", x2).set("y2", y2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_as_long_as_their_ratios_and_the_line_is_at_one() {
        let times = |precision, ours| Times { precision, ours, quda: 12.0 };
        let cases = vec![("T", vec![times("f64", 24.0), times("f32", 4.0)])];
        let picture = of(&Comparison { device: "<a card>".into(), cases }).to_string();
        let element = |class| picture.lines().find(|line| line.contains(class)).unwrap();
        assert!(element(r#"class="f64""#).contains(r#"width="60""#));
        assert!(element(r#"class="f32""#).contains(r#"width="360""#));
        assert!(element(r#"class="par""#).contains(&format!(r#"x1="{}""#, BAR_START + 120)));
        assert!(picture.contains("on &lt;a card&gt;"));
    }

    #[test]
    fn times_are_rounded_and_a_solve_is_in_seconds() {
        let texts = [7.538, 77.0, 281.56, 31_766.0, 423_353.7, 4.3e6, 14.9e6].map(duration);
        assert_eq!(texts, ["7.5 µs", "77 µs", "282 µs", "0.032 s", "0.423 s", "4.30 s", "14.9 s"]);
    }
}
