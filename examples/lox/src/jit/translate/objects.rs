//! Globals, classes and fields.
//!
//! A site whose shapes all have a field in one place checks for them and reaches it directly. Any
//! other is a patchpoint, which the miss handler fills with a case for each shape that it meets.

use stackmap_llvm::Holds;

use super::ir::{ABSENT, LIKELY, NIL, Operand};
use super::state::{Area, Kind, Location};
use super::{Flow, Translator};
use crate::bytecode::{Declaration, Event};
use crate::global::Global;
use crate::heap::{Object, ShapeId};
use crate::jit::leaves::ACCESS;
use crate::names::Name;
use crate::shape::class::Method;
use crate::shape::{Layout, Place, Property, Shape, Write};

impl<'c> Translator<'_, 'c> {
    /// How many cases a site here should have room for. Further ones go in a stub.
    pub(super) fn cases(&self) -> u8 {
        self.at().receivers.count().max(self.at().callees.count()).max(1) as u8
    }

    pub(super) fn location_of(&self, global: &Global) -> Location<'c> {
        Location::Global(self.ir.address(global.value.as_ptr()))
    }

    pub(super) fn get_global(&mut self, global: &'static Global) -> Operand<'c> {
        let location = self.location_of(global);
        let Some(assumption) = global.assume_constant(&self.jit.runtime) else {
            let value = self.load(location);
            return if global.is_defined() { value } else { self.guard_present(value) };
        };
        if !self.assumed.contains(&global.name) {
            self.assumed.push(global.name);
            self.links = std::mem::take(&mut self.links).assume(assumption);
        }
        if !self.vm.heap.may_move(global.value.get()) {
            return Operand::Constant(global.value.get());
        }
        // Its address may change, but a function or class keeps its shape, which is all a call needs.
        let value = self.load(location);
        match global.value.get().as_object().map(|it| (it.shape(), self.vm.shapes.get(it.shape())))
        {
            Some((_, Shape::Instance(_))) if self.state.kind(value).is_object() => {}
            Some((_, Shape::Instance(_))) => self.state.learn(value, Kind::Object),
            Some((shape, _)) => self.state.learn(value, Kind::Fixed(shape)),
            None => {}
        }
        value
    }

    pub(super) fn new_class(
        &mut self,
        declaration: &Declaration,
        superclass: Option<Operand<'c>>,
    ) -> Flow<Operand<'c>> {
        let parent = match superclass {
            None => None,
            Some(superclass) => match self.shape_of(superclass, self.at().receivers.only())? {
                None => return Ok(self.perform(superclass, NIL)),
                Some(shape) => Some(self.vm.shapes.class(shape).ok_or_else(|| self.deoptimize())?),
            },
        };
        let recipe = declaration.recipe(&self.vm.shapes, parent);
        let inherit = |&from: &Option<usize>| {
            superclass.zip(from).map_or(NIL, |(it, slot)| self.load_slot(Area::Callee, it, slot))
        };
        let slots = Vec::from_iter(recipe.inherited.iter().map(inherit));
        Ok(self.new_object(recipe.class.shape, Area::Callee, &slots))
    }

    pub(super) fn set_method(&mut self, class: Operand<'c>, closure: Operand<'c>) -> Operand<'c> {
        let [Some(class_shape), Some(shape)] =
            [class, closure].map(|it| self.state.kind(it).shape())
        else {
            return self.perform(class, closure);
        };
        let slot = self.vm.slot_for(class_shape, shape);
        slot.map_or(NIL, |slot| self.store_slot(Area::Callee, [class; 2], slot, closure))
    }

    /// The closure that a class object has for a method.
    pub(super) fn closure_in(&mut self, class: Operand<'c>, method: Method) -> Operand<'c> {
        let Some(slot) = method.slot else { return NIL };
        let closure = self.load_slot(Area::Callee, class, slot);
        self.state.learn(closure, Kind::Fixed(method.function.closure_shape));
        closure
    }

    /// If the method has captures, the instance's shape is known.
    pub(super) fn closure_for(&mut self, instance: Operand<'c>, method: Method) -> Operand<'c> {
        let layout = self.state.kind(instance).shape().and_then(|it| self.vm.shapes.layout(it));
        let Some(layout) = layout.filter(|_| method.slot.is_some()) else { return NIL };
        let class = self.load_field(instance, layout.class_place());
        self.closure_in(class, method)
    }

    /// Asks about an instance's layout: if its shape is known or can be guessed, or if all the
    /// shapes that have been seen here give one answer, and it `is_general`.
    fn ask_layout<T: PartialEq + Copy>(
        &mut self,
        receiver: Operand<'c>,
        ask: impl Fn(&'static Layout) -> T,
        is_general: impl Fn(T) -> bool,
    ) -> Flow<Option<T>> {
        let answer = |shape| self.vm.shapes.layout(shape).map(&ask);
        if let Some(shape) = self.receiver_shape(receiver)? {
            return answer(shape).map(Some).ok_or_else(|| self.deoptimize());
        }
        let seen = &self.at().receivers;
        let may_guess = self.guesses.paths && !self.vm.options.no_ic && !seen.is_full();
        let shapes = if may_guess { seen.all() } else { Vec::new() };
        let first = shapes.first().and_then(|&shape| answer(shape)).filter(|&it| is_general(it));
        let common = first.filter(|_| shapes.iter().all(|&shape| answer(shape) == first));
        Ok(common.inspect(|_| self.guard(self.ir.has_shape_among(receiver, &shapes))))
    }

    /// What `name` means for a receiver, if that is known or can be guessed.
    pub(super) fn property(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Option<Property>> {
        let is_general = |it| !matches!(it, Property::Method(Method { slot: Some(_), .. }));
        match self.ask_layout(receiver, |layout| layout.property(name), is_general)? {
            Some(Property::Missing) => Err(self.deoptimize()),
            property => Ok(property),
        }
    }

    pub(super) fn receiver_shape(&mut self, receiver: Operand<'c>) -> Flow<Option<ShapeId>> {
        match self.vm.options.no_ic {
            true => self.guard_object(receiver).map(|()| None),
            false => self.shape_of(receiver, self.at().receivers.only()),
        }
    }

    /// The object that holds a field, and the slot.
    fn locate(&mut self, instance: Operand<'c>, place: Place) -> (Operand<'c>, usize) {
        match place {
            Place::Inline(slot) => (instance, slot),
            Place::Overflow(slot) => {
                (self.load_slot(Area::Instance, instance, Object::OVERFLOW), slot)
            }
        }
    }

    pub(super) fn load_field(&mut self, instance: Operand<'c>, place: Place) -> Operand<'c> {
        let (object, slot) = self.locate(instance, place);
        self.load_slot(Area::Instance, object, slot)
    }

    /// A cache that gives a field, or `Value::ABSENT`.
    fn load_cache(&mut self, receiver: Operand<'c>) -> Operand<'c> {
        if self.vm.options.no_ic {
            return Operand::Tagged(self.leaf(ACCESS, self.ir.reference, [receiver, NIL]));
        }
        self.patchpoint(&[receiver], Holds::loads(self.cases()))
    }

    /// Loads a property that is expected to be a field.
    pub(super) fn cached_field(&mut self, receiver: Operand<'c>) -> Operand<'c> {
        let field = self.load_cache(receiver);
        self.guard_present(field)
    }

    pub(super) fn get_property(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Operand<'c>> {
        Ok(match self.property(receiver, name)? {
            Some(Property::Field(place)) => self.load_field(receiver, place),
            Some(Property::Method(method)) => {
                let closure = self.closure_for(receiver, method);
                self.new_object(method.function.bound_shape, Area::Callee, &[closure, receiver])
            }
            _ if self.guesses.types && !self.at().has_seen(Event::Method) => {
                self.cached_field(receiver)
            }
            _ => {
                let field = self.load_cache(receiver);
                self.either(
                    self.ir.not(self.ir.is_same(field, ABSENT)),
                    LIKELY,
                    |this, is_field| Ok(if is_field { field } else { this.perform(receiver, NIL) }),
                )?
            }
        })
    }

    pub(super) fn set_property(
        &mut self,
        receiver: Operand<'c>,
        name: Name,
        value: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        let shapes = &self.vm.shapes;
        let is_general = |write: Write| write.transition.is_none();
        let write = self.ask_layout(receiver, |layout| layout.write(shapes, name), is_general)?;
        let Some(write) = write.filter(|write| write.growth().is_none()) else {
            return Ok(self.store_cache(receiver, value));
        };
        let before = self.state.kind(receiver).shape();
        match (self.state.as_virtual(receiver), write.transition) {
            (_, None) => {}
            (Some(instance), Some(next)) => instance.shape = next,
            (None, Some(next)) => {
                // Allocating the value may throw, so it comes before any change.
                let (_, instance) = (self.real(value), self.tagged(receiver));
                let shape = self.ir.context.i32_type().const_int(next.0.get().into(), false);
                self.ir.store(instance, shape);
                self.state.forget_shapes(before);
                self.learn_shape(receiver, next);
            }
        }
        let (object, slot) = self.locate(receiver, write.place);
        Ok(self.store_slot(Area::Instance, [receiver, object], slot, value))
    }

    fn store_cache(&mut self, receiver: Operand<'c>, value: Operand<'c>) -> Operand<'c> {
        let (owner, holds) = (self.tagged(receiver), Holds::transitions(self.cases()));
        if self.vm.options.no_ic {
            let stored = self.leaf(ACCESS, self.ir.reference, [receiver, value]);
            self.guard_present(Operand::Tagged(stored));
        } else if self.handler().is_some() {
            let stored = self.patchpoint(&[receiver, value], holds);
            self.guard_present(stored);
        } else {
            let arguments = [owner.into(), self.tagged(value).into()];
            let site = self.ir.emit.patchpoint(self.position().into()).arguments(&arguments);
            self.ir.site(site.holds(holds));
        }
        self.finish_store(owner, value);
        self.state.forget_shapes(None);
        self.state.forget(Area::Instance);
        value
    }
}
