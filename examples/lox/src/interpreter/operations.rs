//! The meaning of properties, classes and calls, for the interpreter and compiled code alike.

use super::exceptions::kept_error;
use crate::bytecode::{Declaration, Event, FIRST_PARAMETER, Function, Instruction, Op, THIS};
use crate::error::{Error, Result, Trace, bail};
use crate::heap::{List, Object, ShapeId, element};
use crate::names::Name;
use crate::native::Native;
use crate::shape::class::Method;
use crate::shape::{Place, Property, Shape, Write};
use crate::value::Value;
use crate::vm::Vm;

/// The closure that a class object has for one of its methods.
fn closure_in(class: Value, method: Method) -> Value {
    method.slot.map_or(Value::NIL, |slot| class.object().get(slot))
}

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
            Op::Get { name, .. } => return self.get(instruction, first, name),
            Op::GetElement { .. } => return element(first, second).map(|it| it.get()),
            Op::GetSuper { name, .. } => {
                let method = self.method(first.object().shape(), name)?;
                return self.bind(method, closure_in(first, method), second);
            }
            Op::Class { superclass, declaration, .. } => {
                return self.new_class(instruction, declaration, superclass.map(|_| first));
            }
            Op::List { length, .. } => return self.heap.list(length as usize, Value::NIL),
            Op::KeepTrace { .. } => return self.keep_trace(first),
            Op::Throw { .. } => return Err(Error::thrown(first, Trace::new())),
            Op::Rethrow { .. } => return Err(kept_error(first)),
            Op::Method { .. } => {
                let class = first.object();
                if let Some(slot) = self.slot_for(class.shape(), second.object().shape()) {
                    self.heap.store(class, &class.slots()[slot], second);
                }
            }
            Op::Print { .. } => self.print(first)?,
            Op::SetGlobal { global, .. } => global.assign(first)?,
            Op::DefineGlobal { global, .. } => global.define(first)?,
            _ => unreachable!("each tier does the other instructions itself"),
        }
        Ok(Value::NIL)
    }

    fn new_class(
        &self,
        at: &Instruction,
        declaration: &Declaration,
        superclass: Option<Value>,
    ) -> Result<Value> {
        let parent = match superclass.map(|it| self.shapes.of(it)) {
            None => None,
            Some(Shape::Class(parent)) => Some(parent),
            Some(_) => bail!("Superclass must be a class."),
        };
        parent.inspect(|parent| at.receivers.note(parent.shape));
        let recipe = declaration.recipe(&self.shapes, parent);
        let class = self.heap.allocate(recipe.class.shape, recipe.inherited.len())?;
        for (slot, &from) in class.slots().iter().zip(&recipe.inherited) {
            slot.set(superclass.zip(from).map_or(Value::NIL, |(it, from)| it.object().get(from)));
        }
        Ok(class.into())
    }

    /// Where a class object keeps a closure. `None` if a later method has taken its name.
    pub fn slot_for(&self, class: ShapeId, closure: ShapeId) -> Option<usize> {
        let Shape::Closure(function) = self.shapes.get(closure) else { return None };
        let method = self.shapes.class(class)?.methods.get(&function.name?)?;
        method.slot.filter(|_| method.function.id == function.id)
    }

    /// Looks a property up, and notes what was found. `None` if the receiver is no instance.
    #[inline]
    pub fn look_up(&self, at: &Instruction, receiver: Value, name: Name) -> Option<Property> {
        let shape = receiver.as_object()?.shape();
        let property = self.shapes.layout(shape)?.property(name);
        at.receivers.note(shape);
        at.note(if matches!(property, Property::Field(_)) { Event::Field } else { Event::Method });
        Some(property)
    }

    #[inline]
    pub fn get(&self, at: &Instruction, receiver: Value, name: Name) -> Result<Value> {
        match self.look_up(at, receiver, name) {
            Some(Property::Field(place)) => Ok(place.of(receiver.object()).get()),
            Some(Property::Method(method)) => {
                self.bind(method, self.closure_for(receiver.object(), method), receiver)
            }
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
        let Shape::Instance(layout) = self.shapes.of(receiver) else {
            bail!("Only instances have fields.");
        };
        let (instance, write) = (receiver.object(), layout.write(&self.shapes, name));
        at.receivers.note(instance.shape());
        if let Some(slots) = write.growth() {
            let (larger, first) =
                (self.heap.allocate(ShapeId::SLOTS, slots)?, &instance.slots()[Object::OVERFLOW]);
            let old = match layout.class_place() {
                Place::Inline(_) => std::slice::from_ref(first),
                Place::Overflow(_) => first.get().object().slots(),
            };
            larger.slots().iter().zip(old).for_each(|(to, from)| to.set(from.get()));
            first.set(larger.into());
        }
        self.heap.store(instance, write.place.of(instance), value);
        write.transition.inspect(|&shape| instance.set_shape(shape));
        Ok(write)
    }

    /// A method of the class object that has this shape.
    pub fn method(&self, class: ShapeId, name: Name) -> Result<Method> {
        match self.shapes.class(class).and_then(|class| class.methods.get(&name)) {
            Some(&method) => Ok(method),
            None => bail!("Undefined property '{name}'."),
        }
    }

    /// A function that has been called as a method of an instance of this shape.
    pub fn own_method(&self, instance: ShapeId, function: &Function) -> Method {
        let layout = self.shapes.layout(instance).expect("`this` is an instance");
        layout.class.methods[&function.name.expect("a method has a name")]
    }

    #[inline]
    pub fn closure_for(&self, instance: Object, method: Method) -> Value {
        let Some(slot) = method.slot else { return Value::NIL };
        let layout = self.shapes.layout(instance.shape()).expect("it is an instance");
        layout.class_place().of(instance).get().object().get(slot)
    }

    fn bind(&self, method: Method, closure: Value, receiver: Value) -> Result<Value> {
        self.heap.allocate_with(method.function.bound_shape, &[closure, receiver])
    }

    /// Makes the call of an instruction, whose window of registers starts at `base`.
    #[inline]
    pub fn call_from(&self, at: &Instruction, base: usize) -> Result<Value> {
        let window = &self.registers()[base..];
        let (callee, receiver) = (&window[0], window[usize::from(THIS)].get());
        let count = at.op.arguments().len() as u8;
        match at.op {
            Op::Invoke { name, .. } => match self.look_up(at, receiver, name) {
                Some(Property::Method(method)) => {
                    callee.set(self.closure_for(receiver.object(), method));
                    return self.enter(method.function, base, count);
                }
                Some(Property::Field(place)) => callee.set(place.of(receiver.object()).get()),
                Some(Property::Missing) => bail!("Undefined property '{name}'."),
                None => bail!("Only instances have methods."),
            },
            Op::InvokeSuper { name, .. } => {
                let superclass = callee.get().object().shape();
                at.receivers.note(superclass);
                let method = self.method(superclass, name)?;
                callee.set(closure_in(callee.get(), method));
                return self.enter(method.function, base, count);
            }
            _ => {}
        }
        callee.get().as_object().inspect(|callee| at.callees.note(callee.shape()));
        let is_length = matches!(self.shapes.of(callee.get()), Shape::Native(Native::Length));
        if is_length && count > 0 && List::of(window[usize::from(FIRST_PARAMETER)].get()).is_none()
        {
            at.note(Event::Other);
        }
        self.call(base, count)
    }

    /// Calls whatever is in the register `base`.
    pub fn call(&self, base: usize, count: u8) -> Result<Value> {
        let (callee, this) = (&self.registers()[base], &self.registers()[base + THIS as usize]);
        let function = match self.shapes.of(callee.get()) {
            Shape::Closure(function) => function,
            Shape::Bound(function) => {
                this.set(callee.get().object().get(Object::BOUND_RECEIVER));
                callee.set(callee.get().object().get(Object::BOUND_CLOSURE));
                function
            }
            Shape::Class(class) => {
                self.poll()?;
                let (shape, slots) = class.empty_instance(&self.shapes);
                let instance = self.heap.allocate(shape, slots)?;
                if class.has_closures {
                    instance.slots()[Object::CLASS].set(callee.get());
                }
                this.set(instance.into());
                let Some(initializer) = class.initializer else {
                    return check_arity(0, count).map(|()| this.get());
                };
                callee.set(closure_in(callee.get(), initializer));
                initializer.function
            }
            Shape::Native(native) => {
                check_arity(native.arity(), count)?;
                return self.call_native(native, base);
            }
            _ => bail!("Can only call functions and classes."),
        };
        self.enter(function, base, count)
    }

    /// Runs a function in its best tier. Its closure, `this` and arguments are from `base` on.
    #[inline]
    pub fn enter(&self, function: &'static Function, base: usize, count: u8) -> Result<Value> {
        check_arity(function.arity, count)?;
        self.stack.get().check_native()?;
        self.check_alarm()?;
        match self.jit.filter(|_| function.tiers.calls.warm(function.code.len())) {
            Some(jit) => jit.enter(self, function, base),
            None => self.interpret(function, base, 0),
        }
    }
}
