//! Calls: inlined, direct to a stub, or through a cache.

use stackmap_llvm::Holds;
use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::values::BasicValueEnum;

use super::ir::{LIKELY, NIL, Operand};
use super::{Flow, Frame, Translator};
use crate::bytecode::{CLOSURE, Event, Function, THIS};
use crate::heap::{Object, ShapeId};
use crate::jit::leaves::FIND_ENTRY;
use crate::jit::unit::Region;
use crate::names::Name;
use crate::shape::{Method, Property, Shape};
use crate::tiers::Registers;
use crate::value::Value;

/// A function of up to this many instructions takes no more IR than a call to it.
const TINY: usize = 8;
const MOST_INLINED: usize = 80;
/// A function of up to this many is also inlined in itself, once.
const MOST_UNROLLED: usize = 24;
/// Past this many instructions, a unit inlines only tiny functions.
const UNIT_BUDGET: usize = 400;
const DEEPEST_INLINING: usize = 5;
/// A call that is made less often for each entry to the unit is not worth inlining.
const LEAST_FREQUENCY: f64 = 0.15;

impl<'c> Translator<'_, 'c> {
    /// Gives each of `shapes` a branch of its own, in which `call` knows the object's shape. A last
    /// branch takes all the others.
    fn dispatch(
        &mut self,
        object: Operand<'c>,
        shapes: &[ShapeId],
        call: &impl Fn(&mut Self) -> Flow<Operand<'c>>,
    ) -> Flow<Operand<'c>> {
        self.guard_object(object)?;
        let is_unknown = self.guesses.types
            && !self.vm.options.no_ic
            && self.state.kind(object).shape().is_none();
        let Some((&shape, others)) = shapes.split_first().filter(|_| is_unknown) else {
            return call(self);
        };
        self.either(self.ir.has_shape(object, shape), [1, shapes.len() as u32], |this, matches| {
            if !matches {
                return this.dispatch(object, others, call);
            }
            this.learn_shape(object, shape);
            call(this)
        })
    }

    /// A cache can only jump to a function, so other callees get branches of their own.
    pub(super) fn call(&mut self, callee: Operand<'c>) -> Flow<Operand<'c>> {
        let is_special =
            |shape| matches!(self.vm.shapes.get(shape), Shape::Bound(_) | Shape::Class(_));
        let special = self.at().callees.among_several(is_special);
        self.dispatch(callee, &special, &|this| this.call_one(callee))
    }

    /// A method cache cannot call a field, so receivers that have one get branches of their own.
    pub(super) fn invoke(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Operand<'c>> {
        let is_field = |shape| {
            matches!(self.vm.shapes.instance_property(shape, name), Some(Property::Field(_)))
        };
        let special = self
            .at()
            .receivers
            .among_several(|it| self.at().has_seen(Event::Method) && is_field(it));
        self.dispatch(receiver, &special, &|this| this.invoke_one(receiver, name))
    }

    fn call_one(&mut self, callee: Operand<'c>) -> Flow<Operand<'c>> {
        let shapes = &self.vm.shapes;
        match self.shape_of(callee, self.at().callees.only())?.map(|shape| shapes.get(shape)) {
            Some(Shape::Closure(function)) => self.call_function(function, callee, NIL),
            Some(Shape::Bound(function)) => {
                let [closure, this] = [Object::BOUND_CLOSURE, Object::BOUND_RECEIVER]
                    .map(|it| self.load_slot(callee, it));
                self.learn_shape(closure, function.closure_shape);
                self.call_function(function, closure, this)
            }
            Some(Shape::Class(class)) => {
                let Ok((shape, slots)) = shapes.empty_instance(&class) else {
                    return Err(self.deoptimize());
                };
                let instance = self.allocate(shape, &vec![NIL; slots]);
                match class.initializer() {
                    Some(initializer) => self.call_method(&initializer, instance),
                    None if self.at().op.arguments().is_empty() => Ok(instance),
                    None => Err(self.deoptimize()),
                }
            }
            _ => self.call_unknown(callee, NIL),
        }
    }

    fn invoke_one(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Operand<'c>> {
        let saw_only_fields =
            self.at().has_seen(Event::Field) && !self.at().has_seen(Event::Method);
        let callee = match self.property(receiver, name)? {
            Some(Property::Method(method)) => return self.call_method(&method, receiver),
            Some(Property::Field(place)) => self.load_field(receiver, place),
            _ if saw_only_fields && self.guesses.types => self.cached_field(receiver),
            _ => return self.call_unknown(NIL, receiver),
        };
        self.call(callee)
    }

    pub(super) fn invoke_super(
        &mut self,
        superclass: Operand<'c>,
        this: Operand<'c>,
        name: Name,
    ) -> Flow<Operand<'c>> {
        match self.receiver_shape(superclass)?.map(|shape| self.vm.shapes.method(shape, name)) {
            Some(Some(method)) => self.call_method(&method, this),
            Some(None) => Err(self.deoptimize()),
            None => Ok(self.call_cache(superclass, this)),
        }
    }

    /// See `Op::FindClosure`.
    pub(super) fn find_closure(
        &mut self,
        given: Operand<'c>,
        this: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        if self.state.kind(given).is_object() {
            return Ok(given);
        }
        self.either(self.ir.is_same(given, NIL), [1, 1], |translator, is_missing| {
            if !is_missing {
                return Ok(given);
            }
            let ir = &translator.ir;
            let site = ir
                .emit
                .patchpoint(translator.position().into())
                .arguments(&[ir.tagged(this).into()]);
            let address = ir.result_of(site.returns(ir.pointer).holds(Holds::loads(2)));
            Ok(Operand::Tagged(ir.load_value(address)))
        })
    }

    fn arguments(&self, closure: Operand<'c>, this: Operand<'c>) -> Vec<BasicValueEnum<'c>> {
        let arguments = self.at().op.arguments().map(|register| self.get(register));
        [closure, this]
            .into_iter()
            .chain(arguments)
            .map(|value| self.ir.tagged(value).into())
            .collect()
    }

    /// Under `--no-ic` a call looks its callee up each time, and misses only if that finds no code.
    fn call_unknown(&mut self, callee: Operand<'c>, this: Operand<'c>) -> Flow<Operand<'c>> {
        if !self.vm.options.no_ic {
            return Ok(self.call_cache(callee, this));
        }
        self.guard_stack();
        let (arguments, emit, value) =
            (self.arguments(callee, this), self.ir.emit, self.ir.reference);
        let entry = self.leaf(FIND_ENTRY, self.ir.pointer, [callee, this]);
        let absent = self.ir.integer(Value::ABSENT.0).const_to_pointer(self.ir.pointer);
        let call =
            emit.indirect_call(value.fn_type(&vec![value.into(); arguments.len()], false), entry);
        self.either(
            self.ir.compare_pointers(IntPredicate::NE, entry, absent),
            LIKELY,
            |it, is_found| {
                Ok(match is_found {
                    true => it.call_out(|id| call.clone().id(id).arguments(&arguments)),
                    false => it.call_cache(callee, this),
                })
            },
        )
    }

    fn call_cache(&mut self, callee: Operand<'c>, this: Operand<'c>) -> Operand<'c> {
        self.guard_stack();
        let (arguments, emit, reference) =
            (self.arguments(callee, this), self.ir.emit, self.ir.reference);
        let holds = Holds::method_calls(self.cases());
        self.call_out(|id| {
            emit.collecting_site(id).arguments(&arguments).returns(reference).holds(holds)
        })
    }

    fn call_method(&mut self, method: &Method, this: Operand<'c>) -> Flow<Operand<'c>> {
        let closure =
            if method.function.captures.is_empty() { NIL } else { self.closure_of(method) };
        self.call_function(method.function, closure, this)
    }

    fn call_function(
        &mut self,
        function: &'static Function,
        closure: Operand<'c>,
        this: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        if usize::from(function.arity) != self.at().op.arguments().len() {
            return Err(self.deoptimize());
        }
        let closure = if function.captures.is_empty() { NIL } else { closure };
        if self.should_inline(function) {
            return self.inline(function, closure, this);
        }
        self.guard_stack();
        let (arguments, emit) = (self.arguments(closure, this), self.ir.emit);
        let symbol = Region::whole(function).symbol(self.vm);
        // A function that calls itself finds its own definition here, and skips its stub.
        let callee = self.ir.module.get_function(&symbol).unwrap_or_else(|| {
            self.callees.push(function);
            let signature =
                self.ir.reference.fn_type(&vec![self.ir.reference.into(); arguments.len()], false);
            self.ir.module.add_function(&symbol, signature, None)
        });
        Ok(self.call_out(|id| emit.call(callee).id(id).arguments(&arguments)))
    }

    fn should_inline(&self, function: &'static Function) -> bool {
        let size = function.code.len();
        let frames = self.callers.iter().chain([&self.frame]);
        let is_worth_it = size <= TINY
            || size <= MOST_INLINED
                && self.instructions + size <= UNIT_BUDGET
                && self.state.frequency >= LEAST_FREQUENCY;
        is_worth_it
            && self.guesses.types
            && self.callers.len() < DEEPEST_INLINING
            && frames.filter(|frame| frame.function.id == function.id).count()
                <= usize::from(size <= MOST_UNROLLED)
            && Region::whole(function).can_compile(self.vm)
    }

    fn inline(
        &mut self,
        function: &'static Function,
        closure: Operand<'c>,
        this: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        let window = self.at().op.destination().expect("a call has a result");
        let (base, frequency) = (self.frame.base + usize::from(window), self.state.frequency);
        let callee = Frame { function, base, pc: 0, caller: Some(self.position()) };
        self.callers.push(std::mem::replace(&mut self.frame, callee));
        let length = self.state.registers.len().max(base + function.registers);
        self.state.registers.resize(length, NIL);
        self.set(CLOSURE, closure);
        self.set(THIS, this);
        let returns = self.body(0..function.code.len());
        let joined = self.join(returns, Registers::default().with([CLOSURE]));
        self.frame = self.callers.pop().expect("it was pushed");
        self.state.frequency = frequency;
        joined.map(|()| self.get(window))
    }
}
