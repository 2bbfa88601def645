//! Hits of cases that are short programs, beside the same checks written in IR.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::time::Duration;

use stackmap_benches::{Comparison, Target, cpu_time};
use stackmap_runtime::Condition::{Above, Equal, Unequal};
use stackmap_runtime::{Case, LoadOptions, Mutator, Runtime, Scalar, Term, ValueType};

use crate::ir::{self, OBJECTS, Way};
use crate::support;

const SITES: usize = 1024;
const SHAPE: u32 = 1000;
const NEXT_SHAPE: u32 = 1001;
const LENGTH: u64 = 4;
const SLOTS: u64 = 8;
/// Of the element that is read, and the slot that is added.
const INDEX: u64 = 2;
const HOLE: i64 = -1;
const CARD_SHIFT: u32 = 9;

#[repr(C, align(64))]
struct Object {
    shape: u32,
    length: u32,
    slots: *mut u64,
    storage: [u64; 6],
}

/// Each is a validity cell and a property.
static PROTOTYPES: [[AtomicU64; 2]; OBJECTS] =
    [const { [const { AtomicU64::new(1) }; 2] }; OBJECTS];

#[derive(Clone, Copy)]
enum Program {
    Prototype,
    Add,
    Element,
}

/// The objects, and a card table that covers them.
struct Heap {
    objects: Vec<Object>,
    cards: Vec<AtomicU8>,
}

impl Heap {
    fn new() -> Self {
        let object =
            |_| Object { shape: SHAPE, length: 6, slots: std::ptr::null_mut(), storage: [1; 6] };
        let mut objects = Vec::from_iter((0..2 * OBJECTS).map(object));
        objects.iter_mut().for_each(|object| object.slots = object.storage.as_mut_ptr());
        let cards = (0..2 * OBJECTS).map(|_| AtomicU8::new(0)).collect();
        Self { objects, cards }
    }

    fn card_table(&self) -> u64 {
        (self.cards.as_ptr() as u64).wrapping_sub(self.objects.as_ptr() as u64 >> CARD_SHIFT)
    }
}

impl Program {
    /// What a compiler would build in, and a data-driven cache would keep in the site's record.
    fn facts(self, site: usize) -> Vec<u64> {
        let cell = PROTOTYPES[site % OBJECTS].as_ptr() as u64;
        match self {
            Self::Prototype => vec![cell, cell + 8],
            Self::Add => vec![INDEX, NEXT_SHAPE.into()],
            Self::Element => vec![LENGTH, SLOTS],
        }
    }

    fn case(self, site: usize, heap: &Heap) -> Case {
        let (object, operand, facts) = (Term::argument(0), Term::argument(1), self.facts(site));
        Case::new().when_field(0, 0, SHAPE).then(|steps| match self {
            Self::Prototype => {
                let cell = steps.load(facts[0], 0, Scalar::I64);
                steps.require(cell, Equal, 1);
                let property = steps.load(facts[1], 0, Scalar::I64);
                steps.give(property);
            }
            Self::Add => {
                let capacity = steps.load(object, LENGTH, Scalar::U32);
                steps.require(capacity, Above, INDEX);
                let slots = steps.load(object, SLOTS, Scalar::I64);
                steps.store(slots, 8 * INDEX, Scalar::I64, operand);
                steps.publish(object, 0, Scalar::U32, NEXT_SHAPE);
                steps.mark_card(heap.card_table(), object, CARD_SHIFT, 1);
            }
            Self::Element => {
                let length = steps.load(object, LENGTH, Scalar::U32);
                let elements = steps.load(object, SLOTS, Scalar::I64);
                let element = steps.load_element(elements, 0, Scalar::I64, operand, length);
                steps.require(element, Unequal, HOLE);
                steps.give(element);
            }
        })
    }

    /// What follows the test of the shape. `#` is the site, and `%v#` the result.
    fn checks(self, heap: &Heap) -> String {
        match self {
            Self::Prototype => "%cell# = inttoptr i64 %fact0_# to ptr
%state# = load volatile i64, ptr %cell#
%valid# = icmp eq i64 %state#, 1
br i1 %valid#, label %hit#, label %miss#, !prof !0
hit#:
%property# = inttoptr i64 %fact1_# to ptr
%v# = load volatile i64, ptr %property#"
                .to_owned(),
            Self::Add => format!(
                "%capacity_at# = getelementptr i8, REF %o#, i64 {LENGTH}
%capacity# = load i32, REF %capacity_at#
%index# = trunc i64 %fact0_# to i32
%fits# = icmp ugt i32 %capacity#, %index#
br i1 %fits#, label %hit#, label %miss#, !prof !0
hit#:
%slots_at# = getelementptr i8, REF %o#, i64 {SLOTS}
%slots# = load ptr, REF %slots_at#
%target# = getelementptr i64, ptr %slots#, i64 %fact0_#
store i64 %operand#, ptr %target#
%next_shape# = trunc i64 %fact1_# to i32
store volatile i32 %next_shape#, REF %o#
%address# = ptrtoint REF %o# to i64, !stackmap.payload !{{}}
%card# = lshr i64 %address#, {CARD_SHIFT}
%mark# = getelementptr i8, ptr inttoptr (i64 {} to ptr), i64 %card#
store i8 1, ptr %mark#
%v# = add i64 0, 0",
                heap.card_table()
            ),
            Self::Element => format!(
                "%length_at# = getelementptr i8, REF %o#, i64 %fact0_#
%short# = load i32, REF %length_at#
%length# = zext i32 %short# to i64
%inside# = icmp ult i64 %operand#, %length#
br i1 %inside#, label %read#, label %miss#, !prof !0
read#:
%elements_at# = getelementptr i8, REF %o#, i64 %fact1_#
%elements# = load ptr, REF %elements_at#
%element# = getelementptr i64, ptr %elements#, i64 %operand#
%v# = load i64, ptr %element#
%present# = icmp ne i64 %v#, {HOLE}
br i1 %present#, label %hit#, label %miss#, !prof !0
hit#:"
            ),
        }
    }

    fn in_ir(self, way: Way, site: usize, heap: &Heap) -> String {
        let fact = |index: usize, value: u64| match way {
            Way::Limit => format!("add i64 0, {value}"),
            _ => format!("load i64, ptr getelementptr (i64, ptr @record#, i64 {index})"),
        };
        let (facts, checks) = (self.facts(site), self.checks(heap));
        let (first, second) = (fact(1, facts[0]), fact(2, facts[1]));
        format!(
            "%shape# = load i32, REF %o#
%wide# = {}
%wanted# = trunc i64 %wide# to i32
%is# = icmp eq i32 %shape#, %wanted#
br i1 %is#, label %shaped#, label %miss#, !prof !0
shaped#:
%fact0_# = {first}
%fact1_# = {second}
{checks}
br label %join#
miss#:
%m# = call i64 @missed(REF %o#, i64 #)
br label %join#
join#:
%y# = phi i64 [ %v#, %hit# ], [ %m#, %miss# ]",
            fact(0, SHAPE.into())
        )
    }

    fn patchpoint(self, heap: &Heap) -> String {
        let (ty, named, operand, result) = match self {
            Self::Prototype => ("i64", "%y# = ", "", Some(ValueType::I64)),
            Self::Add => ("void", "", ", i64 %operand#", None),
            Self::Element => ("i64", "%y# = ", ", i64 %operand#", Some(ValueType::I64)),
        };
        let count = 1 + usize::from(!operand.is_empty());
        let parameters = &[ValueType::Reference, ValueType::I64][..count];
        let bytes = Case::bytes_for(&[self.case(0, heap)], parameters, result).unwrap();
        format!(
            "{named}call anyregcc {ty} (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.{ty}(i64 #, i32 {bytes}, ptr null, i32 {count}, REF %o#{operand})"
        )
    }

    fn site(self, way: Way, site: usize, heap: &Heap) -> String {
        let operand = match self {
            Self::Prototype => "",
            _ => "%operand# = load volatile i64, ptr @operand\n",
        };
        let access = if way == Way::Patchpoint {
            self.patchpoint(heap)
        } else {
            self.in_ir(way, site, heap)
        };
        // An addition counts if it changed the shape, which is then put back for the next.
        let outcome = match self {
            Self::Add => format!(
                "%now# = load volatile i32, REF %o#
store volatile i32 {SHAPE}, REF %o#
%odd# = and i32 %now#, 1
%x# = zext i32 %odd# to i64"
            ),
            _ => "%x# = add i64 %y#, 0".to_owned(),
        };
        format!("{operand}{access}\n{outcome}").replace('#', &site.to_string())
    }

    fn ir(self, way: Way, heap: &Heap) -> String {
        let record = |site| {
            let facts = self.facts(site);
            format!(
                "@record{site} = hidden global [3 x i64] [i64 {SHAPE}, i64 {}, i64 {}]\n",
                facts[0], facts[1]
            )
        };
        let declarations = format!(
            "declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
declare i64 @missed(REF, i64) cold \"gc-leaf-function\"
@operand = hidden global i64 {INDEX}\n"
        );
        declarations
            + &String::from_iter((0..SITES).map(record))
            + &ir::run(SITES, |site| self.site(way, site, heap))
    }
}

/// It spoils the sum.
extern "C" fn missed() -> u64 {
    0
}

fn contender<'a>(
    (runtime, mutator): &'a (Runtime, Mutator),
    heap: &'a Heap,
    program: Program,
    way: Way,
) -> impl FnMut(u64) -> Duration + 'a {
    let code = LazyLock::new(move || {
        let options =
            LoadOptions::new().symbol("missed", missed as *const () as usize).on_miss(|_| missed());
        // SAFETY: the IR calls nothing else, and each case is right for the objects of its shape.
        unsafe {
            let code = runtime.load(&support::compile(&program.ir(way, heap)), &options).unwrap();
            for site in code.sites() {
                site.add(program.case(site.id() as usize, heap)).unwrap();
            }
            code
        }
    });
    move |turns| {
        let (references, run) = (Vec::from_iter(&heap.objects), code.function("run").unwrap());
        cpu_time(|| {
            // SAFETY: there are enough objects for every site and shift.
            let sum = unsafe { mutator.call(&run, &[references.as_ptr() as u64, turns]) };
            assert_eq!(sum.unwrap(), turns * SITES as u64);
        })
    }
}

pub fn compare(vm: &(Runtime, Mutator)) {
    let programs = [
        ("Property of a prototype", Program::Prototype),
        ("Adding a property", Program::Add),
        ("Array element", Program::Element),
    ];
    for (title, program) in programs {
        let heap = Heap::new();
        let mut comparison = Comparison::new(format!("{title}, {SITES} sites"), "hit");
        for way in [Way::Patchpoint, Way::Limit, Way::DataDriven] {
            comparison =
                comparison.contender(way.name(), SITES as u64, contender(vm, &heap, program, way));
        }
        comparison
            .ratio("patchpoint", "compiled in", Target::AtMost(1.15))
            .ratio("patchpoint", "data-driven cache", Target::AtMost(0.9))
            .run();
    }
}
