//! Measured ratios, kept in a file because each benchmark is a process of its own.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a ratio should be.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Target {
    /// The ratio is only reported.
    None,
    /// The median must not exceed this.
    AtMost(f64),
    /// The median must reach this.
    AtLeast(f64),
}

/// One measured ratio.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub(crate) name: String,
    pub(crate) unit: String,
    /// A contender's name, and its median nanoseconds a unit.
    pub(crate) numerator: (String, f64),
    pub(crate) denominator: (String, f64),
    /// Of the rounds' ratios.
    pub(crate) quartiles: [f64; 3],
    pub(crate) target: Target,
}

impl Outcome {
    pub(crate) fn median(&self) -> f64 {
        self.quartiles[1]
    }

    /// Whether the ratio meets its target, if it has one.
    pub fn met(&self) -> Option<bool> {
        match self.target {
            Target::None => None,
            Target::AtMost(limit) => Some(self.median() <= limit),
            Target::AtLeast(limit) => Some(self.median() >= limit),
        }
    }

    fn key(&self) -> [&str; 3] {
        [&self.name, &self.numerator.0, &self.denominator.0]
    }
}

fn path() -> PathBuf {
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(target).join("bench-results.jsonl")
}

pub(crate) fn record(outcome: &Outcome) -> io::Result<()> {
    let line = serde_json::to_string(outcome)? + "\n";
    File::options().create(true).append(true).open(path())?.write_all(line.as_bytes())
}

/// The latest measurement of every ratio since [`forget_outcomes`], in order of first appearance.
pub fn recorded_outcomes() -> io::Result<Vec<Outcome>> {
    let mut outcomes = Vec::<Outcome>::new();
    for line in fs::read_to_string(path())?.lines() {
        let outcome: Outcome = serde_json::from_str(line)?;
        match outcomes.iter_mut().find(|earlier| earlier.key() == outcome.key()) {
            Some(earlier) => *earlier = outcome,
            None => outcomes.push(outcome),
        }
    }
    Ok(outcomes)
}

/// Discards everything recorded, so that the next report holds one run only.
pub fn forget_outcomes() -> io::Result<()> {
    fs::write(path(), "")
}
