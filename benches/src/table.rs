//! Outcomes as a Markdown table.

use std::fmt;

use crate::results::{Outcome, Target};

const HEADINGS: [&str; 7] = ["Comparison", "A", "B", "A / B", "Quartiles", "Target", "Result"];

/// One row for each outcome, with the columns aligned for reading in a terminal.
pub fn table(outcomes: &[Outcome]) -> String {
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend(outcomes.iter().map(|outcome| cells(outcome).map(|it| it.replace('|', "\\|"))));
    let widths: [usize; 7] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    rows.insert(1, widths.map(|width| "-".repeat(width)));
    let line = |row: &[String; 7]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|\n"
    };
    rows.iter().map(line).collect()
}

fn cells(outcome: &Outcome) -> [String; 7] {
    let [low, median, high] = outcome.quartiles.map(three_digits);
    let timed = |(name, nanoseconds): &(String, f64)| format!("{name}: {}", time(*nanoseconds));
    [
        format!("{}, per {}", outcome.name, outcome.unit),
        timed(&outcome.numerator),
        timed(&outcome.denominator),
        median,
        format!("{low} to {high}"),
        match outcome.target {
            Target::None => String::new(),
            Target::AtMost(limit) => format!("at most {limit}"),
            Target::AtLeast(limit) => format!("at least {limit}"),
        },
        outcome.met().map_or("", |met| if met { "met" } else { "MISSED" }).to_owned(),
    ]
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(cells(self).join("  ").trim_end())
    }
}

fn time(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (size, unit) = units.into_iter().find(|it| nanoseconds >= it.0).unwrap_or((1.0, "ns"));
    format!("{} {unit}", three_digits(nanoseconds / size))
}

pub(crate) fn three_digits(value: f64) -> String {
    // 0.9996 rounds up into the next decade.
    let decimals = (2.0 - (value / 0.9995).log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}
