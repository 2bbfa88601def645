//! The quick tier must compute what LLVM's code does, and each must be able to call the other's.

use std::ops::Range;

use stackmap_runtime::LoadOptions;

use crate::support::scalar::Text;
use crate::support::{Build, Vm, scale};

const INPUTS: [u64; 4] = [0, 1, 0x9e37_79b9_7f4a_7c15, u64::MAX - 77];

/// What each program gives for each input.
fn results(text: &Text, seeds: Range<u64>, callers: &[u8], callees: &[u8]) -> Vec<[u64; 4]> {
    let vm = Vm::new();
    let callees = vm.load(callees, &LoadOptions::new());
    let link = |options: LoadOptions, name: &String| {
        options.symbol(name, callees.function(name).unwrap().address())
    };
    let callers = vm.load(callers, &text.callee_names.iter().fold(LoadOptions::new(), link));
    seeds.map(|seed| INPUTS.map(|input| vm.call(&callers, &format!("p{seed}"), &[input]))).collect()
}

#[test]
fn generated_scalar_programs_agree_with_llvm() {
    let (builds, mut faults) = (Build::all(), Vec::new());
    let (first, count) = (scale("STRESS_FIRST_SEED", 0), scale("STRESS_SCALAR_PROGRAMS", 120));
    // Programs share modules, since starting the compiler costs more than compiling one.
    let batch_size = count.div_ceil(4).min(250);
    for (batch, start) in (first..first + count).step_by(batch_size as usize).enumerate() {
        let seeds = start..(start + batch_size).min(first + count);
        let mut text = Text::default();
        seeds.clone().for_each(|seed| text.add_program(seed));
        let llvm = builds[batch % builds.len()].llvm;
        let build = Build { llvm, level: 0, is_quick: false };
        // With a processor that can round, the tier does not call the C library for that.
        let flags: &[_] =
            if cfg!(target_arch = "x86_64") && batch % 3 == 0 { &["--cpu=native"] } else { &[] };
        let halves = [&text.callers, &text.callees];
        let [callers, callees] = halves.map(|ir| build.toolkit_with(ir, &["--passes="]));
        let [quick_callers, quick_callees] = halves.map(|ir| build.quick_only(ir, flags));

        let expected = results(&text, seeds.clone(), &callers, &callees);
        for (quick, callers, callees) in [
            ("callers", &quick_callers, &callees),
            ("callees", &callers, &quick_callees),
            ("callers and callees", &quick_callers, &quick_callees),
        ] {
            // With `--nocapture`, this also names a batch that crashes.
            println!("seeds {seeds:?} by {build:?}, with quick {quick}");
            let actual = results(&text, seeds.clone(), callers, callees);
            for ((seed, actual), expected) in seeds.clone().zip(actual).zip(&expected) {
                if actual != *expected {
                    faults.push(format!("seed {seed}, with quick {quick}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
