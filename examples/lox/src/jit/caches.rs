//! The miss handler of every inline cache, and what the caches tell the next tier.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;
use stackmap_runtime::{self as runtime, Case, Miss, Reply, Scalar, Term};

use super::handlers::{handle, with_window};
use super::translate::Guesses;
use super::unit::Region;
use super::{Jit, Position, elements};
use crate::bytecode::{FIRST_PARAMETER, Function, Instruction, Op, THIS};
use crate::error::Result;
use crate::heap::{Object, ShapeId, element};
use crate::names::Name;
use crate::shape::{Place, Property, Shape};
use crate::tiers::{Tier, Unit};
use crate::value::Value;
use crate::vm::Vm;

/// The most that a case can pass in place of its site's own.
const MOST_ARGUMENTS: u8 = 6;
/// Each time that a site has missed so often, it looks for code that should be compiled again.
const PATIENCE: u64 = 256;

/// Does what a cache could not, and teaches it to.
pub fn miss(miss: &Miss<'_>) -> Result<Reply, runtime::Error> {
    handle(|vm, jit| {
        jit.statistics.borrow_mut().misses += 1;
        let Position { function, pc, region, tier, .. } = jit.position(miss.site_id());
        let site = Site { vm, jit, miss, at: &function.code[pc], region, tier };
        let argument = |index| Value(miss.argument(index));
        match site.at.op {
            Op::Set { name, .. } => site.set(name),
            Op::Get { name, .. } => site.get(name),
            Op::GetElement { .. } => {
                let found = element(argument(0), argument(1));
                site.access_element(&elements::GET.case, found.map(|it| it.get()))
            }
            Op::SetElement { .. } => {
                let stored = vm.heap.set_element(argument(0), argument(1), argument(2));
                site.access_element(&elements::SET.case, stored.map(|()| Value::NIL))
            }
            // The callee is in a field: one site loads it, and a second calls it.
            Op::Invoke { name, .. } if miss.arguments().len() == 1 => site.get(name),
            Op::Invoke { name, count, .. } if argument(0) == Value::NIL => site.invoke(name, count),
            Op::InvokeSuper { name, count, .. } => site.invoke_super(name, count),
            Op::FindClosure => site.find_closure(function),
            op => site.call(op.arguments().len() as u8),
        }
    })
}

impl Jit {
    /// Copies the hit counts of a unit's quick code to its functions, which outlive it.
    pub(super) fn read_hits(&self, unit: &Unit) -> Result<()> {
        let compiled = unit.compiled.borrow();
        let quick = compiled.as_ref().filter(|it| it.tier == Tier::Quick && it.code.is_valid());
        let mut found = FxHashMap::<_, (&Function, FxHashMap<_, _>)>::default();
        for site in quick.map(|it| it.code.sites()).unwrap_or_default() {
            let has_cases = site.state().is_some() && site.count() > 0;
            for cached in if has_cases { site.cases()? } else { Vec::new() } {
                let shape = NonZeroU32::new(cached.case.label() as u32).map(ShapeId);
                let Some((shape, hits)) = shape.zip(cached.hits) else { continue };
                let Position { function, pc, .. } = self.position(site.id());
                let (_, all) = found.entry((function.id, pc)).or_insert((function, <_>::default()));
                *all.entry(shape).or_default() += hits;
            }
        }
        for ((_, pc), (function, hits)) in found {
            function.tiers.hits.borrow_mut().insert(pc, hits);
        }
        Ok(())
    }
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
    region: Region,
    tier: Tier,
}

impl Site<'_> {
    /// Compiled code has made sure that the argument is an object.
    fn object(&self, argument: u8) -> Object {
        Value(self.miss.argument(argument.into())).object()
    }

    /// A case for all objects that have the shape of this argument.
    fn case_for(&self, argument: u8) -> Case {
        let shape = self.object(argument).shape().0.get();
        Case::new().when_field(argument, Object::SHAPE_OFFSET, shape).labelled(shape.into())
    }

    fn add(&self, case: Case) -> Result<()> {
        if !self.vm.options.no_ic {
            // SAFETY: every case tests the shape of an object, and what a shape means never changes.
            unsafe { self.miss.add(case) }?;
        }
        Ok(())
    }

    /// Gives `Value::ABSENT` in place of an error, which the interpreter then meets.
    fn access_element(&self, case: &Case, result: Result<Value>) -> Result<Reply> {
        self.add(case.clone())?;
        Ok(result.unwrap_or(Value::ABSENT).0.into())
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

    /// A patchpoint has no landing pad, so one inside a `try` has a result that tells of an error.
    fn set(&self, name: Name) -> Result<Reply> {
        let mut positions = self.jit.positions_outwards(self.miss.site_id());
        let has_result = positions.any(|it| it.function.handler_of(it.pc).is_some());
        let case = self.case_for(0).shared_by(selector(Access::Set, name, 0));
        let written =
            self.vm.set(self.at, self.object(0).into(), name, Value(self.miss.argument(1)));
        if has_result && written.is_err() {
            return Ok(Value::ABSENT.0.into());
        }
        let write = written?;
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
            self.add(if has_result { case.constant(Value::NIL.0) } else { case })?;
        } else if self.has_lost_patience() {
            self.enlarge_new_instances()?;
        }
        Ok(Value::NIL.0.into())
    }

    fn has_lost_patience(&self) -> bool {
        !self.vm.options.no_ic && self.miss.site().count().is_multiple_of(PATIENCE)
    }

    /// No case can grow an instance. Its class has learnt to make room, but older code has not.
    fn enlarge_new_instances(&self) -> Result<()> {
        let layout = self.vm.shapes.layout(self.object(0).shape()).expect("it has fields");
        let (_, wanted) = layout.class.empty_instance(&self.vm.shapes);
        let mut constructors = self.jit.constructors.borrow_mut();
        let too_small = constructors
            .extract_if(|&(class, _), &mut slots| class == layout.class.shape && slots < wanted);
        let regions = Vec::from_iter(too_small.map(|((_, region), _)| region));
        drop(constructors);
        regions.into_iter().try_for_each(|region| self.jit.compile(self.vm, region))
    }

    fn find_closure(&self, function: &Function) -> Result<Reply> {
        let this = self.object(0);
        let method = self.vm.own_method(this.shape(), function);
        let slot = offset(method.slot.expect("it has captures"));
        let layout = self.vm.shapes.layout(this.shape()).expect("`this` is an instance");
        self.add(match layout.class_place() {
            Place::Inline(class) => self.case_for(0).load_through(0, offset(class), slot),
            Place::Overflow(class) => self.case_for(0).then(|steps| {
                let path = [offset(Object::OVERFLOW), offset(class), slot].into_iter();
                let closure = path
                    .fold(Term::argument(0), |from, at| steps.load(from, at, Scalar::Reference));
                steps.give(closure);
            }),
        })?;
        Ok(self.vm.closure_for(this, method).0.into())
    }

    /// Skips the stub if the function has code. New code clears the cases that lead here.
    fn target(&self, function: &'static Function) -> Result<runtime::Function> {
        let stub = self.jit.stub(function)?;
        Ok(function.tiers.whole.entry().unwrap_or_else(|| stub.function()))
    }

    fn add_call(&self, case: Case, function: &Function) -> Result<()> {
        let site = self.miss.site();
        let is_for_next_tier = self.tier == Tier::Quick && !self.vm.options.quick_only;
        // One case needs no count: the translator knows of it from the instruction.
        if is_for_next_tier && site.count() == 2 {
            site.count_hits(true)?;
        }
        self.add(case.depends_on(function.id.into()))
    }

    fn forward(&self, case: Case, function: &'static Function) -> Result<Reply> {
        let target = self.target(function)?;
        self.add_call(case.call(&target), function)?;
        Ok(Reply::forward(target))
    }

    /// Caches a call whose closure, and perhaps its `this`, are in slots of the first argument.
    fn forward_slots(&self, slots: &[usize], function: &'static Function) -> Result<Reply> {
        let (count, target) = (FIRST_PARAMETER as u8 + function.arity, self.target(function)?);
        let case = self.case_for(0).then(|steps| {
            let mut arguments = Vec::from_iter((0..count).map(Term::argument));
            for (argument, &slot) in arguments.iter_mut().zip(slots) {
                *argument = steps.load(Term::argument(0), offset(slot), Scalar::Reference);
            }
            steps.call(&target, &arguments);
        });
        self.add_call(case, function)?;
        match self.at.op {
            Op::InvokeSuper { .. } => self.interpret(),
            _ => Ok(Reply::forward(self.jit.generic_call(function.arity)?)),
        }
    }

    fn invoke(&self, name: Name, count: u8) -> Result<Reply> {
        let receiver = THIS as u8;
        match self.vm.look_up(self.at, self.object(receiver).into(), name) {
            Some(Property::Method(method)) if method.function.arity == count => {
                let case = self.case_for(receiver).shared_by(selector(Access::Invoke, name, count));
                self.forward(case, method.function)
            }
            Some(Property::Field(_)) if self.has_lost_patience() && self.could_have_own_arm() => {
                self.jit.compile(self.vm, self.region)?;
                self.interpret()
            }
            _ => self.interpret(),
        }
    }

    /// Whether new code would give this receiver a branch of its own.
    fn could_have_own_arm(&self) -> bool {
        let is_noted = self.at.receivers.all().contains(&self.object(THIS as u8).shape());
        is_noted && Guesses::of(self.vm, &self.region.unit(self.vm)).types
    }

    /// No table can hold a case that rearranges arguments, and a site keeps only so many.
    fn has_room_to_rearrange(&self, count: u8) -> bool {
        count <= MOST_ARGUMENTS - FIRST_PARAMETER as u8 && self.miss.site().lost_cases() == 0
    }

    /// The site passes the superclass for the closure, which only a method without captures ignores.
    fn invoke_super(&self, name: Name, count: u8) -> Result<Reply> {
        let method = self.vm.method(self.object(0).shape(), name)?;
        match method.slot {
            _ if method.function.arity != count => self.interpret(),
            None => self.forward(self.case_for(0), method.function),
            Some(slot) if self.has_room_to_rearrange(count) => {
                self.forward_slots(&[slot], method.function)
            }
            Some(_) => self.interpret(),
        }
    }

    /// Makes a call that no case can.
    fn interpret(&self) -> Result<Reply> {
        Ok(with_window(self.vm, self.miss, |base| self.vm.call_from(self.at, base))?.into())
    }

    fn call(&self, count: u8) -> Result<Reply> {
        self.at.callees.note(self.object(0).shape());
        match self.vm.shapes.get(self.object(0).shape()) {
            Shape::Closure(function) if function.arity == count => {
                self.forward(self.case_for(0), function)
            }
            Shape::Bound(function)
                if function.arity == count && self.has_room_to_rearrange(count) =>
            {
                self.forward_slots(&[Object::BOUND_CLOSURE, Object::BOUND_RECEIVER], function)
            }
            _ => {
                let target = self.jit.generic_call(count)?;
                self.add(self.case_for(0).call(&target))?;
                Ok(Reply::forward(target))
            }
        }
    }
}
