//! Allocation, globals and fields.
//!
//! A site that has seen one shape checks for it and reaches the field directly. Any other is a
//! patchpoint, which the miss handler fills with a case for each shape that it meets.

use stackmap_llvm::Holds;
use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::values::PointerValue;

use super::ir::{ABSENT, LIKELY, NIL, Operand};
use super::state::{Kind, Location};
use super::{Flow, Translator};
use crate::bytecode::Event;
use crate::global::Global;
use crate::heap::{Object, ShapeId, WORD};
use crate::jit::handlers::COLLECT;
use crate::jit::leaves::ACCESS;
use crate::names::Name;
use crate::shape::{Method, Place, Property, Shape};

impl<'c> Translator<'_, 'c> {
    /// How many cases a site here should have room for. Further ones go in a stub.
    pub(super) fn cases(&self) -> u8 {
        self.at().receivers.count().max(self.at().callees.count()).max(1) as u8
    }

    fn address_of(&self, location: Location<'c>) -> PointerValue<'c> {
        match location {
            Location::Global(address) => address,
            Location::Slot(object, slot) => self.ir.offset(object, Object::offset_of(slot)),
        }
    }

    fn load(&mut self, location: Location<'c>) -> Operand<'c> {
        if let Some(&(_, value)) = self.state.memory.iter().find(|(other, _)| *other == location) {
            return value;
        }
        let value = Operand::Tagged(self.ir.load_value(self.address_of(location)));
        self.state.memory.push((location, value));
        value
    }

    pub(super) fn store(&mut self, location: Location<'c>, value: Operand<'c>) {
        self.ir.store(self.address_of(location), self.ir.tagged(value));
        self.state.memory.retain(|&(other, _)| match (other, location) {
            (Location::Slot(_, other), Location::Slot(_, slot)) => other != slot,
            _ => other != location,
        });
        self.state.memory.push((location, value));
    }

    pub(super) fn load_slot(&mut self, object: Operand<'c>, slot: usize) -> Operand<'c> {
        self.load(Location::Slot(self.ir.tagged(object), slot))
    }

    /// `object` is the owner itself, or its overflow array.
    pub(super) fn store_slot(
        &mut self,
        owner: Operand<'c>,
        object: Operand<'c>,
        slot: usize,
        value: Operand<'c>,
    ) -> Operand<'c> {
        let owner = self.ir.tagged(owner);
        self.store(Location::Slot(self.ir.tagged(object), slot), value);
        self.write_barrier(owner, value);
        if !self.state.unpublished.contains(&owner) {
            self.state.note_side_effect();
        }
        value
    }

    /// As in `Heap::store`.
    fn write_barrier(&mut self, owner: PointerValue<'c>, value: Operand<'c>) {
        let may_move = matches!(value, Operand::Tagged(_))
            && !matches!(self.state.kind(value), Kind::Number | Kind::Immediate);
        if !may_move || self.state.unwatched.contains(&owner) {
            return;
        }
        let (ir, byte) = (&self.ir, self.ir.context.i8_type());
        let address = ir.offset(owner, Object::WATCHED_OFFSET as usize);
        let flags = ir.load(byte, address).into_int_value();
        ir.unless(ir.compare(IntPredicate::EQ, ir.and(flags, byte.const_int(1, false)), 0), || {
            ir.store(address, ir.add(flags, -1));
            let top = ir.address(self.vm.heap.remembered.top.as_ptr());
            let entry = ir.load(ir.pointer, top).into_pointer_value();
            ir.store(entry, owner);
            ir.store(top, ir.offset(entry, WORD));
        });
        self.state.unwatched.push(owner);
    }

    /// The nursery's limit is soft, so one poll serves every allocation until the next call or loop.
    pub(super) fn poll(&mut self) {
        let (ir, heap) = (&self.ir, &self.vm.heap);
        let top = ir.address(heap.nursery.top.as_ptr());
        if !std::mem::replace(&mut self.state.has_polled, true) {
            let [now, limit] = [top, ir.address(heap.limit.as_ptr())]
                .map(|it| ir.load(ir.pointer, it).into_pointer_value());
            ir.unless(ir.compare_pointers(IntPredicate::ULE, now, limit), || {
                let collect =
                    ir.runtime_function(COLLECT, ir.context.void_type().fn_type(&[], false));
                ir.site(
                    ir.emit.call(collect).id(self.position().into()).live(&self.shaped_objects()),
                );
            });
            self.state.unwatched.clear();
        }
    }

    pub(super) fn allocate(&mut self, shape: ShapeId, slots: &[Operand<'c>]) -> Operand<'c> {
        self.poll();
        let (ir, top) = (&self.ir, self.ir.address(self.vm.heap.nursery.top.as_ptr()));
        let object = ir.load_base(top);
        ir.store(top, ir.offset(object, Object::offset_of(slots.len())));
        ir.store(object, ir.integer(Object::new_header(shape, slots.len())));
        for (slot, &value) in slots.iter().enumerate() {
            ir.store(ir.offset(object, Object::offset_of(slot)), ir.tagged(value));
            self.state.memory.push((Location::Slot(object, slot), value));
        }
        self.checkpoint();
        self.state.unpublished.push(object);
        self.state.unwatched.push(object);
        self.learn_shape(Operand::Tagged(object), shape);
        Operand::Tagged(object)
    }

    pub(super) fn get_global(&mut self, global: &'static Global) -> Operand<'c> {
        let location = Location::Global(self.ir.address(global.value.as_ptr()));
        let Some(assumption) = global.assume_constant(&self.jit.runtime) else {
            let value = self.load(location);
            return if global.is_defined() { value } else { self.guard_present(value) };
        };
        if !self.assumed.contains(&global.name) {
            self.assumed.push(global.name);
            self.links = std::mem::take(&mut self.links).assume(assumption);
        }
        let Some(object) = global.value.get().as_object().filter(|&it| self.vm.heap.may_move(it))
        else {
            return Operand::Constant(global.value.get());
        };
        // Its address may change, but a function or class keeps its shape, which is all a call needs.
        let value = self.load(location);
        match self.vm.shapes.get(object.shape()) {
            Shape::Instance(_) if self.state.kind(value).is_object() => {}
            Shape::Instance(_) => self.state.learn(value, Kind::Object),
            _ => self.state.learn(value, Kind::Fixed(object.shape())),
        }
        value
    }

    /// What `name` means for a receiver, if its shape is known or can be guessed.
    pub(super) fn property(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Option<Property>> {
        let Some(shape) = self.receiver_shape(receiver)? else { return Ok(None) };
        match self.vm.shapes.instance_property(shape, name) {
            None | Some(Property::Missing) => Err(self.deoptimize()),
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
            Place::Overflow(slot) => (self.load_slot(instance, Object::OVERFLOW), slot),
        }
    }

    pub(super) fn load_field(&mut self, instance: Operand<'c>, place: Place) -> Operand<'c> {
        let (object, slot) = self.locate(instance, place);
        self.load_slot(object, slot)
    }

    pub(super) fn closure_of(&mut self, method: &Method) -> Operand<'c> {
        let closure = self.load(Location::Global(self.ir.address(method.closure.as_ptr())));
        self.state.learn(closure, Kind::Fixed(method.function.closure_shape));
        closure
    }

    /// A cache that gives a field, or `Value::ABSENT`.
    fn load_cache(&self, receiver: Operand<'c>) -> Operand<'c> {
        if self.vm.options.no_ic {
            return Operand::Tagged(self.leaf(ACCESS, self.ir.reference, [receiver, NIL]));
        }
        let site = self
            .ir
            .emit
            .patchpoint(self.position().into())
            .arguments(&[self.ir.tagged(receiver).into()]);
        let field =
            self.ir.result_of(site.returns(self.ir.reference).holds(Holds::loads(self.cases())));
        Operand::Tagged(field)
    }

    /// Loads a property that is expected to be a field.
    pub(super) fn cached_field(&mut self, receiver: Operand<'c>) -> Operand<'c> {
        self.guard_present(self.load_cache(receiver))
    }

    pub(super) fn get_property(&mut self, receiver: Operand<'c>, name: Name) -> Flow<Operand<'c>> {
        Ok(match self.property(receiver, name)? {
            Some(Property::Field(place)) => self.load_field(receiver, place),
            Some(Property::Method(method)) => {
                let closure = self.closure_of(&method);
                self.allocate(method.function.bound_shape, &[closure, receiver])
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
        let shape = self.receiver_shape(receiver)?;
        let write = shape.and_then(|shape| self.vm.shapes.write(shape, name).ok());
        let owner = self.ir.tagged(receiver);
        match write.filter(|write| write.growth().is_none()) {
            Some(write) => {
                if let Some(next) = write.transition {
                    self.ir.store(
                        owner,
                        self.ir.context.i32_type().const_int(next.0.get().into(), false),
                    );
                    self.state.forget_shapes(shape);
                    self.learn_shape(receiver, next);
                }
                let (object, slot) = self.locate(receiver, write.place);
                self.store_slot(receiver, object, slot, value);
            }
            None => {
                if self.vm.options.no_ic {
                    let stored = self.leaf(ACCESS, self.ir.reference, [receiver, value]);
                    self.guard_present(Operand::Tagged(stored));
                } else {
                    let arguments = [owner.into(), self.ir.tagged(value).into()];
                    let site =
                        self.ir.emit.patchpoint(self.position().into()).arguments(&arguments);
                    self.ir.site(site.holds(Holds::transitions(self.cases())));
                    self.write_barrier(owner, value);
                }
                self.state.note_side_effect();
                self.state.forget_shapes(None);
                self.state.memory.retain(|(location, _)| matches!(location, Location::Global(_)));
            }
        }
        Ok(value)
    }
}
