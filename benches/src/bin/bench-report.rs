//! Prints the ratios that the benchmarks have recorded.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;
use stackmap_benches::{chart, forget_outcomes, recorded_outcomes, table};

/// Prints the ratios recorded by `cargo bench` as one Markdown table.
#[derive(Parser)]
struct Arguments {
    /// Forget the recorded ratios instead, ahead of a new run
    #[arg(long, conflicts_with = "svg")]
    clear: bool,
    /// Also write a bar chart of the ratios that have a target
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

fn report(arguments: Arguments) -> io::Result<()> {
    if arguments.clear {
        return forget_outcomes();
    }
    let mut outcomes = match recorded_outcomes() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    if outcomes.is_empty() {
        return Err(io::Error::other("nothing has been measured; run `cargo bench` first"));
    }
    print!("{}", table(&outcomes));
    outcomes.retain(|outcome| outcome.met().is_some());
    arguments.svg.map_or(Ok(()), |path| fs::write(path, chart(&outcomes)))
}

fn main() -> ExitCode {
    match report(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
