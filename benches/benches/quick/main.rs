//! How much sooner the quick tier has code ready than LLVM does.

mod inputs;
mod workload;

use stackmap_benches::{Comparison, Target};
use stackmap_llvm::{Compiler, Level, Options};
use workload::{Tier, Workload};

/// What Lox asks of LLVM's optimiser.
const LOX_PASSES: &str = "function(early-cse,simplifycfg,adce)";

fn against_llvm(name: &str, texts: Vec<String>, batch: usize, [quick, usual, fastest]: [&Tier; 3]) {
    let workload = Workload::new(texts, &[quick, usual, fastest]);
    let count = workload.function_count;
    println!("{name}: {count} functions, {} instructions", workload.instruction_count);
    Comparison::new(format!("Quick tier: compile and load {name}"), "function")
        .contender("quick tier", count, workload.compile_and_load(quick, batch))
        .contender("LLVM as Lox sets it", count, workload.compile_and_load(usual, batch))
        .contender("LLVM at its fastest", count, workload.compile_and_load(fastest, batch))
        .ratio("LLVM as Lox sets it", "quick tier", Target::AtLeast(25.0))
        .ratio("LLVM at its fastest", "quick tier", Target::AtLeast(8.0))
        .rounds(10)
        .run();
}

fn main() {
    let quick = Tier::new(Options::host(), Compiler::compile_quickly);
    let usual = Tier::new(Options::host().level(Level::O1).pipeline(LOX_PASSES), Compiler::compile);
    let fastest = Tier::new(Options::host().level(Level::O0).pipeline(""), Compiler::compile);
    let tiers = [&quick, &usual, &fastest];
    against_llvm("Lox's functions one by one", inputs::lox(), 1, tiers);
    against_llvm("Lox's functions in a row", inputs::lox(), inputs::lox().len(), tiers);
    against_llvm("C programs", inputs::c(), 1, tiers);
}
