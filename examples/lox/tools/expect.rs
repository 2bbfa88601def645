//! Runs a directory of Lox programs against their expectation comments.

#[path = "../tests/suite/expectations.rs"]
mod expectations;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::Parser;

/// Runs a directory of Lox programs against their expectation comments.
#[derive(Parser)]
struct Arguments {
    directory: PathBuf,
    /// Files and directories to leave out, relative to the directory
    #[arg(long, value_delimiter = ',')]
    skip: Vec<PathBuf>,
    /// The implementation and its flags
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

fn main() -> ExitCode {
    let Arguments { directory, skip, command } = Arguments::parse();
    let mut programs = expectations::programs(&directory).unwrap_or_else(|error| {
        eprintln!("error: {}: {error}", directory.display());
        Vec::new()
    });
    programs.retain(|program| !skip.iter().any(|it| program.starts_with(directory.join(it))));
    let failures = programs.iter().filter_map(|program| {
        let mut implementation = Command::new(&command[0]);
        implementation.args(&command[1..]);
        expectations::check(implementation, program).err()
    });
    let failed = failures.inspect(|failure| println!("{failure}")).count();
    println!("{} of {} passed", programs.len() - failed, programs.len());
    if failed == 0 && !programs.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
