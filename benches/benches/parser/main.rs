//! Validating and visiting a whole section, beside LLVM's `StackMapParser.h`, which checks nothing.

mod input;
mod peer;
#[expect(dead_code, reason = "the parser's tests use the rest")]
#[path = "../../../stackmap-parser/tests/support/writer.rs"]
mod writer;

use std::hint::black_box;
use std::time::Duration;

use stackmap_benches::{Comparison, Target, repeat};
use stackmap_parser::{Endian, LocationKind, Section, StackSize};

use peer::Peer;

/// Sums every field. Each kind of location counts differently, so that kinds must be told apart.
#[inline(never)]
fn visit(bytes: &[u8]) -> u64 {
    let mut sum = 0u64;
    let mut add = |a: u64, b: u64| sum = sum.wrapping_add(a).wrapping_add(b);
    for table in Section::parse(bytes, Endian::Little).unwrap().tables() {
        for function in table.functions() {
            let stack_size = match function.stack_size() {
                StackSize::Fixed(bytes) => bytes,
                StackSize::Dynamic => u64::MAX,
            };
            add(function.address(), stack_size);
            for record in function.records() {
                add(record.id(), record.offset().into());
                for location in record.locations() {
                    add(location.size.into(), value(location.kind).cast_unsigned());
                }
                for live_out in record.live_outs() {
                    add(live_out.register.into(), live_out.size.into());
                }
            }
        }
    }
    sum
}

fn value(kind: LocationKind) -> i64 {
    match kind {
        LocationKind::Register { register, .. } => register.into(),
        LocationKind::Direct { register, offset } => i64::from(register) + i64::from(offset),
        LocationKind::Indirect { register, offset } => i64::from(register) ^ i64::from(offset),
        LocationKind::Constant(value) => value,
    }
}

fn ours(table: &[u8]) -> impl FnMut(u64) -> Duration {
    repeat(move || visit(black_box(table)))
}

fn beside_llvm(peer: &Peer, name: &str, records: u64, table: &[u8], target: Target) {
    let mut sum = 0;
    let heap = allocation_counter::measure(|| sum = visit(table));
    assert_eq!(heap.bytes_total, 0, "the parser allocated");
    // SAFETY: `visit` has just validated the table.
    let llvm = || unsafe { peer.visit(black_box(table)) };
    assert_eq!(sum, llvm(), "the two readers disagree");
    Comparison::new(format!("Parse {records} {name}"), "record")
        .contender("validate and visit", records, ours(table))
        .contender("StackMapParser.h", records, repeat(llvm))
        .ratio("validate and visit", "StackMapParser.h", target)
        .run();
}

fn main() {
    let peer = Peer::build();
    let shapes: [(_, fn(&mut _) -> _); 2] =
        [("statepoints", input::statepoint), ("patchpoints", input::patchpoint)];
    for (name, shape) in shapes {
        for (records, target) in [(10_000, Target::None), (100_000, Target::AtMost(0.8))] {
            beside_llvm(&peer, name, records, &input::table(records, shape), target);
        }
    }

    let [small, large] = [100_000, 1_000_000].map(|count| input::table(count, input::statepoint));
    Comparison::new("Parse ten times the records", "record")
        .contender("1000000", 1_000_000, ours(&large))
        .contender("100000", 100_000, ours(&small))
        .ratio("1000000", "100000", Target::AtMost(1.5))
        .rounds(15)
        .run();
}
