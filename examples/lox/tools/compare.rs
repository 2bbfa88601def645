//! Times implementations against each other, interleaving their runs.

use std::error::Error;
use std::io::{Seek, read_to_string};
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Instant;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times whole processes. Each ratio is a peer's time over the first implementation's, as the
/// median and range over the rounds: above 1, the first is faster. A second table has processor time
/// and peak memory.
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

    fn run(&self, program: &Path) -> Result<(Cost, String)> {
        let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .arg(program.with_extension(&self.extension))
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?);
        let started = Instant::now();
        let child = command.spawn().map_err(|error| format!("{}: {error}", self.name))?;
        let (status, usage) = wait_for(child)?;
        let seconds = started.elapsed().as_secs_f64();
        output.rewind().and(errors.rewind())?;
        if !status.success() {
            let errors = read_to_string(errors)?;
            let first = errors.lines().next().unwrap_or("");
            return Err(format!("{}: {status}: {first}", self.name).into());
        }
        let parts = [usage.ru_utime, usage.ru_stime];
        let processor_seconds =
            parts.iter().map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6).sum();
        let mebibytes = usage.ru_maxrss as f64 / 1024.0;
        Ok((Cost { seconds, processor_seconds, mebibytes }, read_to_string(output)?))
    }
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    processor_seconds: f64,
    /// The most that was resident.
    mebibytes: f64,
}

fn wait_for(child: Child) -> Result<(ExitStatus, libc::rusage)> {
    let (mut status, mut usage) = (0, MaybeUninit::uninit());
    // SAFETY: both pointers are to places of the right types.
    if unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, usage.as_mut_ptr()) } < 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    // SAFETY: the call has filled it.
    Ok((ExitStatus::from_raw(status), unsafe { usage.assume_init() }))
}

/// The least, the median and the greatest.
fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [0, samples.len() / 2, samples.len() - 1].map(|index| samples[index])
}

/// For each implementation, its cost in each round: in all, or for 1,000 units of counted work.
fn measure(arguments: &Arguments, program: &Path, name: &str) -> Result<Vec<Vec<Cost>>> {
    let line = arguments.counted.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix(':'));
    let line = line.map(str::parse::<usize>).transpose()?;
    let (mut times, mut first_output) = (vec![Vec::new(); arguments.implementations.len()], None);
    for _ in 0..arguments.rounds {
        for (implementation, times) in arguments.implementations.iter().zip(&mut times) {
            let (mut cost, output) = implementation.run(program)?;
            if let Some(line) = line {
                let count =
                    output.lines().nth(line.wrapping_sub(1)).ok_or("it printed no count")?;
                let scale = 1000.0 / count.parse::<f64>()?;
                cost.seconds *= scale;
                cost.processor_seconds *= scale;
            }
            if arguments.same_output && *first_output.get_or_insert(output.clone()) != output {
                return Err(format!("{} printed something else", implementation.name).into());
            }
            times.push(cost);
        }
    }
    Ok(times)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let names = Vec::from_iter(arguments.implementations.iter().map(|it| it.name.as_str()));
    let heading =
        format!("| program | {} |\n|---|{}", names.join(" | "), "---|".repeat(names.len()));
    println!("{heading}");
    let mut second_table = heading;
    let (mut logarithms, mut measured) = (vec![0.0; names.len()], 0);
    for program in &arguments.programs {
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        let Ok(costs) = measure(&arguments, program, &name)
            .inspect_err(|error| eprintln!("error: {name}: {error}"))
        else {
            continue;
        };
        second_table += &format!("\n| {name} |");
        for costs in &costs {
            let median = |part: fn(&Cost) -> f64| spread(costs.iter().map(part).collect())[1];
            let (seconds, mebibytes) =
                (median(|it| it.processor_seconds), median(|it| it.mebibytes));
            second_table += &format!(" {seconds:.2} s, {mebibytes:.0} MiB |");
        }
        let times =
            Vec::from_iter(costs.iter().map(|it| Vec::from_iter(it.iter().map(|it| it.seconds))));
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
    println!("| geometric mean | |{}\n\n{second_table}", String::from_iter(means));
    if measured == arguments.programs.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
