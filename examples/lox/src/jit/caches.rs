//! The miss handler of every inline cache.

use stackmap_runtime::{Case, Miss, Reply};

use super::handlers::{handle, with_window};
use super::{Jit, Position};
use crate::bytecode::{Function, Instruction, Op, THIS};
use crate::error::Result;
use crate::heap::Object;
use crate::names::Name;
use crate::shape::{Place, Property, Shape};
use crate::value::Value;
use crate::vm::Vm;

/// A site that misses this often meets new classes without end, and its table would grow with them.
const MOST_MISSES: u64 = 4096;

/// Does what a cache could not, and teaches it to.
pub fn miss(miss: &Miss<'_>) -> Result<Reply> {
    handle(|vm, jit| {
        jit.statistics.borrow_mut().misses += 1;
        let Position { function, pc, .. } = jit.position(miss.site_id());
        let site = Site { vm, jit, miss, at: &function.code[pc] };
        match site.at.op {
            Op::Set { name, .. } => site.set(name),
            Op::Get { name, .. } => site.get(name),
            // The callee is in a field: one site loads it, and a second calls it.
            Op::Invoke { name, .. } if miss.arguments().len() == 1 => site.get(name),
            Op::Invoke { name, count, .. } if miss.argument(0) == Value::NIL.0 => {
                site.invoke(name, count)
            }
            Op::InvokeSuper { name, count, .. } => site.invoke_super(name, count),
            Op::FindClosure => site.find_closure(function),
            op => site.call(op.arguments().len() as u8),
        }
    })
}

/// What cases do. With a name, it selects the table that megamorphic sites share.
enum Access {
    Get,
    Set,
    Invoke,
}

fn selector(access: Access, name: Name, count: u8) -> u64 {
    u64::from(name.0) << 16 | u64::from(count) << 8 | access as u64
}

fn offset(slot: usize) -> i32 {
    Object::offset_of(slot) as i32
}

struct Site<'a> {
    vm: &'a Vm,
    jit: &'a Jit,
    miss: &'a Miss<'a>,
    at: &'a Instruction,
}

impl Site<'_> {
    /// Compiled code has made sure that the argument is an object.
    fn object(&self, argument: u8) -> Object {
        Value(self.miss.argument(argument.into())).object()
    }

    /// A case for all objects that have the shape of this argument.
    fn case_for(&self, argument: u8) -> Case {
        Case::new().when_field(
            argument,
            Object::SHAPE_OFFSET,
            self.object(argument).shape().0.get(),
        )
    }

    fn add(&self, case: Case) -> Result<()> {
        if !self.vm.options.no_ic && self.miss.site().count() < MOST_MISSES {
            // SAFETY: every case tests the shape of an object, and what a shape means never changes.
            unsafe { self.miss.add(case) }?;
        }
        Ok(())
    }

    /// Gives `Value::ABSENT` for all but a field, since binding a method may have to collect.
    fn get(&self, name: Name) -> Result<Reply> {
        let (object, case) =
            (self.object(0), self.case_for(0).shared_by(selector(Access::Get, name, 0)));
        let Some(Property::Field(place)) = self.vm.look_up(self.at, object.into(), name) else {
            self.add(case.constant(Value::ABSENT.0))?;
            return Ok(Value::ABSENT.0.into());
        };
        self.add(match place {
            Place::Inline(slot) => case.load(0, offset(slot)),
            Place::Overflow(slot) => case.load_through(0, offset(Object::OVERFLOW), offset(slot)),
        })?;
        Ok(place.of(object).get().0.into())
    }

    fn set(&self, name: Name) -> Result<Reply> {
        let case = self.case_for(0).shared_by(selector(Access::Set, name, 0));
        let write =
            self.vm.set(self.at, self.object(0).into(), name, Value(self.miss.argument(1)))?;
        let mut case = match write.place {
            Place::Inline(slot) => case.store(0, offset(slot), 1),
            Place::Overflow(slot) => {
                case.store_through(0, offset(Object::OVERFLOW), offset(slot), 1)
            }
        };
        if let Some(shape) = write.transition {
            case = case.transition(0, Object::SHAPE_OFFSET, shape.0.get());
        }
        if write.growth().is_none() {
            self.add(case)?;
        }
        Ok(().into())
    }

    /// Gives the address at which the receiver's class keeps the closure.
    fn find_closure(&self, function: &Function) -> Result<Reply> {
        let method =
            self.vm.method(self.object(0).shape(), function.name.expect("a method has a name"))?;
        let address = method.closure.as_ptr().expose_provenance() as u64;
        self.add(self.case_for(0).constant(address))?;
        Ok(address.into())
    }

    /// Caches a call that skips the stub if the function has code. New code clears the case.
    fn forward(&self, case: Case, function: &'static Function) -> Result<Reply> {
        let stub = self.jit.stub(function)?;
        let target = function.tiers.whole.entry().unwrap_or_else(|| stub.function());
        self.add(case.call(&target).depends_on(function.id.into()))?;
        Ok(Reply::forward(target))
    }

    fn invoke(&self, name: Name, count: u8) -> Result<Reply> {
        let receiver = THIS as u8;
        match self.vm.look_up(self.at, self.object(receiver).into(), name) {
            Some(Property::Method(method)) if method.function.arity == count => {
                let case = self.case_for(receiver).shared_by(selector(Access::Invoke, name, count));
                self.forward(case, method.function)
            }
            _ => self.interpret(),
        }
    }

    /// The site passes the superclass for the closure, which only a method without captures ignores.
    fn invoke_super(&self, name: Name, count: u8) -> Result<Reply> {
        let function = self.vm.method(self.object(0).shape(), name)?.function;
        match function.arity == count && function.captures.is_empty() {
            true => self.forward(self.case_for(0), function),
            false => self.interpret(),
        }
    }

    /// Makes a call that no case can.
    fn interpret(&self) -> Result<Reply> {
        Ok(with_window(self.vm, self.miss, |base| self.vm.call_from(self.at, base))?.into())
    }

    fn call(&self, count: u8) -> Result<Reply> {
        match self.vm.shapes.get(self.object(0).shape()) {
            Shape::Closure(function) if function.arity == count => {
                self.forward(self.case_for(0), function)
            }
            _ => {
                let target = self.jit.generic_call(count)?;
                self.add(self.case_for(0).call(&target))?;
                Ok(Reply::forward(target))
            }
        }
    }
}
