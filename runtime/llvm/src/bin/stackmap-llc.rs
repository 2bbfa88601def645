//! Compiles LLVM IR from any front end to an object with a site table.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::inkwell::support::error_handling::install_fatal_error_handler;
use stackmap_llvm::{Compiler, Level, Options, Target, parse_bitcode};

/// Checks LLVM IR that has stack maps, and compiles it to an ELF object with a site table.
#[derive(Parser)]
#[command(name = "stackmap-llc", version)]
struct Arguments {
    /// Textual IR or bitcode, or - for standard input
    input: PathBuf,
    /// The object to write, or - for standard output
    #[arg(short, long, required_unless_present = "check")]
    output: Option<PathBuf>,
    /// Optimisation level, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = level)]
    level: Level,
    /// x86_64, aarch64 or a Linux triple [default: the module's, or else the host's]
    #[arg(long)]
    target: Option<String>,
    /// A processor that LLVM knows, or native [default: any of the architecture]
    #[arg(long)]
    cpu: Option<String>,
    /// Report what compiling would refuse, and write nothing
    #[arg(long)]
    check: bool,
    /// Replace the optimiser's passes, in the syntax of `opt -passes`
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// Poll on function entry and on loop back edges
    #[arg(long)]
    polls: bool,
    /// Check the stack's depth on entry to each function that makes calls
    #[arg(long)]
    stack_checks: bool,
    /// Free the frame-pointer register
    #[arg(long)]
    omit_frame_pointers: bool,
    /// Keep references in callee-saved registers
    #[arg(long)]
    roots_in_registers: bool,
    /// Refuse the module if anything derived from a reference could go stale
    #[arg(long)]
    verify_roots: bool,
    /// Write a compact table in place of LLVM's stack maps
    #[arg(long)]
    compact: bool,
    /// Compile much sooner to slower code, with LLVM only if the quick tier does not cover the module
    #[arg(long)]
    quick: bool,
    /// Compile with the quick tier, and refuse what it does not cover
    #[arg(long)]
    quick_only: bool,
    /// With --quick, say why a module goes to LLVM
    #[arg(long, requires = "quick")]
    explain: bool,
}

fn level(digit: &str) -> Result<Level, &'static str> {
    match digit {
        "0" => Ok(Level::O0),
        "1" => Ok(Level::O1),
        "2" => Ok(Level::O2),
        "3" => Ok(Level::O3),
        _ => Err("use 0, 1, 2 or 3"),
    }
}

/// LLVM would abort after this. It is only reached by IR that has nothing to do with stack maps,
/// such as an instruction that the processor lacks, and before any output is written.
extern "C" fn give_up(reason: *const c_char) {
    // SAFETY: LLVM passes a C string that outlives this call.
    eprintln!("error: LLVM gave up: {}", unsafe { CStr::from_ptr(reason) }.to_string_lossy());
    std::process::exit(1);
}

/// Whether a crash now would most likely come from a damaged file.
static IS_READING_BITCODE: AtomicBool = AtomicBool::new(false);

extern "C" fn report_crash(_signal: i32) {
    let message = if IS_READING_BITCODE.load(Ordering::Relaxed) {
        "error: LLVM crashed on the bitcode, which is probably damaged\n"
    } else {
        "error: LLVM crashed on this input; please report it with the IR\n"
    };
    // SAFETY: both calls are allowed in a signal handler.
    unsafe {
        libc::write(2, message.as_ptr().cast(), message.len());
        libc::_exit(1);
    }
}

/// Turns a crash into an error. The handler runs on the spare stack that Rust gives the main
/// thread, so it also sees an overflow.
fn catch_crashes() {
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE] {
        // SAFETY: all zeros is a valid action, and the handler only writes and exits.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = report_crash as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

fn main() -> ExitCode {
    // SAFETY: no other thread is using LLVM yet, and the handler does not return or unwind.
    unsafe { install_fatal_error_handler(give_up) };
    catch_crashes();
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let input = arguments.input.display();
    let ir = read(&arguments.input).map_err(|error| format!("cannot read {input}: {error}"))?;
    let context = Context::create();
    let looks_like_bitcode = matches!(ir[..], [b'B' | 0xde, b'C' | 0xc0, ..]);
    IS_READING_BITCODE.store(looks_like_bitcode, Ordering::Relaxed);
    // SAFETY: nothing can show that bitcode is whole, so a crash is turned into an error.
    let module = unsafe { parse_bitcode(&context, &ir, &input.to_string()) }?;
    IS_READING_BITCODE.store(false, Ordering::Relaxed);
    let target = match &arguments.target {
        Some(target) => target.parse()?,
        None => Target::of(&module)?.unwrap_or(Target::HOST),
    };
    let mut options = Options::new(target)
        .level(arguments.level)
        .polls(arguments.polls)
        .stack_checks(arguments.stack_checks)
        .omit_frame_pointers(arguments.omit_frame_pointers)
        .roots_in_registers(arguments.roots_in_registers)
        .verify_roots(arguments.verify_roots)
        .compact(arguments.compact)
        .quick(arguments.quick);
    if let Some(cpu) = &arguments.cpu {
        options = options.cpu(cpu);
    }
    if let Some(passes) = &arguments.passes {
        options = options.pipeline(passes);
    }
    let object = compile(&Compiler::new(options)?, &module, arguments)?;
    if let Some(output) = arguments.output.as_ref().filter(|_| !arguments.check) {
        write(output, &object)
            .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    }
    Ok(())
}

fn compile(
    compiler: &Compiler,
    module: &Module<'_>,
    arguments: &Arguments,
) -> Result<Vec<u8>, stackmap_llvm::Error> {
    if arguments.quick_only {
        return compiler.compile_quickly(module);
    }
    if arguments.explain {
        match compiler.compile_quickly(module) {
            Ok(object) => return Ok(object),
            Err(reason) => eprintln!("note: {reason}"),
        }
    }
    compiler.compile(module)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    const LIMIT: u64 = 1 << 30;
    let too_large = || io::Error::other("it is over the limit of 1 GiB; split the module");
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else if fs::metadata(path)?.len() > LIMIT {
        return Err(too_large());
    } else {
        Box::new(fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    let mut limited = source.take(LIMIT);
    limited.read_to_end(&mut bytes)?;
    if limited.into_inner().read(&mut [0])? > 0 {
        return Err(too_large());
    }
    Ok(bytes)
}

/// A file appears whole or not at all.
fn write(path: &Path, object: &[u8]) -> io::Result<()> {
    if path == Path::new("-") {
        return io::stdout().write_all(object).and_then(|()| io::stdout().flush());
    }
    // Renaming would replace a device or a pipe, such as /dev/null.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, object);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let permissions = fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(object)?;
    file.persist(&path)?;
    Ok(())
}
