//! How the quick tier's time and memory grow with a function. It is a program of its own, since
//! counting allocations slows them.

mod workload;

use std::fmt::Write;

use stackmap_benches::{Comparison, Target};
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Options};
use workload::{Tier, Workload, parse};

/// One function of `count` statements such as a dynamic language has: a guard, a cached load, a
/// loop that calls, and a value that every eighth one leaves live until the end.
fn long_function(count: usize) -> String {
    let mut ir = String::from(
        "define i64 @run(REF %o0, i64 %s0) gc \"statepoint-example\" {\n br label %b0\n",
    );
    for at in 0..count {
        let next = at + 1;
        write!(
            ir,
            "b{at}:
              %is_small{at} = icmp ult i64 %s{at}, 1000000
              br i1 %is_small{at}, label %holds{at}, label %fails{at}
            fails{at}:
              %r{at} = call i64 (...) @llvm.experimental.deoptimize.i64() [ \"deopt\"(REF %o{at}, i64 %s{at}) ]
              ret i64 %r{at}
            holds{at}:
              %field{at} = getelementptr i8, REF %o{at}, i64 16
              %kept{at} = load REF, REF %field{at}
              %limit{at} = call anyregcc i64 (i64, i32, ptr, i32, ...)
                  @llvm.experimental.patchpoint.i64(i64 {at}, i32 48, ptr null, i32 1, REF %o{at})
              br label %loop{at}
            loop{at}:
              %i{at} = phi i64 [ %s{at}, %holds{at} ], [ %s{next}, %loop{at} ]
              %o{next} = call REF @allocate(REF %kept{at}) [ \"deopt\"(REF %o{at}, i64 %i{at}) ]
              %s{next} = add i64 %i{at}, 1
              %goes_on{at} = icmp ult i64 %s{next}, %limit{at}
              br i1 %goes_on{at}, label %loop{at}, label %b{next}\n"
        )
        .unwrap();
    }
    writeln!(ir, "b{count}:").unwrap();
    for at in (0..count).step_by(8) {
        writeln!(ir, "store volatile REF %kept{at}, REF %o{count}").unwrap();
    }
    ir += &format!(
        "ret i64 %s{count} }}
         declare REF @allocate(REF) \"stackmap-runtime\"
         declare i64 @llvm.experimental.deoptimize.i64(...)
         declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)"
    );
    ir.replace("REF", "ptr addrspace(1)")
}

fn main() {
    let quick = Tier::new(Options::host(), Compiler::compile_quickly);
    let workloads =
        [30, 300, 3000].map(|count| Workload::new(vec![long_function(count)], &[&quick]));
    let bytes = workloads.each_ref().map(|workload| {
        let context = Context::create();
        let module = parse(&context, &workload.modules[0].0);
        allocation_counter::measure(|| drop(quick.compile(&module))).bytes_max
            / workload.instruction_count
    });
    println!("the quick tier's peak heap for each instruction, at each size: {bytes:?} bytes");
    assert!(bytes.windows(2).all(|pair| pair[1] as f64 <= 1.3 * pair[0] as f64));

    let [small, medium, large] = &workloads;
    let contend = |workload| Workload::compile_and_load(workload, &quick, 1);
    Comparison::new("Quick tier: a function of N instructions", "instruction")
        .contender("400", small.instruction_count, contend(small))
        .contender("4,000", medium.instruction_count, contend(medium))
        .contender("40,000", large.instruction_count, contend(large))
        .ratio("4,000", "400", Target::AtMost(1.3))
        .ratio("40,000", "4,000", Target::AtMost(1.3))
        .rounds(20)
        .run();
}
