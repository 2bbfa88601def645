//! Making a frame, growing it and taking it down.

use object::elf;

use super::control::Condition;
use super::{ADDRESS_SCRATCH, Aarch64, FRAME_POINTER, LINK, SCRATCH, STACK_POINTER};
use crate::quick::encode::machine::Frames;
use crate::quick::frame::{LINK_BYTES, PAGE};
use crate::quick::lir::{Area, Callee, Pointer};
use crate::quick::registers::Reg;

impl Aarch64<'_> {
    /// Moves the stack pointer down to the scratch register, and touches each page on the way.
    fn descend(&mut self) {
        let again = self.0.here();
        emit!(self; ldr xzr, [sp]; sub sp, sp, PAGE >> 12, LSL 12; cmp sp, x16);
        self.hop_if(Condition::ABOVE, again);
        emit!(self; mov sp, x16; ldr xzr, [sp]);
    }

    fn set_pointer(&mut self, to: Reg, base: Reg, offset: i32) {
        self.set_address(to, (base, offset), ADDRESS_SCRATCH);
    }
}

impl Frames for Aarch64<'_> {
    fn prologue(&mut self) {
        let frame = self.0.frame;
        if frame.signs_return_address {
            emit!(self; paciasp);
            self.0.has_toggled_signing();
        }
        emit!(self; stp x29, x30, [sp, -16]!);
        self.0.caller_is_at(STACK_POINTER, LINK_BYTES);
        self.0.has_saved(FRAME_POINTER, 0);
        self.0.has_saved(LINK, 8);
        emit!(self; mov x29, sp);
        self.0.caller_is_at(FRAME_POINTER, LINK_BYTES);
        if frame.needs_probes() {
            self.set_pointer(SCRATCH, STACK_POINTER, -(frame.size as i32));
            self.descend();
        } else {
            self.set_pointer(STACK_POINTER, STACK_POINTER, -(frame.size as i32));
        }
        for (register, offset) in frame.saved() {
            self.store_word(register, (FRAME_POINTER, offset));
            self.0.has_saved(register, offset);
        }
    }

    fn clear_roots(&mut self) {
        let frame = self.0.frame;
        self.set_address(SCRATCH, frame.area(Area::Roots, 0), ADDRESS_SCRATCH);
        self.set(ADDRESS_SCRATCH, frame.root_words.into());
        let again = self.0.here();
        emit!(self; str xzr, [x16], 8; subs x17, x17, 1);
        self.hop_if(Condition::EQUAL.negated(), again);
    }

    fn leave(&mut self, callee: Option<Callee>) {
        let frame = self.0.frame;
        for (register, offset) in frame.saved() {
            self.load_word(register, (FRAME_POINTER, offset));
        }
        self.0.remember_rules();
        frame.saved().for_each(|(register, _)| self.0.has_restored(register));
        emit!(self; mov sp, x29; ldp x29, x30, [sp], 16);
        self.0.caller_is_at(STACK_POINTER, 0);
        self.0.has_restored(FRAME_POINTER);
        self.0.has_restored(LINK);
        if frame.signs_return_address {
            emit!(self; autiasp);
            self.0.has_toggled_signing();
        }
        match callee {
            Some(Callee::Symbol(symbol)) => {
                emit!(self; b 0);
                self.0.relocate(elf::R_AARCH64_JUMP26, symbol, 0);
            }
            // A guarded function can be entered by a jump only through a scratch register.
            Some(Callee::Register(register)) => emit!(self; mov x16, X(register); br x16),
            _ => emit!(self; ret),
        }
        self.0.restore_rules();
    }

    fn allocate(&mut self, to: Reg, bytes: Reg) {
        emit!(self; sub x16, sp, X(bytes), UXTX);
        self.descend();
        self.set_pointer(to, STACK_POINTER, self.0.frame.outgoing_bytes() as i32);
    }

    fn set_stack_pointer(&mut self, address: Reg) {
        self.set_pointer(STACK_POINTER, address, 0);
    }

    fn read(&mut self, to: Reg, pointer: Pointer) {
        /// The number of the system register `tpidr_el0`.
        const THREAD: u32 = 0x5e82;
        match pointer {
            Pointer::Stack => self.set_pointer(to, STACK_POINTER, 0),
            Pointer::Frame => self.copy_register(to, FRAME_POINTER),
            Pointer::Thread => emit!(self; mrs X(to), THREAD),
        }
    }
}
