//! Runs the inspector and the toolchain in a scratch directory. A missing tool fails the test.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const X86_64: &str = "-mtriple=x86_64-linux-gnu";
pub const AARCH64: &str = "-mtriple=aarch64-linux-gnu";
pub const X86_64_LINKERS: [&str; 3] =
    ["x86_64-linux-gnu-ld.bfd", "x86_64-linux-gnu-ld.gold", "ld.lld-N"];

fn parser_tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests")
}

/// The text of one of the parser's IR samples.
pub fn ir(name: &str) -> String {
    std::fs::read_to_string(parser_tests().join(format!("ir/{name}.ll"))).unwrap()
}

/// IR for a function that has one stackmap, with ID 1. `declaration` is what follows `define`.
pub fn function_ir(declaration: &str) -> String {
    format!(
        "declare void @llvm.experimental.stackmap(i64, i32, ...)
        define {declaration} {{
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0)
          ret void
        }}\n"
    )
}

pub const STACKMAP: u8 = 0;
pub const PATCHPOINT: u8 = 1;
pub const STATEPOINT: u8 = 2;

/// IR for a site table of `(ID, kind, size)` entries, including ones that no compiler would write.
pub fn site_table_ir(entries: &[(u64, u8, u32)]) -> String {
    let mut lines = format!(
        ".pushsection .note.stackmap,\\22a\\22,%note\n.p2align 2\n.long 9, 2f - 1f, 1\n\
         .asciz \\22StackMap\\22\n.p2align 2\n1: .short 1, 0\n.long {}, __LLVM_StackMaps - ., 0, 0\n",
        entries.len()
    );
    for (id, kind, size) in entries {
        writeln!(lines, ".quad {id}, {id}\n.long {size}, 0\n.byte {kind}\n.zero 12").unwrap();
    }
    lines.push_str("2: .p2align 2\n.popsection");
    lines.lines().map(|line| format!("module asm \"{line}\"\n")).collect()
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A directory that holds copies of some of the parser's fixtures.
    pub fn with_fixtures(names: &[&str]) -> Self {
        let scratch = Self::new();
        for name in names {
            std::fs::copy(parser_tests().join("fixtures").join(name), scratch.path(name)).unwrap();
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    /// Runs a command line that must succeed, and gives its output. `llc-N` is the newest `llc`.
    pub fn tool(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        let newest = std::env::var("STACKMAP_LLVM").unwrap_or("22".into());
        let program = program.replace("-N", &format!("-{newest}"));
        let outcome = finish(&mut self.command(&program, arguments));
        assert_eq!(outcome.status, Some(0), "{line}: {}", outcome.stderr);
        outcome.stdout
    }

    /// Compiles position-independent code.
    pub fn compile(&self, ir: &str, flags: &str, output: &str) {
        self.write("input.ll", ir);
        self.tool(&format!(
            "llc-N -filetype=obj -relocation-model=pic {flags} input.ll -o {output}"
        ));
    }

    pub fn inspector(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_stackmap"), arguments)
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        finish(&mut self.inspector(arguments))
    }

    /// The output of a run that must succeed quietly.
    pub fn output(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!((outcome.status, &*outcome.stderr), (Some(0), ""), "{arguments}: {outcome:?}");
        outcome.stdout
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output(&format!("dump --format json {arguments}"))).unwrap()
    }

    /// The functions of all tables in a JSON dump.
    pub fn functions(&self, arguments: &str) -> Vec<Value> {
        let dump = self.json(arguments);
        let tables = dump["tables"].as_array().unwrap().iter();
        tables.flat_map(|table| table["functions"].as_array().unwrap().clone()).collect()
    }
}

pub fn finish(command: &mut Command) -> Outcome {
    let program = command.get_program().to_owned();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {program:?}: {error}"));
    Outcome {
        status: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
