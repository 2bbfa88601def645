use std::io::{Seek, Write};
use std::process::Command;

/// Every way to run a program. The first only interprets.
pub const MODES: [&str; 10] = [
    "--no-jit",
    "",
    "--eager",
    "--eager --gc-stress --deopt-stress",
    "--eager --quick-only --gc-stress",
    "--warm-up 150 --no-quick",
    "--warm-up 150",
    "--warm-up 150 --gc-stress",
    "--warm-up 150 --deopt-stress",
    "--warm-up 150 --no-ic",
];

pub fn lox(flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lox"));
    command.args(flags.split_whitespace());
    command
}

#[derive(Debug, PartialEq)]
pub struct Run {
    pub output: String,
    pub errors: String,
    pub code: Option<i32>,
}

impl Run {
    pub fn of(mut command: Command, input: &[u8]) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input).and_then(|()| file.rewind()).unwrap();
        let run = command.stdin(file).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { output: text(&run.stdout), errors: text(&run.stderr), code: run.status.code() }
    }

    #[track_caller]
    pub fn prints(&self, output: &str) -> &Self {
        assert_eq!((&*self.output, self.code), (output, Some(0)), "{}", self.errors);
        self
    }

    #[track_caller]
    pub fn fails(&self, code: i32, message: &str) -> &Self {
        let first = self.errors.lines().next().unwrap_or_default();
        assert!(self.code == Some(code) && first.contains(message), "{:?}: {first}", self.code);
        self
    }

    /// A count from the report of `--stats`.
    #[track_caller]
    pub fn count(&self, name: &str) -> u64 {
        let count =
            self.errors.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        count.unwrap_or_else(|| panic!("no {name} in {}", self.errors)).parse().unwrap()
    }
}

pub fn run_with_input(flags: &str, source: impl AsRef<[u8]>, input: &[u8]) -> Run {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(source.as_ref()).unwrap();
    let mut command = lox(flags);
    command.arg(file.path());
    Run::of(command, input)
}

pub fn run(flags: &str, source: impl AsRef<[u8]>) -> Run {
    run_with_input(flags, source, b"")
}
