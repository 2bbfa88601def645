//! What it costs to leave managed code and come back: by a call, a miss, a switch or a throw.

mod native;
#[path = "../support/mod.rs"]
mod support;

use std::hint::black_box;
use std::time::Duration;

use native::Program;
use stackmap_benches::{Comparison, Target, cpu_time};
use stackmap_runtime::{
    Call, Code, Fiber, FiberState, LoadOptions, Mutator, Reply, Runtime, ValueType,
};

const THROWN_FRAMES: usize = 10;

/// `run(times, callee)` gives the sum of `call` over the numbers below `times`.
fn summing(call: &str) -> String {
    format!(
        r#"declare i64 @host(i64) "stackmap-runtime"
declare i64 @miss(i64) "stackmap-miss"
define i64 @next(i64 %x) noinline align 64 {{
  %r = add i64 %x, 1
  ret i64 %r
}}
define i64 @run(i64 %times, ptr %callee) align 64 gc "statepoint-example" {{
entry:
  br label %again
again:
  %i = phi i64 [ 0, %entry ], [ %later, %again ]
  %sum = phi i64 [ 0, %entry ], [ %more, %again ]
  %r = call {call}
  %more = add i64 %sum, %r
  %later = add i64 %i, 1
  %goes_on = icmp ne i64 %later, %times
  br i1 %goes_on, label %again, label %done
done:
  ret i64 %more
}}"#
    )
}

const PLAIN: &str = "i64 %callee(i64 %i)";
const RUNTIME_FUNCTION: &str = "i64 @host(i64 %i)";
const STATEPOINT: &str =
    r#"i64 @miss(i64 %i) "statepoint-id"="1" "statepoint-num-patch-bytes"="32""#;
const PATCHPOINT: &str = "anyregcc i64 (i64, i32, ptr, i32, ...) \
    @llvm.experimental.patchpoint.i64(i64 1, i32 32, ptr null, i32 1, i64 %i) \"gc-leaf-function\"";

/// Every callee gives its argument plus one.
fn expected_sum(times: u64) -> u64 {
    times * (times + 1) / 2
}

struct Vm {
    mutator: Mutator,
    code: Code,
}

impl Vm {
    fn new<R: Into<Reply>>(
        object: &[u8],
        host: impl Fn(&Call<'_>) -> R + Send + Sync + 'static,
    ) -> Self {
        let runtime = Runtime::new().unwrap();
        runtime.define("host", &[ValueType::I64], host).unwrap();
        let options = LoadOptions::new().on_miss(|miss| miss.argument(0) + 1);
        // SAFETY: the handlers take and give integers, as the code expects.
        let code = unsafe { runtime.load(object, &options) }.unwrap();
        Self { mutator: runtime.attach().unwrap(), code }
    }

    fn adding(object: &[u8]) -> Self {
        Self::new(object, |call| call.argument(0) + 1)
    }

    fn time_run(&self, times: u64) -> Duration {
        let run = self.code.function("run").unwrap();
        let arguments = [times, self.code.symbol("next").unwrap() as u64];
        // SAFETY: it takes a count above zero, and that function.
        let sum = || unsafe { self.mutator.call(&run, &arguments) }.unwrap();
        cpu_time(|| assert_eq!(sum(), expected_sum(times)))
    }
}

/// A contender that has a thread's only runtime while it runs, as a VM's would.
fn looping(call: &str) -> impl FnMut(u64) -> Duration + use<> {
    let object = support::compile(&summing(call));
    move |times| Vm::adding(&object).time_run(times)
}

fn entering(object: &[u8], times: u64) -> Duration {
    let vm = Vm::adding(object);
    let next = vm.code.function("next").unwrap();
    // SAFETY: it takes an integer.
    let call = |x| unsafe { black_box(&vm.mutator).call(black_box(&next), &[x]) }.unwrap();
    cpu_time(|| assert_eq!((0..times).map(call).sum::<u64>(), expected_sum(times)))
}

/// Managed code on a fiber yields each number, and is resumed with the next.
fn switching(object: &[u8], times: u64) -> Duration {
    let vm = Vm::new(object, |call| call.mutator().suspend(call.argument(0)));
    let run = vm.code.function("run").unwrap();
    // SAFETY: it takes a count above zero, and does not use its callee.
    let body = move |mutator: &Mutator, times| unsafe { mutator.call(&run, &[times, 0]) };
    let mut fiber = Fiber::new(&vm.mutator, body).unwrap();
    cpu_time(|| {
        let mut state = fiber.resume(&vm.mutator, times).unwrap();
        while let FiberState::Suspended(number) = state {
            state = fiber.resume(&vm.mutator, number + 1).unwrap();
        }
        assert_eq!(state, FiberState::Finished(expected_sum(times)));
    })
}

/// As `throw.cpp`: each frame holds a value across its call, and the last throws.
fn throwing_through_frames() -> String {
    let mut ir = summing("i64 @catch(i64 %i)");
    ir += &format!(
        r#"
declare i32 @stackmap.personality(...)
declare void @stackmap.throw(REF)
@object = global i64 0
@throws = global i1 true
define i64 @catch(i64 %x) noinline personality ptr @stackmap.personality {{
  %r = invoke i64 @frame{THROWN_FRAMES}(i64 %x) to label %returned unwind label %caught
returned:
  ret i64 %r
caught:
  %thrown = landingpad REF cleanup
  %value = load i64, REF %thrown
  ret i64 %value
}}
define i64 @frame1(i64 %x) noinline gc "statepoint-example" {{
  %throws = load volatile i1, ptr @throws
  br i1 %throws, label %throw, label %return
throw:
  %value = add i64 %x, 1
  store i64 %value, ptr @object
  %object = addrspacecast ptr @object to REF
  call void @stackmap.throw(REF %object)
  unreachable
return:
  ret i64 0
}}
"#
    );
    for depth in 2..=THROWN_FRAMES {
        ir += &format!(
            "define i64 @frame{depth}(i64 %x) noinline gc \"statepoint-example\" {{
  %r = call i64 @frame{}(i64 %x)
  %sum = add i64 %r, %x
  ret i64 %sum
}}\n",
            depth - 1
        );
    }
    ir
}

fn main() {
    const PLAIN_CALL: &str = "plain indirect call";
    let object = support::compile(&summing(RUNTIME_FUNCTION));
    let (linked, shared) = (Program::defining(&object, true), Program::defining(&object, false));
    Comparison::new("Crossings", "round trip")
        .contender("runtime function", 1, looping(RUNTIME_FUNCTION))
        .contender(PLAIN_CALL, 1, looping(PLAIN))
        .contender("runtime function in C", 1, |times| linked.time(times))
        .contender("in C, shared library", 1, |times| shared.time(times))
        .contender("Mutator::call", 1, |times| entering(&object, times))
        .contender("miss at a statepoint", 1, looping(STATEPOINT))
        .contender("miss at an anyregcc patchpoint", 1, looping(PATCHPOINT))
        .contender("switch to a fiber and back", 1, |times| switching(&object, times))
        .ratio("runtime function", PLAIN_CALL, Target::AtMost(5.0))
        .ratio("runtime function in C", PLAIN_CALL, Target::AtMost(8.0))
        .ratio("in C, shared library", PLAIN_CALL, Target::None)
        .ratio("Mutator::call", PLAIN_CALL, Target::AtMost(8.0))
        .ratio("miss at a statepoint", PLAIN_CALL, Target::AtMost(25.0))
        .ratio("miss at an anyregcc patchpoint", PLAIN_CALL, Target::AtMost(50.0))
        .ratio("switch to a fiber and back", PLAIN_CALL, Target::AtMost(18.0))
        .run();

    let (ours, theirs) =
        (Vm::adding(&support::compile(&throwing_through_frames())), Program::throwing());
    Comparison::new("Throw through 10 frames", "throw")
        .contender("ours", 1, |times| ours.time_run(times))
        .contender("C++", 1, |times| theirs.time(times))
        .ratio("C++", "ours", Target::AtLeast(25.0))
        .run();
}
