//! Calls: inlined, direct to a stub, or through a cache.

use stackmap_llvm::Holds;
use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::values::BasicValueEnum;

use super::ir::{LIKELY, NIL, Operand};
use super::state::{Area, Kind};
use super::{Flow, Frame, Translator};
use crate::bytecode::{CLOSURE, Event, Function, THIS};
use crate::heap::{Object, ShapeId};
use crate::jit::leaves::FIND_ENTRY;
use crate::jit::unit::Region;
use crate::names::Name;
use crate::shape::class::{Class, Method};
use crate::shape::{Property, Shape};
use crate::tiers::Tier;
use crate::value::Value;

/// A function of up to this many instructions takes no more IR than a call to it.
const TINY: usize = 8;
const MOST_INLINED: usize = 80;
/// A function of up to this many is also inlined in itself, once.
const MOST_UNROLLED: usize = 24;
/// Past this many instructions, a unit inlines only tiny functions. The program waits for quick code.
const UNIT_BUDGET: usize = 500;
const QUICK_BUDGET: usize = 150;
pub const DEEPEST_INLINING: usize = 5;
/// A call that is made less often for each entry to the unit is not worth inlining.
const LEAST_FREQUENCY: f64 = 0.15;
/// A polymorphic site inlines at most this many callees, each with at least this share of its hits.
const MOST_TARGETS: usize = 4;
const LEAST_SHARE: f64 = 0.1;

/// Some shapes that are tested for together, and their share of what reaches the test.
struct Arm {
    shapes: Vec<ShapeId>,
    share: f64,
}

impl<'c> Translator<'_, 'c> {
    /// Gives each arm a branch of its own, and calls with the first of its shapes. A last branch
    /// takes all the others.
    fn dispatch(
        &mut self,
        object: Operand<'c>,
        arms: &[Arm],
        call: &impl Fn(&mut Self, Option<ShapeId>) -> Flow<Operand<'c>>,
    ) -> Flow<Operand<'c>> {
        self.guard_object(object)?;
        let is_unknown = self.guesses.types
            && !self.vm.options.no_ic
            && self.state.kind(object).shape().is_none();
        let Some((arm, others)) = arms.split_first().filter(|_| is_unknown) else {
            return call(self, None);
        };
        let weights = [arm.share, 1.0 - arm.share].map(|share| 1 + (1000.0 * share) as u32);
        self.either(self.ir.has_shape_among(object, &arm.shapes), weights, |this, matches| {
            if !matches {
                return this.dispatch(object, others, call);
            } else if let [only] = arm.shapes[..] {
                this.learn_shape(object, only);
            }
            call(this, Some(arm.shapes[0]))
        })
    }

    /// Arms for the callees that the caches of quick code have hit most, if they can be inlined.
    /// `target` gives a shape's function, and whether it can share an arm.
    fn hot_arms(&self, target: impl Fn(ShapeId) -> Option<(&'static Function, bool)>) -> Vec<Arm> {
        let all = self.frame.function.tiers.hits.borrow();
        let Some(hits) = all.get(&self.frame.pc).filter(|_| self.tier == Tier::Llvm) else {
            return Vec::new();
        };
        let mut groups: Vec<(&Function, Vec<ShapeId>, f64)> = Vec::new();
        for (&shape, &count) in hits {
            let Some((function, can_share)) = target(shape) else { continue };
            match groups.iter_mut().find(|(other, ..)| can_share && other.id == function.id) {
                Some((_, shapes, sum)) => {
                    shapes.push(shape);
                    *sum += count as f64;
                }
                None => groups.push((function, vec![shape], count as f64)),
            }
        }
        groups.sort_by(|one, other| other.2.total_cmp(&one.2));
        let total: f64 = groups.iter().map(|&(.., count)| count).sum();
        groups.retain(|&(function, _, count)| {
            count > total * LEAST_SHARE && self.should_inline(function, count / total)
        });
        let mut left = total;
        let arm = |(_, shapes, count)| {
            let share = count / left;
            left -= count;
            Arm { shapes, share }
        };
        groups.into_iter().take(MOST_TARGETS).map(arm).collect()
    }

    /// A cache can only jump to a function, so classes and natives get branches of their own.
    pub(super) fn call(&mut self, callee: Operand<'c>) -> Flow<Operand<'c>> {
        let shapes = &self.vm.shapes;
        let mut arms = self.hot_arms(|shape| match shapes.get(shape) {
            Shape::Closure(function) | Shape::Bound(function) => Some((function, false)),
            _ => None,
        });
        let is_special = |shape| matches!(shapes.get(shape), Shape::Class(_) | Shape::Native(_));
        arms.extend(special_arms(self.at().callees.all(), is_special));
        self.dispatch(callee, &arms, &|this, _| this.call_one(callee))
    }

    /// A method cache cannot call a field, so receivers that have one get branches of their own.
    pub(super) fn invoke(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Operand<'c>> {
        let shapes = &self.vm.shapes;
        let property = |shape| Some(shapes.layout(shape)?.property(name));
        let mut arms = self.hot_arms(|shape| match property(shape)? {
            Property::Method(method) => Some((method.function, method.slot.is_none())),
            _ => None,
        });
        let is_mixed = self.at().has_seen(Event::Method);
        let is_special = |shape| is_mixed && matches!(property(shape), Some(Property::Field(_)));
        arms.extend(special_arms(self.at().receivers.all(), is_special));
        self.dispatch(receiver, &arms, &|this, shape| match shape.and_then(property) {
            Some(Property::Method(method)) => this.call_method(method, receiver),
            _ => this.invoke_one(receiver, name),
        })
    }

    fn call_one(&mut self, callee: Operand<'c>) -> Flow<Operand<'c>> {
        let shapes = &self.vm.shapes;
        match self.shape_of(callee, self.at().callees.only())?.map(|shape| shapes.get(shape)) {
            Some(Shape::Closure(function)) => self.call_function(function, callee, NIL),
            Some(Shape::Bound(function)) => {
                let [closure, this] = [Object::BOUND_CLOSURE, Object::BOUND_RECEIVER]
                    .map(|it| self.load_slot(Area::Callee, callee, it));
                if !function.captures.is_empty() {
                    self.learn_shape(closure, function.closure_shape);
                }
                if !self.state.kind(this).is_object() {
                    self.state.learn(this, Kind::Object);
                }
                self.call_function(function, closure, this)
            }
            Some(Shape::Class(class)) => self.construct(callee, class),
            Some(Shape::Native(native)) => match self.apply_native(native)? {
                Some(result) => Ok(result),
                None => self.call_unknown(callee, NIL),
            },
            _ => self.call_unknown(callee, NIL),
        }
    }

    fn construct(&mut self, callee: Operand<'c>, class: &'static Class) -> Flow<Operand<'c>> {
        let (shape, count) = class.empty_instance(&self.vm.shapes);
        self.jit.constructors.borrow_mut().insert((class.shape, self.region), count);
        let mut slots = vec![NIL; count];
        if class.has_closures {
            slots[Object::CLASS] = callee;
        }
        let instance = self.new_object(shape, Area::Instance, &slots);
        match class.initializer {
            Some(initializer) => {
                let closure = self.closure_in(callee, initializer);
                self.call_function(initializer.function, closure, instance)
            }
            None if self.at().op.arguments().is_empty() => Ok(instance),
            None => Err(self.deoptimize()),
        }
    }

    fn invoke_one(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Operand<'c>> {
        let saw_only_fields =
            self.at().has_seen(Event::Field) && !self.at().has_seen(Event::Method);
        let callee = match self.property(receiver, name)? {
            Some(Property::Method(method)) => return self.call_method(method, receiver),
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
        match self.receiver_shape(superclass)?.map(|shape| self.vm.method(shape, name)) {
            Some(Ok(method)) => {
                let closure = self.closure_in(superclass, method);
                self.call_function(method.function, closure, this)
            }
            Some(Err(_)) => Err(self.deoptimize()),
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
            Ok(if is_missing { translator.patchpoint(&[this], Holds::loads(2)) } else { given })
        })
    }

    fn call_arguments(
        &mut self,
        closure: Operand<'c>,
        this: Operand<'c>,
    ) -> Vec<BasicValueEnum<'c>> {
        let arguments = self.at().op.arguments().map(|register| self.get(register));
        self.arguments(&Vec::from_iter([closure, this].into_iter().chain(arguments)))
    }

    /// Under `--no-ic` a call looks its callee up each time, and misses only if that finds no code.
    fn call_unknown(&mut self, callee: Operand<'c>, this: Operand<'c>) -> Flow<Operand<'c>> {
        if !self.vm.options.no_ic {
            return Ok(self.call_cache(callee, this));
        }
        let (arguments, emit, value) =
            (self.call_arguments(callee, this), self.ir.emit, self.ir.reference);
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
        let (arguments, emit, reference) =
            (self.call_arguments(callee, this), self.ir.emit, self.ir.reference);
        let holds = Holds::method_calls(self.cases());
        self.call_out(|id| {
            emit.collecting_site(id).arguments(&arguments).returns(reference).holds(holds)
        })
    }

    fn call_method(&mut self, method: Method, this: Operand<'c>) -> Flow<Operand<'c>> {
        let closure = self.closure_for(this, method);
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
        if self.should_inline(function, 1.0) {
            return self.inline(function, closure, this);
        }
        let (arguments, emit) = (self.call_arguments(closure, this), self.ir.emit);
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

    /// `share` is how much of what reaches this point makes the call.
    fn should_inline(&self, function: &'static Function, share: f64) -> bool {
        let size = function.code.len();
        let budget = if self.tier == Tier::Quick { QUICK_BUDGET } else { UNIT_BUDGET };
        let frames = self.callers.iter().chain([&self.frame]);
        let is_worth_it = size <= TINY
            || size <= MOST_INLINED
                && self.instructions + size <= budget
                && self.state.frequency * share >= LEAST_FREQUENCY;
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
        if self.tier == Tier::Llvm {
            self.failure = self.failure.take().or(self.jit.read_hits(&function.tiers.whole).err());
        }
        let callee = Frame { function, base, pc: 0, caller: Some(self.position()) };
        self.callers.push(std::mem::replace(&mut self.frame, callee));
        let length = self.state.registers.len().max(base + function.registers);
        self.state.registers.resize(length, NIL);
        self.set(CLOSURE, closure);
        self.set(THIS, this);
        let returns = self.body(0..function.code.len());
        self.frame = self.callers.pop().expect("it was pushed");
        let joined = self.join_results(returns);
        self.state.frequency = frequency;
        joined.map(|()| self.get(window))
    }
}

/// Arms for those shapes that are special, if there have been several shapes.
fn special_arms(seen: Vec<ShapeId>, is_special: impl Fn(ShapeId) -> bool) -> Vec<Arm> {
    let special = seen.iter().filter(|&&shape| seen.len() > 1 && is_special(shape));
    special.map(|&shape| Arm { shapes: vec![shape], share: 1.0 / seen.len() as f64 }).collect()
}
