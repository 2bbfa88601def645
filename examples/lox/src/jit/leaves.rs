//! Leaf functions. They never collect, so compiled code calls them as it would C.
//!
//! None reports an error. It gives `Value::ABSENT`, and a slower path finds the cause.

use stackmap_runtime::LoadOptions;

use crate::bytecode::{Instruction, Op};
use crate::heap::Object;
use crate::native::Native;
use crate::shape::{Property, Shape};
use crate::value::Value;
use crate::vm::Vm;

type Leaf = extern "C" fn(&Instruction, Value, Value) -> Value;

pub const CONCATENATE: &str = "concatenate";
pub const ARE_EQUAL: &str = "are_equal";
/// Under `--no-ic`, these two stand in for the caches.
pub const ACCESS: &str = "access";
pub const FIND_ENTRY: &str = "find_entry";

macro_rules! native_leaves {
    ($($native:ident),*) => {[$((Native::$native, {
        extern "C" fn leaf(_: &Instruction, first: Value, second: Value) -> Value {
            Vm::current().apply_native(Native::$native, first, second).unwrap_or(Value::ABSENT)
        }
        leaf as Leaf
    })),*]};
}

/// Each is linked by its own name.
pub const NATIVES: [(Native, Leaf); 6] = native_leaves!(Chr, List, Length, Push, Fiber, Done);

pub fn link(links: LoadOptions, name: &str) -> LoadOptions {
    let leaf = match name {
        CONCATENATE => concatenate,
        ARE_EQUAL => are_equal,
        ACCESS => access,
        FIND_ENTRY => find_entry,
        _ => NATIVES.iter().find(|(native, _)| native.name() == name).expect("it is a leaf").1,
    };
    links.symbol(name, leaf as usize)
}

extern "C" fn concatenate(_: &Instruction, left: Value, right: Value) -> Value {
    Vm::current().heap.concatenate(left, right).unwrap_or(Value::ABSENT)
}

extern "C" fn are_equal(_: &Instruction, left: Value, right: Value) -> Value {
    Vm::current().heap.are_equal(left, right).map_or(Value::ABSENT, Value::from)
}

/// The slow path of a case's write barrier.
pub extern "C" fn remember(object: u64, _: u64) {
    Vm::current().heap.remember(Object::at(object));
}

/// Reads or writes a field.
extern "C" fn access(at: &Instruction, object: Value, value: Value) -> Value {
    let vm = Vm::current();
    match at.op {
        Op::Set { name, .. } => {
            vm.set(at, object, name, value).map_or(Value::ABSENT, |_| Value::NIL)
        }
        Op::Get { name, .. } | Op::Invoke { name, .. } => match vm.look_up(at, object, name) {
            Some(Property::Field(place)) => place.of(object.object()).get(),
            _ => Value::ABSENT,
        },
        _ => Value::ABSENT,
    }
}

/// The address of the stub that a method cache or a call cache would reach, as a value's bits.
extern "C" fn find_entry(at: &Instruction, callee: Value, this: Value) -> Value {
    let vm = Vm::current();
    let function = match (at.op, vm.shapes.of(callee)) {
        (_, Shape::Closure(function)) => Some(function),
        (Op::Invoke { name, .. }, _) if callee == Value::NIL => match vm.look_up(at, this, name) {
            Some(Property::Method(method)) => Some(method.function),
            _ => None,
        },
        _ => None,
    };
    let function = function.filter(|it| usize::from(it.arity) == at.op.arguments().len());
    let stub = function.and_then(|function| function.tiers.stub.get());
    stub.map_or(Value::ABSENT, |stub| Value(stub.address() as u64))
}
