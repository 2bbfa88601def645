//! Each file in tests/cases shows a trap in LLVM. It must compile soundly or be refused by name.

use std::collections::BTreeSet;

use stackmap_llvm::Target;

use crate::support::{DEFAULT_ID, TARGETS, capped, test_file};

enum Expected {
    /// The IDs that its records have, leaving out plain calls.
    Sites(&'static [u64]),
    /// What the message must say.
    Refused(&'static str),
}

fn expected(case: &str, target: Target) -> Expected {
    use Expected::*;
    match (case, target) {
        ("high-byte-register", Target::Aarch64) => Refused("in `upper_byte`"),
        ("patch-sizes", Target::Aarch64) => Refused("site 1 in `sizes`"),
        ("patch-sizes", _) => Sites(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 15, 16, 100]),
        ("operand-widths", _) => Refused("site 3 in `aggregate`"),
        ("patchpoint-is-not-a-safepoint", _) => Refused("site 1 in `via_patchpoint`"),
        ("scalable-frame", _) => Refused("in `scalable`"),
        ("stackmap-shadow", _) => Refused("site 9 in `meets_patchable_statepoint`"),
        ("global-identity" | "stacksave-through-phi" | "static-link", _) => Sites(&[]),
        (
            "call-after-patchpoint"
            | "comdat-function"
            | "exported-table"
            | "float-after-patchpoint"
            | "high-byte-register"
            | "roots-in-registers"
            | "short-shadow"
            | "symbol-target",
            _,
        ) => Sites(&[1]),
        ("duplicate-ids" | "invoke-sites" | "link-first" | "tail-duplication", _) => Sites(&[1, 2]),
        ("link-second", _) => Sites(&[1, 3]),
        ("deoptimize-call", _) => Sites(&[9]),
        ("portable-site", _) => Sites(&[258, 259]),
        ("stack-arguments", _) => Sites(&[1, 2, 3]),
        ("constants" | "leaf-frame" | "live-outs" | "patchpoint-live-value-is-a-copy", _) => {
            Sites(&[1, 2, 3, 4])
        }
        ("anyreg-registers" | "dynamic-frames" | "statepoint-layout", _) => {
            Sites(&[1, 2, 3, 4, 5, 6])
        }
        ("record-address", _) => Sites(&[1, 2, 3, 4, 5, 6, 7]),
        _ => panic!("say what {case} should give"),
    }
}

#[test]
fn every_case_compiles_or_is_refused_by_name() {
    let files: Vec<_> = test_file("cases").read_dir().unwrap().map(|e| e.unwrap().path()).collect();
    assert!(files.len() >= 32);
    for file in files {
        let case = file.file_stem().unwrap().to_str().unwrap();
        let mut ir = std::fs::read_to_string(&file).unwrap();
        // Without these, the optimiser would rightly find the sites dead.
        ir += match case {
            "comdat-function" => "@user = global ptr @shared",
            "tail-duplication" => {
                "@to = global [2 x ptr] [ptr blockaddress(@copied, %left), ptr blockaddress(@copied, %right)]"
            }
            _ => "",
        };
        for (target, level) in TARGETS.into_iter().flat_map(|t| [(t, "-O0"), (t, "-O2")]) {
            let context = format!("{case} for {target} at {level}");
            match (capped(&ir, target, level), expected(case, target)) {
                (Ok(object), Expected::Sites(ids)) => {
                    let mut found: BTreeSet<_> = object.ids().into_iter().collect();
                    found.remove(&DEFAULT_ID);
                    // Whether a branch on `false` is folded at O0 depends on the selector.
                    found.retain(|&id| (case, id) != ("duplicate-ids", 3));
                    assert_eq!(Vec::from_iter(found), ids, "{context}");
                }
                (Err(message), Expected::Refused(place)) => {
                    assert!(message.contains(place), "{context}: {message}");
                }
                (Ok(_), Expected::Refused(_)) => panic!("{context} compiled"),
                (Err(message), Expected::Sites(_)) => panic!("{context}: {message}"),
            }
        }
    }
}

/// The other sites of this case are hidden by the one that is refused.
#[test]
fn shadows_are_kept_clear_of_statepoints() {
    let ir = std::fs::read_to_string(test_file("cases/stackmap-shadow.ll")).unwrap();
    let ir = ir.replace("i64 9, i32 8", "i64 9, i32 16");
    for target in TARGETS {
        assert_eq!(capped(&ir, target, "-O2").unwrap().ids(), [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    }
}

#[test]
fn the_manuals_examples_compile() {
    let manual = std::fs::read_to_string(test_file("../../../docs/emitting.md")).unwrap();
    let examples = manual.split("```llvm").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let examples: Vec<_> = examples.collect();
    for target in TARGETS {
        let ids = |ir: &&str| BTreeSet::from_iter(capped(ir, target, "-O2").unwrap().ids());
        let found: Vec<_> = examples.iter().map(ids).map(Vec::from_iter).collect();
        assert_eq!(found, [vec![], vec![DEFAULT_ID], vec![1, 2, 3, 4, 5, 6, DEFAULT_ID]]);
    }
}
