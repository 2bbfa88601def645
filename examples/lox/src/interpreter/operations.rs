//! The meaning of properties, classes and calls, for the interpreter and compiled code alike.

use std::rc::Rc;

use super::natives;
use crate::bytecode::{Event, FIRST_PARAMETER, Function, Instruction, Op, THIS};
use crate::error::{Result, bail};
use crate::heap::{Object, ShapeId};
use crate::names::Name;
use crate::shape::{Method, Property, Shape, Write};
use crate::value::Value;
use crate::vm::Vm;

/// About what a small class and its shapes take.
const CLASS_BYTES: usize = 1024;

fn check_arity(arity: u8, count: u8) -> Result<()> {
    if arity != count {
        bail!("Expected {arity} arguments but got {count}.");
    }
    Ok(())
}

impl Vm {
    /// Polls before an instruction that may allocate its result.
    pub fn poll_for(&self, instruction: &Instruction) -> Result<()> {
        instruction.op.destination().map_or(Ok(()), |_| self.poll())
    }

    /// Does an instruction that needs only its [operands](Op::operands). It never collects.
    pub fn perform(&self, instruction: &Instruction, first: Value, second: Value) -> Result<Value> {
        match instruction.op {
            Op::Binary { .. } => return self.concatenate(first, second),
            Op::Get { name, .. } => return self.get(instruction, first, name),
            Op::GetSuper { name, .. } => {
                return self.bind(&*self.method(first.object().shape(), name)?, second);
            }
            Op::Class { name, .. } => {
                self.heap.charge(CLASS_BYTES);
                return self.heap.allocate_with(self.shapes.add_class(name)?, &[]);
            }
            Op::Set { name, .. } => _ = self.set(instruction, first, name, second)?,
            Op::Print { .. } => self.print(first)?,
            Op::SetGlobal { global, .. } => global.assign(first)?,
            Op::DefineGlobal { global, .. } => global.define(first)?,
            _ => match (instruction.op, self.shapes.of(first), self.shapes.of(second)) {
                (Op::Method { .. }, Shape::Class(class), Shape::Closure(function)) => {
                    self.shapes.add_method(&class, function, second);
                }
                (Op::Inherit { .. }, Shape::Class(class), Shape::Class(superclass)) => {
                    class.inherit(&superclass);
                }
                (Op::Inherit { .. }, ..) => bail!("Superclass must be a class."),
                _ => unreachable!("each tier does the other instructions itself"),
            },
        }
        Ok(Value::NIL)
    }

    pub fn concatenate(&self, left: Value, right: Value) -> Result<Value> {
        match [left, right].map(|it| it.as_object()?.as_string()) {
            [Some(left), Some(right)] => self.heap.string([left, right]),
            _ => bail!("Operands must be two numbers or two strings."),
        }
    }

    /// Looks a property up, and notes what was found. `None` if the receiver is no instance.
    #[inline]
    pub fn look_up(&self, at: &Instruction, receiver: Value, name: Name) -> Option<Property> {
        let shape = receiver.as_object()?.shape();
        let property = self.shapes.instance_property(shape, name)?;
        at.receivers.note(shape);
        at.note(if matches!(property, Property::Field(_)) { Event::Field } else { Event::Method });
        Some(property)
    }

    #[inline]
    pub fn get(&self, at: &Instruction, receiver: Value, name: Name) -> Result<Value> {
        match self.look_up(at, receiver, name) {
            Some(Property::Field(place)) => Ok(place.of(receiver.object()).get()),
            Some(Property::Method(method)) => self.bind(&method, receiver),
            Some(Property::Missing) => bail!("Undefined property '{name}'."),
            None => bail!("Only instances have properties."),
        }
    }

    pub fn set(
        &self,
        at: &Instruction,
        receiver: Value,
        name: Name,
        value: Value,
    ) -> Result<Write> {
        let Some(instance) = receiver.as_object() else { bail!("Only instances have fields.") };
        let write = self.shapes.write(instance.shape(), name)?;
        at.receivers.note(instance.shape());
        if let Some(slots) = write.growth() {
            let (larger, overflow) =
                (self.heap.allocate(ShapeId::SLOTS, slots)?, &instance.slots()[Object::OVERFLOW]);
            let fields = overflow.get().as_object().map_or(&[][..], Object::slots);
            larger.slots().iter().zip(fields).for_each(|(to, from)| to.set(from.get()));
            self.heap.store(instance, overflow, larger.into());
        }
        self.heap.store(instance, write.place.of(instance), value);
        write.transition.inspect(|&shape| instance.set_shape(shape));
        Ok(write)
    }

    /// A method of a class, or of an instance's class.
    pub fn method(&self, shape: ShapeId, name: Name) -> Result<Rc<Method>> {
        let Some(method) = self.shapes.method(shape, name) else {
            bail!("Undefined property '{name}'.");
        };
        Ok(method)
    }

    fn bind(&self, method: &Method, receiver: Value) -> Result<Value> {
        self.heap.allocate_with(method.function.bound_shape, &[method.closure.get(), receiver])
    }

    /// Makes the call of an instruction, whose window of registers starts at `base`.
    #[inline]
    pub fn call_from(&self, at: &Instruction, base: usize) -> Result<Value> {
        let (callee, receiver) =
            (&self.registers[base], self.registers[base + THIS as usize].get());
        let (method, count) = match at.op {
            Op::Invoke { name, count, .. } => match self.look_up(at, receiver, name) {
                Some(Property::Method(method)) => (Some(method), count),
                Some(Property::Field(place)) => {
                    callee.set(place.of(receiver.object()).get());
                    (None, count)
                }
                Some(Property::Missing) => bail!("Undefined property '{name}'."),
                None => bail!("Only instances have methods."),
            },
            Op::InvokeSuper { name, count, .. } => {
                let superclass = callee.get().object().shape();
                at.receivers.note(superclass);
                (Some(self.method(superclass, name)?), count)
            }
            op => (None, op.arguments().len() as u8),
        };
        let Some(method) = method else {
            callee.get().as_object().inspect(|callee| at.callees.note(callee.shape()));
            return self.call(base, count);
        };
        callee.set(method.closure.get());
        self.enter(method.function, base, count)
    }

    /// Calls whatever is in the register `base`.
    pub fn call(&self, base: usize, count: u8) -> Result<Value> {
        let (callee, this) = (&self.registers[base], &self.registers[base + THIS as usize]);
        let function = match self.shapes.of(callee.get()) {
            Shape::Closure(function) => function,
            Shape::Bound(function) => {
                this.set(callee.get().object().get(Object::BOUND_RECEIVER));
                callee.set(callee.get().object().get(Object::BOUND_CLOSURE));
                function
            }
            Shape::Class(class) => {
                self.poll()?;
                let (shape, slots) = self.shapes.empty_instance(&class)?;
                this.set(self.heap.allocate(shape, slots)?.into());
                let Some(initializer) = class.initializer() else {
                    return check_arity(0, count).map(|()| this.get());
                };
                callee.set(initializer.closure.get());
                initializer.function
            }
            Shape::Native(native) => {
                check_arity(native.arity(), count)?;
                let argument = self.registers.get(base + FIRST_PARAMETER as usize);
                let argument = argument.map_or(Value::NIL, |argument| argument.get());
                return natives::call(self, native, argument);
            }
            _ => bail!("Can only call functions and classes."),
        };
        self.enter(function, base, count)
    }

    /// Runs a function in its best tier. Its closure, `this` and arguments are from `base` on.
    #[inline]
    pub fn enter(&self, function: &'static Function, base: usize, count: u8) -> Result<Value> {
        check_arity(function.arity, count)?;
        self.check_native_stack()?;
        match self.jit.filter(|_| function.tiers.calls.warm(function.code.len())) {
            Some(jit) => jit.enter(self, function, base),
            None => self.interpret(function, base, 0),
        }
    }
}
