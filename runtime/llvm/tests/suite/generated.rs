//! Random programs compute the same results before and after every rewrite.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::rewrite::{make_patchable, remove_intrinsics, strip_sites};
use stackmap_llvm::{Compiler, Holds, Level, Options, Target, parse_ir};
use stackmap_runtime::{LoadOptions, Runtime};

use crate::support::parse;

const INPUTS: [u64; 4] = [0, 1, 0x5555_aaaa, u64::MAX - 2];
const REMOVED: [&str; 3] = ["llvm.stacksave", "llvm.stackrestore", "llvm.expect"];
const CALLEES: &str = "
    declare ptr @llvm.stacksave.p0()
    declare void @llvm.stackrestore.p0(ptr)
    declare i64 @llvm.expect.i64(i64, i64)
    define i32 @personality(...) { ret i32 0 }
    define i64 @mix(i64 %x, i8 signext %k) {
        %wide = sext i8 %k to i64
        %scaled = mul i64 %x, 31
        %r = add i64 %scaled, %wide
        ret i64 %r
    }";

/// Each step turns one number into the next.
#[derive(Clone, Debug)]
enum Step {
    Mix(Via, i8),
    Stackmap,
    Hint,
    IfOdd(Vec<Step>, Vec<Step>),
    Thrice(Vec<Step>),
    /// Keeps the number in a dynamic alloca during the steps, and adds it afterwards.
    Scope(Carrier, Vec<Step>),
}

#[derive(Clone, Copy, Debug)]
enum Via {
    Call,
    Invoke,
    Patchpoint,
}

/// How a saved stack pointer reaches its `stackrestore`.
#[derive(Clone, Copy, Debug)]
enum Carrier {
    Direct,
    Select,
    Variable,
    LoopOfPhis,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use {Carrier::*, prop::collection::vec, prop::sample::select};
    let via = select(&[Via::Call, Via::Invoke, Via::Patchpoint]);
    let simple = prop_oneof![
        4 => (via, any::<i8>()).prop_map(|(via, constant)| Step::Mix(via, constant)),
        1 => Just(Step::Stackmap),
        1 => Just(Step::Hint),
    ];
    let step = simple.prop_recursive(3, 16, 3, |step| {
        let body = || vec(step.clone(), 0..4);
        let carrier = select(&[Direct, Select, Variable, LoopOfPhis]);
        prop_oneof![
            1 => (body(), body()).prop_map(|(odd, even)| Step::IfOdd(odd, even)),
            1 => body().prop_map(Step::Thrice),
            2 => (carrier, body()).prop_map(|(carrier, body)| Step::Scope(carrier, body)),
        ]
    });
    vec(step, 1..6)
}

fn evaluate(steps: &[Step], input: u64) -> u64 {
    steps.iter().fold(input, |x, step| match step {
        Step::Mix(_, constant) => x.wrapping_mul(31).wrapping_add_signed((*constant).into()),
        Step::Stackmap | Step::Hint => x,
        Step::IfOdd(odd, even) => evaluate(if x % 2 == 1 { odd } else { even }, x),
        Step::Thrice(body) => (0..3).fold(x, |x, _| evaluate(body, x)),
        Step::Scope(_, body) => evaluate(body, x).wrapping_add(x),
    })
}

#[derive(Default)]
struct Writer {
    ir: String,
    steps: usize,
}

macro_rules! emit {
    ($writer:ident, $($text:tt)*) => { writeln!($writer.ir, $($text)*).unwrap() };
}

impl Writer {
    fn module(steps: &[Step]) -> String {
        let mut writer = Self::default();
        let result = writer.steps(steps, "%x");
        let header = "define i64 @f(i64 %x) personality ptr @personality";
        format!("{header} {{\n{}ret i64 {result}\n}}{CALLEES}", writer.ir)
    }

    fn steps(&mut self, steps: &[Step], input: &str) -> String {
        steps.iter().fold(input.to_owned(), |x, step| self.step(step, x))
    }

    fn step(&mut self, step: &Step, x: String) -> String {
        self.steps += 1;
        let n = self.steps;
        match step {
            Step::Mix(via, constant) => {
                self.mix(n, *via, &format!("i64 {x}, i8 signext {constant}"))
            }
            Step::Stackmap => {
                emit!(self, "call STACKMAP(i64 {n}, i32 0, i64 {x})");
                return x;
            }
            Step::Hint => emit!(self, "%r{n} = call i64 @llvm.expect.i64(i64 {x}, i64 1)"),
            Step::IfOdd(odd, even) => {
                emit!(
                    self,
                    "%c{n} = trunc i64 {x} to i1 br i1 %c{n}, label %odd{n}, label %even{n}"
                );
                let [odd, even] = [("odd", odd), ("even", even)].map(|(arm, body)| {
                    emit!(self, "{arm}{n}:");
                    let result = self.steps(body, &x);
                    emit!(self, "br label %{arm}.end{n} {arm}.end{n}: br label %join{n}");
                    format!("[{result}, %{arm}.end{n}]")
                });
                emit!(self, "join{n}: %r{n} = phi i64 {odd}, {even}");
            }
            Step::Thrice(body) => self.thrice(n, |writer| {
                emit!(writer, "%x{n} = phi i64 [{x}, %before{n}], [%r{n}, %latch{n}]");
                let result = writer.steps(body, &format!("%x{n}"));
                emit!(writer, "%r{n} = add i64 {result}, 0");
            }),
            Step::Scope(carrier, body) => {
                let saved = self.save_stack(n, *carrier, &x);
                emit!(self, "%low{n} = and i64 {x}, 3 %count{n} = add i64 %low{n}, 1");
                emit!(self, "%cell{n} = alloca i64, i64 %count{n}");
                emit!(self, "store volatile i64 {x}, ptr %cell{n}");
                let result = self.steps(body, &x);
                emit!(self, "%kept{n} = load volatile i64, ptr %cell{n}");
                emit!(self, "call void @llvm.stackrestore.p0(ptr {saved})");
                emit!(self, "%r{n} = add i64 {result}, %kept{n}");
            }
        }
        format!("%r{n}")
    }

    fn mix(&mut self, n: usize, via: Via, arguments: &str) {
        match via {
            Via::Call => emit!(self, "%r{n} = call i64 @mix({arguments})"),
            Via::Invoke => emit!(
                self,
                "%r{n} = invoke i64 @mix({arguments}) to label %next{n} unwind label %pad{n}
                 pad{n}: %caught{n} = landingpad {{ ptr, i32 }} cleanup ret i64 {n}
                 next{n}:"
            ),
            Via::Patchpoint => emit!(
                self,
                "%r{n} = call PATCHPOINT_I64(i64 {n}, i32 28, ptr @mix, i32 2, {arguments}, i64 %x)"
            ),
        }
    }

    /// The loop is entered from `%before{n}` and repeated from `%latch{n}`.
    fn thrice(&mut self, n: usize, body: impl FnOnce(&mut Self)) {
        emit!(self, "br label %before{n} before{n}: br label %loop{n}");
        emit!(self, "loop{n}: %i{n} = phi i64 [0, %before{n}], [%j{n}, %latch{n}]");
        body(self);
        emit!(self, "br label %latch{n} latch{n}: %j{n} = add i64 %i{n}, 1");
        emit!(self, "%c{n} = icmp ult i64 %j{n}, 3 br i1 %c{n}, label %loop{n}, label %after{n}");
        emit!(self, "after{n}:");
    }

    fn save_stack(&mut self, n: usize, carrier: Carrier, x: &str) -> String {
        emit!(self, "%variable{n} = alloca ptr");
        emit!(self, "%a{n} = call ptr @llvm.stacksave.p0() %b{n} = call ptr @llvm.stacksave.p0()");
        match carrier {
            Carrier::Direct => return format!("%a{n}"),
            Carrier::Select => {
                emit!(self, "%c{n} = trunc i64 {x} to i1");
                emit!(self, "%s{n} = select i1 %c{n}, ptr %a{n}, ptr %b{n}");
            }
            Carrier::Variable => {
                emit!(self, "store ptr %a{n}, ptr %variable{n} %s{n} = load ptr, ptr %variable{n}");
            }
            Carrier::LoopOfPhis => self.thrice(n, |writer| {
                emit!(writer, "%s{n} = phi ptr [%a{n}, %before{n}], [%t{n}, %latch{n}]");
                emit!(writer, "%t{n} = phi ptr [%b{n}, %before{n}], [%s{n}, %latch{n}]");
            }),
        }
        format!("%s{n}")
    }
}

/// Verifies the module, prints it, and runs what the text parses to. Gives the IDs of its sites too.
fn run(module: &Module<'_>, level: Level) -> ([u64; 4], Vec<u64>) {
    module.verify().unwrap();
    let context = Context::create();
    let reread = parse_ir(&context, module.to_string().as_bytes(), "printed").unwrap();
    let compiler = Compiler::new(Options::new(Target::HOST).level(level)).unwrap();
    let (object, runtime) = (compiler.compile(&reread).unwrap(), Runtime::new().unwrap());
    let mutator = runtime.attach().unwrap();
    // SAFETY: the object is the compiler's, and `f` maps any integer to another.
    unsafe {
        let code = runtime.load(&object, &LoadOptions::new()).unwrap();
        let results = INPUTS.map(|x| mutator.call(&code.function("f").unwrap(), &[x]).unwrap());
        (results, code.sites().iter().map(|site| site.id()).collect())
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rewrites_keep_the_results(steps in steps(), skipped: u8, optimise: bool) {
        let level = if optimise { Level::O2 } else { Level::O0 };
        let expected = INPUTS.map(|x| evaluate(&steps, x));
        let context = Context::create();
        let original = parse(&context, &Writer::module(&steps));
        prop_assert_eq!(run(&original, level).0, expected);

        let (mut chosen, mut offered) = (Vec::new(), 0);
        let patchable = make_patchable(&original, Target::HOST, |_| {
            offered += 1;
            let id = (skipped.rotate_left(offered) & 3 != 0).then_some(1000 + u64::from(offered))?;
            chosen.push(id);
            Some((id, Holds::call()))
        }).unwrap();
        let (results, ids) = run(&patchable, level);
        prop_assert_eq!(results, expected);
        prop_assert!(optimise || chosen.iter().all(|id| ids.contains(id)));

        let removed = remove_intrinsics(&patchable, &REMOVED).unwrap();
        let text = removed.to_string();
        prop_assert!(!text.contains("call ptr @llvm.stack") && !text.contains("call i64 @llvm.exp"));
        prop_assert!(!text.contains("phi ptr") && !text.contains("select"));
        prop_assert_eq!(run(&removed, level).0, expected);

        prop_assert_eq!(run(&strip_sites(&removed).unwrap(), level), (expected, Vec::new()));
    }
}
