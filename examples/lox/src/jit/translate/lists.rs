//! Lists, and the natives that need no call.
//!
//! Quick code indexes through a cache, which takes a fraction of the IR. LLVM is given the
//! instructions, so that it can keep an index unboxed.

use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::values::{IntValue, PointerValue};

use super::ir::{LIKELY, NIL, Operand};
use super::memory::MOST_VIRTUAL_SLOTS;
use super::state::{Area, Kind};
use super::{Flow, Translator};
use crate::bytecode::Event;
use crate::heap::{Object, ShapeId};
use crate::jit::{elements, leaves};
use crate::native::Native;
use crate::tiers::Tier;
use crate::value::Value;

impl<'c> Translator<'_, 'c> {
    pub(super) fn new_list(&mut self, length: usize) -> Operand<'c> {
        if length > MOST_VIRTUAL_SLOTS {
            return self.perform(NIL, NIL);
        }
        let array = self.new_object(ShapeId::SLOTS, Area::Elements, &vec![NIL; length]);
        self.new_object(
            ShapeId::LIST,
            Area::List,
            &[array, Operand::Constant(Value(length as u64))],
        )
    }

    /// It is known only for a list that is new.
    fn known_length(&mut self, list: Operand<'c>) -> Option<u64> {
        let is_list = self.state.kind(list) == Kind::Fixed(ShapeId::LIST);
        match self.known_slot(Area::List, list, Object::LENGTH).filter(|_| is_list)? {
            Operand::Constant(length) => Some(length.0),
            _ => None,
        }
    }

    /// Makes sure of a list.
    fn length_of(&mut self, list: Operand<'c>) -> Flow<IntValue<'c>> {
        self.guard_shape(list, ShapeId::LIST)?;
        if let Some(length) = self.known_length(list) {
            return Ok(self.ir.integer(length));
        }
        let address = self.length_address(list);
        Ok(self.ir.load(self.ir.word, address).into_int_value())
    }

    fn length_address(&mut self, list: Operand<'c>) -> PointerValue<'c> {
        let list = self.tagged(list);
        self.ir.offset(list, Object::offset_of(Object::LENGTH))
    }

    fn set_length(&mut self, list: Operand<'c>, length: IntValue<'c>) {
        let address = self.length_address(list);
        self.ir.store(address, length);
        self.note_resize();
    }

    fn note_resize(&mut self) {
        self.state.note_side_effect();
        self.state.forget(Area::List);
        self.state.forget(Area::Elements);
    }

    /// The array and the slot, if the index is known to be in range.
    fn known_element(
        &mut self,
        list: Operand<'c>,
        index: Operand<'c>,
    ) -> Option<(Operand<'c>, usize)> {
        let mut slots = 0..self.known_length(list)? as usize;
        let slot = slots.find(|&slot| Operand::Constant(Value::of_count(slot)) == index)?;
        Some((self.load_slot(Area::List, list, Object::ELEMENTS), slot))
    }

    fn indexes_by_cache(&self) -> bool {
        self.tier == Tier::Quick && !self.vm.options.no_ic
    }

    /// The list is real.
    fn address_in(&mut self, list: Operand<'c>, index: IntValue<'c>) -> PointerValue<'c> {
        let array = self.load_slot(Area::List, list, Object::ELEMENTS);
        self.ir.element(self.ir.tagged(array), index)
    }

    fn checked_address(&mut self, list: Operand<'c>, index: Operand<'c>) -> Flow<PointerValue<'c>> {
        let (list, index) = (self.real(list), self.real(index));
        let length = self.length_of(list)?;
        // Any other value unboxes as a NaN, which is not whole.
        self.guard(self.ir.is_whole(index));
        self.state.learn(index, Kind::Number);
        let index = self.ir.index(index);
        self.guard(self.ir.is_below(index, length));
        Ok(self.address_in(list, index))
    }

    pub(super) fn get_element(
        &mut self,
        list: Operand<'c>,
        index: Operand<'c>,
    ) -> Flow<Operand<'c>> {
        if let Some((array, slot)) = self.known_element(list, index) {
            return Ok(self.load_slot(Area::Elements, array, slot));
        } else if self.indexes_by_cache() {
            self.guard_object(list)?;
            let element = self.patchpoint(&[list, index], elements::GET.holds);
            return Ok(self.guard_present(element));
        }
        let address = self.checked_address(list, index)?;
        Ok(Operand::Tagged(self.ir.load_value(address)))
    }

    pub(super) fn set_element(
        &mut self,
        [list, index, value]: [Operand<'c>; 3],
    ) -> Flow<Operand<'c>> {
        if let Some((array, slot)) = self.known_element(list, index) {
            return Ok(self.store_slot(Area::Elements, [list, array], slot, value));
        } else if self.indexes_by_cache() {
            self.guard_object(list)?;
            let stored = self.patchpoint(&[list, index, value], elements::SET.holds);
            self.guard_present(stored);
            self.state.note_side_effect();
        } else {
            let (value, address) = (self.real(value), self.checked_address(list, index)?);
            self.ir.store(address, self.ir.tagged(value));
            let owner = self.tagged(list);
            self.finish_store(owner, value);
        }
        self.state.forget(Area::Elements);
        Ok(value)
    }

    /// `None` if it takes a call that may collect.
    pub(super) fn apply_native(&mut self, native: Native) -> Flow<Option<Operand<'c>>> {
        let mut arguments = self.at().op.arguments().map(|register| self.get(register));
        if arguments.len() != native.arity().into() {
            return Err(self.deoptimize());
        }
        let [first, second] = [(); 2].map(|()| arguments.next().unwrap_or(NIL));
        let expects_list = self.guesses.types && !self.at().has_seen(Event::Other);
        Ok(Some(match native {
            Native::Floor | Native::Sqrt => {
                self.guard_number(first)?;
                let name = format!("llvm.{}", native.name());
                Operand::Number(self.ir.intrinsic(&name, self.ir.number(first)))
            }
            Native::Length if expects_list => {
                let length = self.length_of(first)?;
                self.ir.number_from(length)
            }
            Native::Push => self.push(first, second)?,
            Native::Pop => self.pop(first)?,
            _ if leaves::NATIVES.iter().any(|&(it, _)| it == native) => {
                self.allocating_leaf(native.name(), [first, second])
            }
            _ => return Ok(None),
        }))
    }

    fn push(&mut self, list: Operand<'c>, value: Operand<'c>) -> Flow<Operand<'c>> {
        let (list, value) = (self.real(list), self.real(value));
        let length = self.length_of(list)?;
        let array = self.load_slot(Area::List, list, Object::ELEMENTS);
        let has_room = self.ir.is_below(length, self.ir.slot_count(self.ir.tagged(array)));
        self.either(has_room, LIKELY, |this, has_room| {
            if has_room {
                let address = this.address_in(list, length);
                this.ir.store(address, this.ir.tagged(value));
                this.finish_store(this.ir.tagged(list), value);
                this.set_length(list, this.ir.add(length, 1));
            } else {
                this.allocating_leaf(Native::Push.name(), [list, value]);
                this.note_resize();
            }
            Ok(NIL)
        })
    }

    fn pop(&mut self, list: Operand<'c>) -> Flow<Operand<'c>> {
        let list = self.real(list);
        let length = self.length_of(list)?;
        self.guard(self.ir.compare(IntPredicate::NE, length, 0));
        let last = self.ir.add(length, -1);
        let address = self.address_in(list, last);
        let value = self.ir.load_value(address);
        self.ir.store(address, self.ir.tagged(NIL));
        self.set_length(list, last);
        Ok(Operand::Tagged(value))
    }
}
