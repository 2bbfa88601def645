//! Outcomes as an SVG bar chart. The scale is logarithmic, and bars grow from a ratio of 1.

use crate::results::{Outcome, Target};
use crate::table::three_digits;

const LABEL_WIDTH: f64 = 520.0;
const PLOT_WIDTH: f64 = 380.0;
const WIDTH: f64 = LABEL_WIDTH + PLOT_WIDTH + 70.0;
const ROW_HEIGHT: usize = 22;
const TOP: usize = 52;

/// One bar for each outcome, with its target marked.
pub fn chart(outcomes: &[Outcome]) -> String {
    let exponents =
        outcomes.iter().flat_map(|it| [Some(it.median()), limit(it)]).flatten().map(f64::log10);
    let least = exponents.clone().fold(-1.0, f64::min).floor();
    let most = exponents.fold(0.3, f64::max);
    let x =
        |ratio: f64| (LABEL_WIDTH + PLOT_WIDTH * (ratio.log10() - least) / (most - least)).round();
    let height = TOP + ROW_HEIGHT * outcomes.len() + 8;

    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        text(
            WIDTH / 2.0,
            18,
            "middle",
            "Ratio of times. A black mark is a target; a red bar misses it.",
        ),
    ];
    for ratio in (least as i32..=most as i32).map(|exponent| 10f64.powi(exponent)) {
        lines.push(text(x(ratio), TOP - 8, "middle", &ratio.to_string()));
        lines.push(rectangle(x(ratio), TOP, 1.0, height - TOP, "lightgray"));
    }
    for (row, outcome) in outcomes.iter().enumerate() {
        let y = TOP + ROW_HEIGHT * row;
        let label =
            format!("{}: {} / {}", outcome.name, outcome.numerator.0, outcome.denominator.0);
        let (from, to) = (x(1.0), x(outcome.median()));
        let colour = if outcome.met() == Some(false) { "firebrick" } else { "steelblue" };
        lines.push(text(LABEL_WIDTH - 10.0, y + 15, "end", &label));
        lines.push(rectangle(from.min(to), y + 4, (from - to).abs().max(1.0), 14, colour));
        lines
            .extend(limit(outcome).map(|limit| rectangle(x(limit) - 1.0, y + 1, 2.0, 20, "black")));
        lines.push(text(WIDTH - 8.0, y + 15, "end", &three_digits(outcome.median())));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn limit(outcome: &Outcome) -> Option<f64> {
    match outcome.target {
        Target::None => None,
        Target::AtMost(limit) | Target::AtLeast(limit) => Some(limit),
    }
}

fn text(x: f64, y: usize, anchor: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{content}</text>"#)
}

fn rectangle(x: f64, y: usize, width: f64, height: usize, fill: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>"#)
}
