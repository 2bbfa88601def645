//! A Lox virtual machine on the stack map runtime. docs/embedding.md is its guide.

mod bytecode;
mod error;
mod global;
mod heap;
mod interpreter;
mod jit;
mod names;
mod native;
mod options;
mod parser;
mod print;
mod shape;
mod stack;
mod tiers;
mod value;
mod vm;

use std::fmt::Display;
use std::io::{BufRead, IsTerminal, Write};

use clap::Parser;
use stackmap_runtime::Runtime;

use error::{Cause, Result};
use jit::Jit;
use options::Options;
use vm::{Compiler, Vm};

// The exit codes of sysexits.h.
const USAGE: u8 = 64;
const COMPILE_ERROR: u8 = 65;
const RUNTIME_ERROR: u8 = 70;
const IO_ERROR: u8 = 74;

fn main() {
    let options = Options::try_parse().unwrap_or_else(|error| {
        let _ = error.print();
        std::process::exit(if error.use_stderr() { USAGE.into() } else { 0 })
    });
    // The kernel sets up the runtime's barrier far faster while the process has one thread.
    let needs_runtime = options.extended || !options.no_jit;
    let runtime = needs_runtime.then(|| jit::new_runtime(&options)).transpose();
    let machine = std::thread::Builder::new().stack_size(vm::NATIVE_STACK_BYTES).spawn(|| {
        let vm = runtime.and_then(|runtime| start(options, runtime));
        vm.map_or_else(|error| report(error, RUNTIME_ERROR), run)
    });
    let code = match machine {
        Ok(machine) => machine.join().unwrap_or(RUNTIME_ERROR),
        Err(error) => report(format!("Could not reserve the stack: {error}."), RUNTIME_ERROR),
    };
    // SAFETY: it has no preconditions. `exit` would destroy LLVM's globals under the compiler thread.
    unsafe { libc::_exit(code.into()) }
}

fn start(options: Options, runtime: Option<Runtime>) -> Result<&'static Vm> {
    let mutator = runtime.as_ref().map(Runtime::attach).transpose()?;
    let jit = runtime.filter(|_| !options.no_jit).map(|runtime| Jit::start(runtime, &options));
    Vm::start(options, mutator, jit.transpose()?.map(|jit| jit as &dyn Compiler))
}

fn report(message: impl Display, code: u8) -> u8 {
    let _ = writeln!(std::io::stderr(), "{message}");
    code
}

fn run(vm: &Vm) -> u8 {
    let code = match &vm.options.file {
        None => repl(vm),
        Some(path) => match std::fs::read(path) {
            Ok(source) => evaluate(vm, &source).unwrap_or_else(|code| code),
            Err(error) => report(format!("Could not open file {path:?}: {error}."), IO_ERROR),
        },
    };
    if vm.options.stats {
        report(jit::statistics(vm), code);
    }
    code
}

/// Gives an exit code, as an error if the program has asked to end.
fn evaluate(vm: &Vm, source: &[u8]) -> Result<u8, u8> {
    let script = match parser::parse(vm, source) {
        Ok(script) => script,
        Err(errors) => return Ok(report(errors, COMPILE_ERROR)),
    };
    let (result, flushed) = (vm.run(script), vm.flush());
    let Err(error) = flushed.and(result) else { return Ok(0) };
    if let Cause::Thrown(value) = error.0.cause {
        let _ = vm.write_value(&mut std::io::stderr().lock(), value);
    }
    error.exit_code().map_or_else(|| Ok(report(&error, RUNTIME_ERROR)), Err)
}

fn repl(vm: &Vm) -> u8 {
    let prompt = |text: &str| {
        if std::io::stdin().is_terminal() {
            let _ = std::io::stdout().write_all(text.as_bytes()).and(std::io::stdout().flush());
        }
    };
    loop {
        prompt("> ");
        let mut line = Vec::new();
        let read = std::io::stdin().lock().read_until(b'\n', &mut line);
        match read.map(|length| (length > 0).then(|| evaluate(vm, line.trim_ascii_end()))) {
            Ok(Some(Ok(_))) => {}
            Ok(Some(Err(code))) => return code,
            Ok(None) => break,
            Err(error) => return report(format!("Could not read the input: {error}."), IO_ERROR),
        }
    }
    prompt("\n");
    0
}
