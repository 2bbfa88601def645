//! The command line.

use std::path::PathBuf;

/// Runs a Lox program, or reads one line at a time if no file is given.
#[derive(Clone, Debug, clap::Parser)]
#[command(version)]
pub struct Options {
    /// The program
    pub file: Option<PathBuf>,
    /// Add exceptions, lists, fibers and their functions to the language
    #[arg(long)]
    pub extended: bool,
    /// Only interpret
    #[arg(long, conflicts_with_all = ["eager", "warm_up", "quick_only", "no_quick"])]
    pub no_jit: bool,
    /// Compile only with the quick back end, and never with LLVM's
    #[arg(long, conflicts_with = "no_quick")]
    pub quick_only: bool,
    /// Go from the interpreter straight to LLVM's back end
    #[arg(long)]
    pub no_quick: bool,
    /// Compile each function on its first call, without feedback
    #[arg(long, conflicts_with = "warm_up")]
    pub eager: bool,
    /// Compile a function or loop after about this many instructions, and wait for the compiler
    #[arg(long, value_name = "INSTRUCTIONS")]
    pub warm_up: Option<u32>,
    /// In compiled code, look every property up by name: no caches, no guesses about shapes
    #[arg(long)]
    pub no_ic: bool,
    /// Collect at nearly every allocation, and overwrite what was freed
    #[arg(long)]
    pub gc_stress: bool,
    /// Fail guards every few instructions, and now and then invalidate all code
    #[arg(long)]
    pub deopt_stress: bool,
    /// The most live data
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..=2047))]
    pub max_heap: u32,
    /// Report compilations, caches, collections and deoptimizations on standard error
    #[arg(long)]
    pub stats: bool,
    /// Name compiled functions in /tmp/perf-PID.map, for perf
    #[arg(long)]
    pub perf_map: bool,
    /// Copy compiled functions to /tmp/jit-PID.dump, for perf inject
    #[arg(long)]
    pub jitdump: bool,
    /// Show compiled functions to GDB
    #[arg(long)]
    pub gdb: bool,
}
