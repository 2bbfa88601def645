//! `stackmap`: inspects and checks the LLVM stack maps in a file.

mod arguments;
mod check;
mod dump;
mod input;
mod model;
mod names;
mod registers;
mod stats;
mod target;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

use arguments::Command;
use input::Input;
use model::Program;
use names::Escaped;

fn main() -> ExitCode {
    let command = arguments::parse();
    run(&command).unwrap_or_else(|error| {
        let line = format!("{}: {error:#}", command.source().display_name());
        // With standard error closed, the exit status is all that is left to say.
        let _ = writeln!(io::stderr(), "error: {}", Escaped(line.as_bytes()));
        ExitCode::FAILURE
    })
}

fn run(command: &Command) -> Result<ExitCode> {
    let bytes = input::read(command.source())?;
    let input = Input::parse(&bytes, command.source())?;
    let mut program = Program::new(&input);

    let mut out = BufWriter::new(io::stdout().lock());
    let mut status = ExitCode::SUCCESS;
    let written = match command {
        Command::Dump(options) => {
            dump::select(&mut program, options)?;
            dump::write(&mut out, &program, options)
        }
        Command::Check(_) => {
            let report = check::Report::new(&program);
            if report.has_findings() {
                status = ExitCode::FAILURE;
            }
            report.write(&mut out)
        }
        Command::Stats(_) => stats::write(&mut out, &program),
    };
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the output")
        }
        _ => Ok(status),
    }
}
