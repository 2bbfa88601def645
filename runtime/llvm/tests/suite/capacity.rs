//! Each `Holds` against the patcher's own encoders.

use stackmap_llvm::{Holds, Target};
use stackmap_patcher::{
    Case, Field, Guard, Operand, Operands, Outcome, Store, Subject, Transition, Width, room,
};

/// The last offset and the dearest shapes that `Holds` allows for.
const OFFSET: i32 = 120;
const SHAPE: u64 = 0xdead_be00;

fn guarded(index: u8) -> Case {
    let subject = Subject::Word(0, 0, Width::U32);
    let guard = Guard { subject, mask: Width::U32.mask(), value: SHAPE + u64::from(index) };
    Case { guards: [guard].into_iter().collect(), ..Case::default() }
}

fn field(index: u8) -> Field {
    Field { argument: 0, through: None, offset: OFFSET - 8 * i32::from(index) }
}

fn load(index: u8) -> Case {
    Case { outcome: Outcome::Load(field(index)), ..guarded(index) }
}

fn store(index: u8) -> Case {
    Case { store: Some(Store { field: field(index), value: 1 }), ..guarded(index) }
}

fn transition(index: u8) -> Case {
    let value = SHAPE + 100 + u64::from(index);
    let transition = Transition { argument: 0, offset: 0, width: Width::U32, value };
    Case { transition: Some(transition), ..store(index) }
}

fn method_call(index: u8) -> Case {
    Case { outcome: Outcome::Call(0xfedc_ba98_7654 + usize::from(index)), ..guarded(index) }
}

fn call(_: u8) -> Case {
    Case { outcome: method_call(0).outcome, ..Case::default() }
}

/// The object in each general register, and the other operand in each.
fn register_choices(target: Target) -> Vec<[Operand; 2]> {
    let general: Vec<u16> = match target {
        Target::Aarch64 => (0..16).chain(18..30).collect(),
        _ => (0..16).filter(|it| ![7, 11].contains(it)).collect(),
    };
    let operand = |register| Operand { register, bytes: 8, is_bit: false };
    let with_each = |&object: &u16| general.iter().map(move |&other| [object, other].map(operand));
    general.iter().flat_map(with_each).collect()
}

fn most_bytes(target: Target, cases: &[Case]) -> u32 {
    let room = if target == Target::Aarch64 { room::on_aarch64 } else { room::on_x86_64 };
    let bytes = |[object, other]: [Operand; 2]| {
        let operands = Operands {
            arguments: [Some(object), Some(other)].into(),
            result: Some(other),
            has_result: true,
            may_call: true,
            ..Operands::default()
        };
        room(&Vec::from_iter(cases), &operands) as u32
    };
    register_choices(target).into_iter().map(bytes).max().unwrap()
}

#[test]
fn each_holds_what_it_says_in_any_registers() {
    type Kind = (fn(u8) -> Holds, fn(u8) -> Case, &'static [u8]);
    const COUNTS: &[u8] = &[1, 2, 4, 8];
    let kinds: [Kind; 5] = [
        (|_| Holds::call(), call, &[1]),
        (Holds::loads, load, COUNTS),
        (Holds::stores, store, COUNTS),
        (Holds::transitions, transition, COUNTS),
        (Holds::method_calls, method_call, COUNTS),
    ];
    let mut too_small = Vec::new();
    for target in [Target::X86_64, Target::Aarch64] {
        for (holds, case, counts) in kinds {
            for &count in counts {
                let needed = most_bytes(target, &Vec::from_iter((0..count).map(case)));
                let (holds, size) = (holds(count), holds(count).size(target));
                if size < needed {
                    too_small.push(format!("{holds:?} on {target:?} is {size}, not {needed}"));
                }
            }
        }
    }
    assert!(too_small.is_empty(), "{too_small:#?}");
}
