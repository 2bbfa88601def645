//! Times implementations against each other, interleaving their runs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times whole processes. Each ratio is a peer's time over the first implementation's, as the
/// median and range over the rounds: above 1, the first is faster.
#[derive(Parser)]
struct Arguments {
    /// An implementation. It runs each program's namesake with its own extension
    #[arg(long = "with", value_name = "NAME.EXTENSION=COMMAND", required = true, value_parser = Implementation::parse)]
    implementations: Vec<Implementation>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Fail unless every run of a program prints the same
    #[arg(long)]
    same_output: bool,
    /// A program that runs for a fixed time, and the line of its output that counts its work
    #[arg(long, value_name = "NAME:LINE")]
    counted: Vec<String>,
    #[arg(required = true)]
    programs: Vec<PathBuf>,
}

#[derive(Clone)]
struct Implementation {
    name: String,
    extension: String,
    command: Vec<String>,
}

impl Implementation {
    fn parse(text: &str) -> std::result::Result<Self, &'static str> {
        let parts = text
            .split_once('=')
            .and_then(|(label, command)| Some((label.rsplit_once('.')?, command)));
        let ((name, extension), command) =
            parts.filter(|(_, it)| !it.trim().is_empty()).ok_or("write it like node.js=node")?;
        let command = command.split_whitespace().map(String::from).collect();
        Ok(Self { name: name.into(), extension: extension.into(), command })
    }

    /// Gives the seconds and the output.
    fn run(&self, program: &Path) -> Result<(f64, String)> {
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .arg(program.with_extension(&self.extension))
            .stdin(Stdio::null());
        let started = Instant::now();
        let run = command.output().map_err(|error| format!("{}: {error}", self.name))?;
        let seconds = started.elapsed().as_secs_f64();
        if !run.status.success() {
            let errors = String::from_utf8_lossy(&run.stderr);
            return Err(format!(
                "{}: {}: {}",
                self.name,
                run.status,
                errors.lines().next().unwrap_or("")
            )
            .into());
        }
        Ok((seconds, String::from_utf8(run.stdout)?))
    }
}

/// The least, the median and the greatest.
fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [0, samples.len() / 2, samples.len() - 1].map(|index| samples[index])
}

/// For each implementation, its seconds in each round: in all, or for 1,000 units of counted work.
fn measure(arguments: &Arguments, program: &Path, name: &str) -> Result<Vec<Vec<f64>>> {
    let line = arguments.counted.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix(':'));
    let line = line.map(str::parse::<usize>).transpose()?;
    let (mut times, mut first_output) = (vec![Vec::new(); arguments.implementations.len()], None);
    for _ in 0..arguments.rounds {
        for (implementation, times) in arguments.implementations.iter().zip(&mut times) {
            let (mut seconds, output) = implementation.run(program)?;
            if let Some(line) = line {
                let count =
                    output.lines().nth(line.wrapping_sub(1)).ok_or("it printed no count")?;
                seconds *= 1000.0 / count.parse::<f64>()?;
            }
            if arguments.same_output && *first_output.get_or_insert(output.clone()) != output {
                return Err(format!("{} printed something else", implementation.name).into());
            }
            times.push(seconds);
        }
    }
    Ok(times)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let names = Vec::from_iter(arguments.implementations.iter().map(|it| it.name.as_str()));
    println!("| program | {} |\n|---|{}", names.join(" | "), "---|".repeat(names.len()));
    let (mut logarithms, mut measured) = (vec![0.0; names.len()], 0);
    for program in &arguments.programs {
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        let Ok(times) = measure(&arguments, program, &name)
            .inspect_err(|error| eprintln!("error: {name}: {error}"))
        else {
            continue;
        };
        let mut row = format!("| {name} | {:.3} s |", spread(times[0].clone())[1]);
        for (peer, logarithm) in times.iter().zip(&mut logarithms).skip(1) {
            let [least, ratio, most] =
                spread(peer.iter().zip(&times[0]).map(|(theirs, ours)| theirs / ours).collect());
            row += &format!(
                " {:.3} s, {ratio:.2}x ({least:.2} to {most:.2}) |",
                spread(peer.clone())[1]
            );
            *logarithm += ratio.ln();
        }
        println!("{row}");
        measured += 1;
    }
    let means =
        logarithms.iter().skip(1).map(|sum| format!(" {:.2}x |", (sum / measured as f64).exp()));
    println!("| geometric mean | |{}", String::from_iter(means));
    if measured == arguments.programs.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
