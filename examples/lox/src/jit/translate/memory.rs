//! Slots, and objects that may never be allocated.
//!
//! A new object is virtual: its slots are operands of the translator's. It is allocated on those
//! paths that need its address, at the point where they do. A deoptimization rebuilds it.

use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::values::PointerValue;

use super::Translator;
use super::ir::Operand;
use super::state::{Area, Kind, Location, Virtual};
use crate::heap::{Object, ShapeId, WORD};
use crate::jit::handlers::COLLECT;

/// These two keep a site's state within the library's limit.
const MOST_VIRTUALS: u32 = 120;
pub const MOST_VIRTUAL_SLOTS: usize = 24;

impl<'c> Translator<'_, 'c> {
    fn address_of(&self, location: Location<'c>) -> PointerValue<'c> {
        match location {
            Location::Global(address) => address,
            Location::Slot(_, object, slot) => self.ir.offset(object, Object::offset_of(slot)),
        }
    }

    /// What is in a slot, if that takes no load.
    pub(super) fn known_slot(
        &self,
        area: Area,
        object: Operand<'c>,
        slot: usize,
    ) -> Option<Operand<'c>> {
        match self.state.resolve(object) {
            Operand::Virtual(number) => self.state.virtuals[&number].slots.get(slot).copied(),
            Operand::Tagged(object) => self.state.known(Location::Slot(area, object, slot)),
            _ => None,
        }
    }

    pub(super) fn load(&mut self, location: Location<'c>) -> Operand<'c> {
        if let Some(value) = self.state.known(location) {
            return value;
        }
        let value = Operand::Tagged(self.ir.load_value(self.address_of(location)));
        self.state.memory.push((location, value));
        value
    }

    pub(super) fn store(&mut self, location: Location<'c>, value: Operand<'c>) {
        let value = self.real(value);
        self.ir.store(self.address_of(location), self.ir.tagged(value));
        self.state.memory.retain(|&(other, _)| match (other, location) {
            (Location::Slot(one, _, at), Location::Slot(area, _, slot)) => {
                (one, at) != (area, slot)
            }
            _ => other != location,
        });
        self.state.memory.push((location, value));
    }

    pub(super) fn load_slot(
        &mut self,
        area: Area,
        object: Operand<'c>,
        slot: usize,
    ) -> Operand<'c> {
        if let Some(value) = self.known_slot(area, object, slot) {
            return value;
        }
        let object = self.tagged(object);
        self.load(Location::Slot(area, object, slot))
    }

    /// `object` is the owner itself, or its array.
    pub(super) fn store_slot(
        &mut self,
        area: Area,
        [owner, object]: [Operand<'c>; 2],
        slot: usize,
        value: Operand<'c>,
    ) -> Operand<'c> {
        let value = self.state.resolve(value);
        if let Some(object) = self.state.as_virtual(object) {
            object.slots[slot] = value;
            return value;
        }
        let [owner, object] = [owner, object].map(|it| self.tagged(it));
        self.store(Location::Slot(area, object, slot), value);
        self.finish_store(owner, value);
        value
    }

    /// With the write barrier, as in `Heap::store`.
    pub(super) fn finish_store(&mut self, owner: PointerValue<'c>, value: Operand<'c>) {
        if !self.state.unpublished.contains(&owner) {
            self.state.note_side_effect();
        }
        let may_move = matches!(self.state.resolve(value), Operand::Tagged(_))
            && !matches!(self.state.kind(value), Kind::Number | Kind::Immediate);
        if !may_move || self.state.unwatched.contains(&owner) {
            return;
        }
        let (ir, byte) = (&self.ir, self.ir.context.i8_type());
        let address = ir.offset(owner, Object::WATCHED_OFFSET as usize);
        let flags = ir.load(byte, address).into_int_value();
        let is_watched = ir.and(flags, byte.const_int(1, false));
        let next = ir.detour_unless(ir.compare(IntPredicate::EQ, is_watched, 0));
        ir.store(address, ir.add(flags, -1));
        let top = ir.address(self.vm.heap.remembered.top.as_ptr());
        let entry = ir.load(ir.pointer, top).into_pointer_value();
        ir.store(entry, owner);
        ir.store(top, ir.offset(entry, WORD));
        ir.rejoin(next);
        self.state.unwatched.push(owner);
    }

    /// The nursery's limit is soft, so one check serves every allocation until the next call or loop.
    pub(super) fn check_nursery(&mut self) {
        if std::mem::replace(&mut self.state.has_polled, true) {
            return;
        }
        let (ir, heap) = (&self.ir, &self.vm.heap);
        let [top, limit] = [&heap.nursery.top, &heap.limit]
            .map(|it| ir.load(ir.pointer, ir.address(it.as_ptr())).into_pointer_value());
        let next = ir.detour_unless(ir.compare_pointers(IntPredicate::ULE, top, limit));
        let collect = ir.runtime_function(COLLECT, ir.context.void_type().fn_type(&[], false));
        let site = self.may_throw(self.ir.emit.call(collect).id(self.position().into()));
        self.ir.site(site);
        self.ir.rejoin(next);
        self.state.unwatched.clear();
    }

    pub(super) fn new_object(
        &mut self,
        shape: ShapeId,
        area: Area,
        slots: &[Operand<'c>],
    ) -> Operand<'c> {
        let slots = Vec::from_iter(slots.iter().map(|&value| self.state.resolve(value)));
        self.objects += 1;
        let may_stay_virtual = self.objects <= MOST_VIRTUALS && slots.len() <= MOST_VIRTUAL_SLOTS;
        self.state.virtuals.insert(self.objects, Virtual { shape, area, slots, origin: self.at() });
        let object = Operand::Virtual(self.objects);
        if may_stay_virtual { object } else { self.real(object) }
    }

    pub(super) fn tagged(&mut self, value: Operand<'c>) -> PointerValue<'c> {
        let value = self.real(value);
        self.ir.tagged(value)
    }

    /// If the value is a virtual object, allocates it and all that it leads to.
    pub(super) fn real(&mut self, value: Operand<'c>) -> Operand<'c> {
        let value @ Operand::Virtual(_) = self.state.resolve(value) else {
            return self.state.resolve(value);
        };
        self.check_nursery();
        let group = self.state.virtuals_from([value]);
        let (ir, state) = (&self.ir, &mut self.state);
        let top = ir.address(self.vm.heap.nursery.top.as_ptr());
        for number in &group {
            let (object, Virtual { shape, slots, .. }) =
                (ir.load_base(top), &state.virtuals[number]);
            ir.store(top, ir.offset(object, Object::offset_of(slots.len())));
            ir.store(object, ir.integer(Object::new_header(*shape, slots.len())));
            state.allocated.insert(*number, object);
        }
        let slots = state.virtuals.values_mut().flat_map(|object| &mut object.slots);
        for holder in state.registers.iter_mut().chain(slots) {
            if let Operand::Virtual(number) = holder
                && let Some(&object) = state.allocated.get(number)
            {
                *holder = Operand::Tagged(object);
            }
        }
        group.into_iter().for_each(|number| self.initialize(number));
        self.state.resolve(value)
    }

    fn initialize(&mut self, number: u32) {
        let (ir, state) = (&self.ir, &mut self.state);
        let object = state.allocated[&number];
        let described = state.virtuals.remove(&number).expect("it was virtual");
        for (slot, &value) in described.slots.iter().enumerate() {
            ir.store(ir.offset(object, Object::offset_of(slot)), ir.tagged(value));
            state.memory.push((Location::Slot(described.area, object, slot), value));
        }
        // The checkpoint would rebuild it, so until the next nothing can see this copy.
        state.unpublished.extend(state.checkpoint.is_some().then_some(object));
        state.unwatched.push(object);
        state.learn(Operand::Tagged(object), described.kind());
    }
}
