//! Making a frame, growing it and taking it down.

use object::elf;

use super::control::Condition;
use super::{FRAME_POINTER, Immediate, SCRATCH, STACK_POINTER, X86_64};
use crate::quick::encode::machine::{Frames, Source};
use crate::quick::frame::{LINK_BYTES, PAGE};
use crate::quick::lir::{Area, Callee, Pointer, Width};
use crate::quick::registers::Reg;

impl X86_64<'_> {
    /// Moves the stack pointer down to the scratch register, and touches each page on the way.
    fn descend(&mut self) {
        let again = self.0.here();
        emit!(self; test [rsp], esp; sub rsp, PAGE as i32; cmp rsp, r11);
        self.hop_if(Condition::ABOVE, again);
        emit!(self; mov rsp, r11; test [rsp], esp);
    }
}

impl Frames for X86_64<'_> {
    fn prologue(&mut self) {
        let frame = self.0.frame;
        emit!(self; push rbp);
        self.0.caller_is_at(STACK_POINTER, LINK_BYTES);
        self.0.has_saved(FRAME_POINTER, 0);
        emit!(self; mov rbp, rsp);
        self.0.caller_is_at(FRAME_POINTER, LINK_BYTES);
        let mut rest = frame.size;
        for (register, offset) in frame.saved() {
            emit!(self; push Rq(register));
            self.0.has_saved(register, offset);
            rest -= 8;
        }
        if frame.needs_probes() {
            self.set_address(SCRATCH, (STACK_POINTER, -(rest as i32)));
            self.descend();
        } else if rest > 0 {
            with_source!(self, Width::W64; sub STACK_POINTER, Source::Number(rest.into()));
        }
    }

    fn clear_roots(&mut self) {
        let frame = self.0.frame;
        let (base, offset) = frame.area(Area::Roots, -8);
        self.set(SCRATCH, frame.root_words.into());
        let again = self.0.here();
        emit!(self; mov QWORD [Rq(base) + r11 * 8 + offset], 0; dec r11d);
        self.hop_if(Condition::EQUAL.negated(), again);
    }

    fn leave(&mut self, callee: Option<Callee>) {
        // The unwind rules can go on naming these slots, which signals leave alone as the red zone.
        for (register, offset) in self.0.frame.saved() {
            self.load_from(8, register, (FRAME_POINTER, offset));
        }
        self.0.remember_rules();
        emit!(self; leave);
        self.0.caller_is_at(STACK_POINTER, 8);
        match callee {
            Some(Callee::Symbol(symbol)) => {
                emit!(self; jmp DWORD 0);
                self.0.relocate(elf::R_X86_64_PLT32, symbol, -4);
            }
            Some(Callee::Register(register)) => emit!(self; jmp Rq(register)),
            _ => emit!(self; ret),
        }
        self.0.restore_rules();
    }

    fn allocate(&mut self, to: Reg, bytes: Reg) {
        emit!(self; mov r11, rsp; sub r11, Rq(bytes));
        self.descend();
        self.set_address(to, (STACK_POINTER, self.0.frame.outgoing_bytes() as i32));
    }

    fn set_stack_pointer(&mut self, address: Reg) {
        self.copy_register(STACK_POINTER, address);
    }

    fn read(&mut self, to: Reg, pointer: Pointer) {
        match pointer {
            Pointer::Stack => self.copy_register(to, STACK_POINTER),
            Pointer::Frame => self.copy_register(to, FRAME_POINTER),
            // The ABI keeps it in the first word that it points at.
            Pointer::Thread => emit!(self; fs mov Rq(to), [0]),
        }
    }
}
