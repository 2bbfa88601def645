//! Generated programs must compute what the interpreter does, whatever moves or deoptimizes.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::ops::Range;
use std::sync::Arc;

use stackmap_parser::LocationKind;
use stackmap_parser::file::ObjectFile;
use stackmap_runtime::DeoptReason;

use crate::support::interpreter::{Plan, run};
use crate::support::printer::module;
use crate::support::program::{Program, Size};
use crate::support::{Build, scale};

const FLAGS: [&[&str]; 4] = [
    &["--verify-roots"],
    &["--verify-roots", "--roots-in-registers"],
    &["--verify-roots", "--omit-frame-pointers"],
    &["--verify-roots", "--roots-in-registers", "--omit-frame-pointers", "--polls"],
];
/// Small programs share a module, since starting the compiler costs more than compiling one.
const BATCH: u64 = 10;

/// With the quick tier, nothing is left to LLVM.
fn compile<'a>(
    build: Build,
    programs: impl IntoIterator<Item = &'a Program>,
    flags: &[&str],
) -> Vec<u8> {
    let ir = module(programs);
    if build.is_quick { build.quick_only(&ir, flags) } else { build.toolkit_with(&ir, flags) }
}

/// The awkward things in an object's stack maps, to show that the programs really have them.
fn features(object: &[u8]) -> HashSet<&'static str> {
    let file = ObjectFile::parse(object).unwrap();
    let base_pointer = if cfg!(target_arch = "x86_64") { 3 } else { 19 };
    let mut found = HashSet::new();
    for record in file.tables().flat_map(|table| table.stored().records()) {
        let Ok(statepoint) = record.statepoint() else { continue };
        found.extend((statepoint.allocas().len() > 0).then_some("GC alloca"));
        found.extend(statepoint.pairs().any(|pair| pair.base != pair.derived).then_some("derived"));
        let roots = record.locations().skip(3 + statepoint.deopt_values().len());
        found.extend(roots.filter_map(|root| match root.kind {
            _ if root.size == 16 => Some("vector"),
            LocationKind::Register { .. } => Some("in a register"),
            LocationKind::Indirect { register, .. } if register == base_pointer => {
                Some("base pointer")
            }
            _ => None,
        }));
    }
    found
}

#[test]
fn every_root_moves_in_every_shape_of_frame() {
    let plan = Plan { collects: true, ..Plan::default() };
    for build in Build::all() {
        let mut seen = HashSet::new();
        for seed in 0..scale("STRESS_PROGRAMS", 12) {
            let program = Arc::new(Program::generate(seed, Size::LARGE.suited_to(build)));
            let flags = FLAGS[seed as usize % FLAGS.len()];
            let object = compile(build, [&*program], flags);
            let (expected, actual) =
                (run(&program, None, plan), run(&program, Some(&object), plan));
            assert_eq!(
                (actual.result, actual.stale_roots),
                (expected.result, 0),
                "{build:?} {seed}"
            );
            assert!(actual.roots_seen > 0 && actual.deopts.is_empty());
            seen.extend(features(&object));
        }
        let expected: &[_] = match (build.is_quick, build.level) {
            // It keeps a derived pointer as a base and a distance, and every root in the frame.
            (true, _) => &["GC alloca"],
            (_, 0) => &["GC alloca", "derived", "vector", "base pointer"],
            _ => &["GC alloca", "derived", "vector", "base pointer", "in a register"],
        };
        for feature in expected {
            assert!(seen.contains(feature), "{build:?} never produced: {feature}");
        }
    }
}

/// Goes through every combination of compiler, level and flags as `batch` counts up.
fn configuration(batch: u64) -> (Build, Vec<&'static str>) {
    let builds = Build::all();
    let build = builds[batch as usize * 2 % builds.len()];
    let level = (batch / 2 % 4) as u32;
    // Under emulation, the compiler's own processor is not the one that runs the code.
    let cpu = if cfg!(target_arch = "x86_64") { "--cpu=native" } else { "--cpu=neoverse-n1" };
    let choices = ["--roots-in-registers", "--omit-frame-pointers", "--polls", cpu];
    let chosen = batch / 8 + batch % 8 * 5;
    let mut flags = vec!["--verify-roots"];
    flags
        .extend((0..).zip(choices).filter(|(bit, _)| chosen >> bit & 1 == 1).map(|(_, flag)| flag));
    (Build { level, ..build }, flags)
}

#[test]
fn an_object_survives_however_it_is_carried_across_a_collection() {
    let plan = Plan { collects: true, ..Plan::default() };
    let first_batch = scale("STRESS_FIRST_SEED", 0) / BATCH;
    let mut combinations = HashSet::new();
    for batch in first_batch..first_batch + scale("STRESS_SMALL_PROGRAMS", 320) / BATCH {
        let (build, flags) = configuration(batch);
        let seeds = batch * BATCH..(batch + 1) * BATCH;
        let programs: Vec<_> = seeds
            .map(|seed| Arc::new(Program::generate(seed, Size::SMALL.suited_to(build))))
            .collect();
        let object = compile(build, programs.iter().map(|each| &**each), &flags);
        for program in &programs {
            let carries: Vec<_> = program.carries().collect();
            // With `--nocapture`, this also names a program that crashes.
            println!("seed {} by {build:?} with {flags:?}: {carries:?}", program.seed);
            let expected = run(program, None, plan);
            let actual = run(program, Some(&object), plan);
            assert_eq!((actual.result, actual.stale_roots), (expected.result, 0));
            let kinds =
                carries.iter().map(|each| (discriminant(&each.form), discriminant(&each.route)));
            combinations.extend(kinds);
        }
    }
    let least = if Build::usual().is_quick { 44 } else { 70 };
    assert!(combinations.len() >= least, "only {} pairs of form and route", combinations.len());
}

#[test]
fn skipping_one_root_is_noticed() {
    let program = Arc::new(Program::generate(0, Size::LARGE.suited_to(Build::usual())));
    let object = compile(Build::usual(), [&*program], &[]);
    let expected = run(&program, None, Plan::default()).result;
    for skipped in 0..4 {
        let plan = Plan { collects: true, skipped_root: Some(skipped), fails_at: 0 };
        let actual = run(&program, Some(&object), plan);
        assert!(actual.result != expected && actual.stale_roots > 0, "root {skipped}: {actual:?}");
    }
}

/// Gives each reason for which a frame deoptimized, with the most frames that were inlined in one.
fn deoptimize_at_each_step(size: Size, seeds: Range<u64>) -> HashMap<DeoptReason, usize> {
    let mut reasons = HashMap::new();
    for build in Build::all() {
        for seed in seeds.clone() {
            let program = Arc::new(Program::generate(seed, size.suited_to(build)));
            let object = compile(build, [&*program], FLAGS[seed as usize % FLAGS.len()]);
            for fails_at in 0..=run(&program, None, Plan::default()).steps {
                let expected = run(&program, None, Plan { fails_at, ..Plan::default() }).result;
                for collects in [false, true] {
                    let plan = Plan { fails_at, collects, skipped_root: None };
                    let actual = run(&program, Some(&object), plan);
                    assert_eq!(
                        (actual.result, actual.stale_roots),
                        (expected, 0),
                        "{build:?} {seed} {plan:?}"
                    );
                    // A throw may drop every frame before one reaches an invalidation point.
                    let must_deoptimize = fails_at > 0 && !program.has_control;
                    assert!(
                        !must_deoptimize || !actual.deopts.is_empty(),
                        "{build:?} {seed} {plan:?}"
                    );
                    for (reason, frames) in actual.deopts {
                        let most = reasons.entry(reason).or_insert(0);
                        *most = frames.max(*most);
                    }
                }
            }
        }
    }
    reasons
}

#[test]
fn deoptimizing_at_each_point_in_turn_matches_the_interpreter() {
    let reasons = deoptimize_at_each_step(Size::LARGE, 100..100 + scale("STRESS_PROGRAMS", 4));
    let all = [DeoptReason::Guard, DeoptReason::InvalidationPoint, DeoptReason::Return];
    assert_eq!(HashSet::from_iter(reasons.keys().copied()), HashSet::from(all));
    let has_inlined = reasons.values().any(|&frames| frames > 1);
    assert_eq!(has_inlined, !Build::usual().is_quick, "only LLVM inlines");
}

#[test]
fn throws_cleanups_and_yields_match_the_interpreter() {
    let reasons = deoptimize_at_each_step(Size::CONTROL, 0..scale("STRESS_CONTROL_PROGRAMS", 24));
    assert_eq!(reasons.len(), 4, "{reasons:?}");
    let has_inlined = reasons[&DeoptReason::Throw] > 1;
    assert_eq!(has_inlined, !Build::usual().is_quick, "a throw meets a frame that LLVM inlined");
}
