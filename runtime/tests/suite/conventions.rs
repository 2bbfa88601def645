//! Every register that a calling convention promises to keep is kept, at each kind of site.

use stackmap_runtime::LoadOptions;

use crate::support::heap::Heap;
use crate::support::{Build, Vm};

/// More than either architecture has of each kind of register.
const LIVE_VALUES: u64 = 34;
const SITE_CONVENTIONS: [&str; 5] =
    ["ccc", "fastcc", "coldcc", "preserve_mostcc", "preserve_allcc"];

/// Holds integers and doubles across `site`, which gives `%result`, and returns the sum of them all.
fn crowded(name: &str, site: &str) -> String {
    let mut before = String::new();
    let mut after = String::new();
    for index in 0..LIVE_VALUES {
        let next = index + 1;
        before += &format!(
            "%integer{index} = load volatile i64, ptr @one
             %double{index} = load volatile double, ptr @two\n"
        );
        after += &format!(
            "store volatile i64 %integer{index}, ptr @one
             store volatile double %double{index}, ptr @two
             %whole{index} = fptoui double %double{index} to i64
             %both{index} = add i64 %integer{index}, %whole{index}
             %sum{next} = add i64 %sum{index}, %both{index}\n"
        );
    }
    format!(
        "define i64 @{name}() MANAGED {{
           {before} {site}
           %sum0 = fptoui double %result to i64
           {after} ret i64 %sum{LIVE_VALUES}
         }}\n"
    )
}

#[test]
fn each_site_keeps_what_its_convention_promises() {
    let declarations = r#"@one = global i64 1
        @two = global double 2.0
        declare void @collect() "stackmap-runtime"
        declare CC double @five(i64) "stackmap-runtime"
        declare CC double @miss(i64) "stackmap-miss"
        declare GUARD double @llvm.experimental.deoptimize.f64(...)
        define CC double @collects(i64 %x) noinline MANAGED {
          call void @collect()
          %result = uitofp i64 %x to double
          ret double %result
        }
        define double @guards() noinline MANAGED {
          %result = call GUARD double (...) @llvm.experimental.deoptimize.f64() [ "deopt"() ]
          ret double %result
        }
    "#;
    let patchpoint = "call CC double (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.f64(
        i64 3, i32 32, ptr null, i32 1, i64 5)";
    let sites = [
        ("call", "%result = call CC double @collects(i64 5)"),
        ("runtime_call", "%result = call CC double @five(i64 5)"),
        ("site", "%result = call CC double @miss(i64 5) ID(1) BYTES(32)"),
        ("site_with_target", "%result = call CC double @collects(i64 5) ID(2) BYTES(32)"),
        ("patchpoint", &format!("%result = {patchpoint}")),
        ("guard", "%result = call double @guards()"),
    ];
    let functions: String = sites.iter().map(|(name, site)| crowded(name, site)).collect();
    for build in Build::all() {
        for convention in SITE_CONVENTIONS {
            let vm = Vm::new();
            Heap::defined_in(&vm.runtime);
            vm.runtime.define("five", &[], |_| 5.0).unwrap();
            let options = LoadOptions::new().on_miss(|_| 5.0).on_deopt(|_| 5.0);
            let ir = format!("{declarations}{functions}").replace("CC", convention);
            // A guard is variadic, which LLVM does not let the others be.
            let ir = ir
                .replace("GUARD", if convention.starts_with("preserve") { convention } else { "" });
            let code = vm.load(&build.toolkit(&ir), &options);
            for (name, _) in sites {
                let sum = vm.call(&code, name, &[]);
                assert_eq!(sum, 3 * LIVE_VALUES + 5, "{build:?}: {convention} at a {name}");
            }
        }
    }
}

#[test]
fn plain_calls_of_any_convention_pass_their_arguments() {
    let everywhere = [
        "coldcc",
        "ghccc",
        "swiftcc",
        "tailcc",
        "swifttailcc",
        "cxx_fast_tlscc",
        "preserve_nonecc",
        "win64cc",
        "graalcc",
    ];
    let here: &[_] = if cfg!(target_arch = "x86_64") {
        &["x86_64_sysvcc", "x86_vectorcallcc", "x86_regcallcc", "intel_ocl_bicc", "x86_stdcallcc"]
    } else {
        &["aarch64_vector_pcs"]
    };
    let mut ir = String::new();
    for convention in everywhere.iter().chain(here) {
        ir += &format!(
            "define {convention} i64 @{convention}.callee(i64 %a, i64 %b, i64 %c) noinline {{
               %difference = sub i64 %b, %a
               %result = mul i64 %difference, %c
               ret i64 %result
             }}
             define i64 @{convention}(i64 %a, i64 %b, i64 %c) {{
               %result = call {convention} i64 @{convention}.callee(i64 %a, i64 %b, i64 %c)
               %sum = add i64 %result, %a
               ret i64 %sum
             }}\n"
        );
    }
    for build in Build::all() {
        let vm = Vm::new();
        let code = vm.load(&build.toolkit(&ir), &LoadOptions::new());
        for convention in everywhere.iter().chain(here) {
            assert_eq!(vm.call(&code, convention, &[2, 10, 5]), 42, "{build:?}: {convention}");
        }
    }
}
