//! The cost of being ready to deoptimize, and of doing it.

mod support;

use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::LazyLock;

use stackmap_benches::{Comparison, Target, cpu_time, repeat};
use stackmap_runtime::{Code, LoadOptions, Runtime};

const WORDS: u64 = 1024;
const STATE: &str = r#"[ "deopt"(ptr %words, i64 %i, i64 %hash) ]"#;

/// Hashes the words. No form of it is unrolled or vectorised, so they differ only by `check`.
fn hash_loop(check: &str) -> String {
    format!(
        r#"@is_invalid = global i8 0
define i64 @run(ptr %words) align 64 gc "statepoint-example" {{
entry:
  br label %again
again:
  %i = phi i64 [ 0, %entry ], [ %next, %valid ]
  %hash = phi i64 [ 0, %entry ], [ %mixed, %valid ]
  {check}
valid:
  %at = getelementptr i64, ptr %words, i64 %i
  %word = load volatile i64, ptr %at
  %turned = call i64 @llvm.fshl(i64 %hash, i64 %hash, i64 5)
  %mixed = add i64 %turned, %word
  %next = add i64 %i, 1
  %goes_on = icmp ne i64 %next, {WORDS}
  br i1 %goes_on, label %again, label %done, !llvm.loop !1
done:
  ret i64 %mixed
}}
!1 = distinct !{{!1, !{{!"llvm.loop.unroll.disable"}}}}"#
    )
}

fn load(runtime: &Runtime, object: &[u8]) -> Code {
    let options = LoadOptions::new()
        .on_deopt(|deopt| deopt.values().iter().map(|value| value.bits()).sum::<u64>());
    // SAFETY: the code refers to nothing, and every function returns an integer.
    unsafe { runtime.load(object, &options.assume(&runtime.assumption())) }.unwrap()
}

fn compare_loops() {
    let runtime = Runtime::new().unwrap();
    let (mutator, words) = (runtime.attach().unwrap(), Vec::from_iter(0..WORDS));
    let expected = words.iter().fold(0, |hash: u64, word| hash.rotate_left(5).wrapping_add(*word));
    let point = format!("call void @stackmap.invalidation_point() {STATE}\n br label %valid");
    let flag = format!(
        "%flag = load atomic i8, ptr @is_invalid monotonic, align 1
  %holds = icmp eq i8 %flag, 0
  br i1 %holds, label %valid, label %leave, !prof !0
leave:
  %result = call i64 (...) @llvm.experimental.deoptimize.i64() {STATE}
  ret i64 %result"
    );
    let mut comparison = Comparison::new("Loop under an assumption", "turn");
    for (name, check) in
        [("invalidation point", &*point), ("no check", "br label %valid"), ("flag check", &flag)]
    {
        let (code, mutator, words) =
            (load(&runtime, &support::compile(&hash_loop(check))), &mutator, &words);
        let run = code.function("run").unwrap();
        let run = move || {
            let _loaded = &code;
            // SAFETY: it reads that many words.
            assert_eq!(unsafe { mutator.call(&run, &[words.as_ptr() as u64]) }.unwrap(), expected);
        };
        comparison = comparison.contender(name, WORDS, repeat(run));
    }
    comparison
        .ratio("invalidation point", "no check", Target::AtMost(1.02))
        .ratio("invalidation point", "flag check", Target::None)
        .run();
}

/// `fail{index}(x)` deoptimizes with 16 values, which sum to `16 x + 120`.
fn failing(index: usize) -> String {
    let values = String::from_iter((0..16).map(|at| format!("%v{at} = add i64 %x, {at}\n")));
    let state = Vec::from_iter((0..16).map(|at| format!("i64 %v{at}"))).join(", ");
    format!(
        r#"define i64 @fail{index}(i64 %x) noinline gc "statepoint-example" {{
  {values}
  %r = call i64 (...) @llvm.experimental.deoptimize.i64() [ "deopt"({state}) ]
  ret i64 %r
}}
"#
    )
}

const CALLER: &str = r#"
define i64 @run(i64 %times) gc "statepoint-example" {
entry:
  br label %again
again:
  %i = phi i64 [ 0, %entry ], [ %next, %again ]
  %sum = phi i64 [ 0, %entry ], [ %more, %again ]
  %r = call i64 @fail0(i64 %i)
  %more = add i64 %sum, %r
  %next = add i64 %i, 1
  %goes_on = icmp ne i64 %next, %times
  br i1 %goes_on, label %again, label %done
done:
  ret i64 %more
}"#;

/// Deoptimizes in a runtime that has this many modules of 100 sites.
fn deopts(modules: usize) -> impl FnMut(u64) -> std::time::Duration {
    let runtime = Runtime::new().unwrap();
    let mutator = runtime.attach().unwrap();
    let code = LazyLock::new(move || {
        let object = support::compile(&(String::from_iter((0..100).map(failing)) + CALLER));
        Vec::from_iter((0..modules).map(|_| load(&runtime, &object)))
    });
    move |times| {
        let run = code[modules / 2].function("run").unwrap();
        let expected = 8 * times * (times - 1) + 120 * times;
        // SAFETY: it takes a count above zero.
        let run = || unsafe { mutator.call(&run, &[times]) }.unwrap();
        cpu_time(|| assert_eq!(run(), expected))
    }
}

/// The cheapest panic: no hook, no message, nothing allocated for the payload.
#[inline(never)]
fn throw() {
    if black_box(true) {
        resume_unwind(Box::new(()));
    }
}

fn main() {
    compare_loops();
    Comparison::new("Deoptimize with 16 values", "exit")
        .contender("100 sites loaded", 1, deopts(1))
        .contender("100,000 sites loaded", 1, deopts(1000))
        .contender("Rust panic", 1, repeat(|| assert!(catch_unwind(throw).is_err())))
        .ratio("100 sites loaded", "Rust panic", Target::AtMost(0.1))
        .ratio("100,000 sites loaded", "100 sites loaded", Target::AtMost(1.1))
        .run();
}
