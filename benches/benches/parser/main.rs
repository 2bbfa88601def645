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
fn visit(section: Section<'_>) -> u64 {
    let mut sum = 0u64;
    let mut add = |a: u64, b: u64| sum = sum.wrapping_add(a).wrapping_add(b);
    for table in section.tables() {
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

fn validate(bytes: &[u8]) -> Section<'_> {
    Section::parse(black_box(bytes), Endian::Little).unwrap()
}

fn ours(table: &[u8]) -> impl FnMut(u64) -> Duration {
    repeat(move || visit(validate(table)))
}

fn beside_llvm(peer: &Peer, name: &str, records: u64, table: &[u8]) {
    let mut sum = 0;
    let heap = allocation_counter::measure(|| sum = visit(validate(table)));
    assert_eq!(heap.bytes_total, 0, "the parser allocated");
    let validated = validate(table);
    // SAFETY: the table has just been validated.
    let llvm = || unsafe { peer.visit(black_box(table)) };
    assert_eq!(sum, llvm(), "the two readers disagree");
    Comparison::new(format!("Parse {records} {name}"), "record")
        .contender("validate and visit", records, ours(table))
        .contender("StackMapParser.h", records, repeat(llvm))
        .contender("visit alone", records, repeat(|| visit(black_box(validated))))
        .ratio("validate and visit", "StackMapParser.h", Target::None)
        .ratio("visit alone", "StackMapParser.h", Target::None)
        .run();
}

fn main() {
    let peer = Peer::build();
    let shapes: [(_, fn(&mut _) -> _); 2] =
        [("statepoints", input::statepoint), ("patchpoints", input::patchpoint)];
    for (name, shape) in shapes {
        for records in [10_000, 100_000] {
            beside_llvm(&peer, name, records, &input::table(records, shape));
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
