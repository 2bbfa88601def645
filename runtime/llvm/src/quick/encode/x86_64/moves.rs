//! Constants, copies, loads and stores.

use object::elf;

use super::{FRAME_POINTER, SCRATCH, X86_64};
use crate::quick::allocate::Place;
use crate::quick::encode::machine::{Memory, Moves, Source};
use crate::quick::frame::Location;
use crate::quick::lir::{Operand, SymbolId};
use crate::quick::registers::Reg;

/// The most that a relocation adds to a symbol. More might not reach.
const MAX_ADDEND: u32 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Address {
    base: Reg,
    /// With its shift.
    index: Option<(Reg, u8)>,
    offset: i32,
}

impl From<Location> for Address {
    fn from((base, offset): Location) -> Self {
        Self { base, index: None, offset }
    }
}

/// Assembles an instruction with the shortest form of an [`Address`] between the two lists.
macro_rules! access {
    ($machine:ident; ($($before:tt)*) $address:ident ($($after:tt)*)) => {{
        let Address { base, index, offset } = $address;
        match (base, index, i8::try_from(offset)) {
            (FRAME_POINTER, None, Ok(short)) => emit!($machine; $($before)* [BYTE rbp + short] $($after)*),
            (_, None, Ok(short)) => emit!($machine; $($before)* [BYTE Rq(base) + short] $($after)*),
            (_, None, _) => emit!($machine; $($before)* [Rq(base) + offset] $($after)*),
            (_, Some((index, 0)), _) => emit!($machine; $($before)* [Rq(base) + Rq(index) * 1 + offset] $($after)*),
            (_, Some((index, 1)), _) => emit!($machine; $($before)* [Rq(base) + Rq(index) * 2 + offset] $($after)*),
            (_, Some((index, 2)), _) => emit!($machine; $($before)* [Rq(base) + Rq(index) * 4 + offset] $($after)*),
            (_, Some((index, _)), _) => emit!($machine; $($before)* [Rq(base) + Rq(index) * 8 + offset] $($after)*),
        }
    }};
}

impl X86_64<'_> {
    /// It may change the flags.
    pub(super) fn set(&mut self, to: Reg, number: u64) {
        match (number, u32::try_from(number), i32::try_from(number as i64)) {
            (0, ..) => emit!(self; xor Rd(to), Rd(to)),
            (_, Ok(small), _) => emit!(self; mov Rd(to), DWORD small as i32),
            (.., Ok(negative)) => emit!(self; mov Rq(to), DWORD negative),
            _ => emit!(self; mov Rq(to), QWORD number as i64),
        }
    }

    pub(super) fn set_address(&mut self, to: Reg, address: impl Into<Address>) {
        let address = address.into();
        access!(self; (lea Rq(to),) address ());
    }

    fn set_symbol(&mut self, to: Reg, symbol: SymbolId, mut offset: i32) {
        if self.0.is_near(symbol) {
            let addend =
                if offset.unsigned_abs() <= MAX_ADDEND { std::mem::take(&mut offset) } else { 0 };
            emit!(self; lea Rq(to), [rip + 0]);
            self.0.relocate(elf::R_X86_64_PC32, symbol, addend - 4);
        } else {
            emit!(self; mov Rq(to), [rip + 0]);
            self.0.relocate(elf::R_X86_64_REX_GOTPCRELX, symbol, -4);
        }
        if offset != 0 {
            self.set_address(to, (to, offset));
        }
    }

    fn set_constant(&mut self, to: Reg, constant: Operand) {
        match constant {
            Operand::ZERO if to.is_float() => emit!(self; xorps Rx(to), Rx(to)),
            Operand::Bits(number) if to.is_float() => {
                emit!(self; movsd Rx(to), QWORD [rip + 0]);
                self.0.link_constant(number);
            }
            _ if to.is_float() => {
                self.set_constant(SCRATCH, constant);
                self.copy_register(to, SCRATCH);
            }
            Operand::Bits(number) => self.set(to, number),
            Operand::Symbol(symbol, offset) => self.set_symbol(to, symbol, offset),
            Operand::Frame(area, offset) => self.set_address(to, self.0.frame.area(area, offset)),
            Operand::Var(_) => unreachable!("it is a constant"),
        }
    }

    /// It leaves the flags alone.
    pub(super) fn copy_register(&mut self, to: Reg, from: Reg) {
        match (to.is_float(), from.is_float()) {
            _ if to == from => {}
            (false, false) => emit!(self; mov Rq(to), Rq(from)),
            (false, true) => emit!(self; movq Rq(to), Rx(from)),
            (true, false) => emit!(self; movq Rx(to), Rq(from)),
            (true, true) => emit!(self; movaps Rx(to), Rx(from)),
        }
    }

    /// A base that is a constant goes to the scratch register.
    fn address(&mut self, Memory { base, index, access }: Memory) -> Address {
        let (base, offset) = match base {
            Place::Register(base) => (base, access.offset),
            Place::Constant(Operand::Frame(area, offset)) => {
                self.0.frame.area(area, offset + access.offset)
            }
            _ => {
                self.copy(Place::Register(SCRATCH), base);
                (SCRATCH, access.offset)
            }
        };
        Address { base, index: index.map(|index| (index, access.shift)), offset }
    }

    pub(super) fn load_from(&mut self, bytes: u8, to: Reg, address: impl Into<Address>) {
        let address = address.into();
        match (to.is_float(), bytes) {
            (true, 4) => access!(self; (movss Rx(to), DWORD) address ()),
            (true, _) => access!(self; (movsd Rx(to), QWORD) address ()),
            (false, 1) => access!(self; (movzx Rd(to), BYTE) address ()),
            (false, 2) => access!(self; (movzx Rd(to), WORD) address ()),
            (false, 4) => access!(self; (mov Rd(to), DWORD) address ()),
            (false, _) => access!(self; (mov Rq(to), QWORD) address ()),
        }
    }

    fn store_at(&mut self, bytes: u8, value: Source, address: impl Into<Address>) {
        let address = address.into();
        match (value, bytes) {
            (Source::Register(from), 4) if from.is_float() => {
                access!(self; (movss DWORD) address (, Rx(from)))
            }
            (Source::Register(from), 8) if from.is_float() => {
                access!(self; (movsd QWORD) address (, Rx(from)))
            }
            (Source::Register(from), 16) => access!(self; (movups OWORD) address (, Rx(from))),
            (Source::Register(from), 1) => access!(self; (mov BYTE) address (, Rb(from))),
            (Source::Register(from), 2) => access!(self; (mov WORD) address (, Rw(from))),
            (Source::Register(from), 4) => access!(self; (mov DWORD) address (, Rd(from))),
            (Source::Register(from), _) => access!(self; (mov QWORD) address (, Rq(from))),
            (Source::Number(number), 1) => access!(self; (mov BYTE) address (, number as i8)),
            (Source::Number(number), 2) => access!(self; (mov WORD) address (, number as i16)),
            (Source::Number(number), 4) => access!(self; (mov DWORD) address (, number as i32)),
            (Source::Number(number), _) => access!(self; (mov QWORD) address (, number as i32)),
        }
    }
}

impl Moves for X86_64<'_> {
    fn copy(&mut self, to: Place, from: Place) {
        let frame = self.0.frame;
        match (to, from) {
            (Place::Register(to), Place::Register(from)) => self.copy_register(to, from),
            (Place::Register(to), Place::Slot(from)) => self.load_from(8, to, frame.slot(from)),
            (Place::Register(to), Place::Constant(constant)) => self.set_constant(to, constant),
            (Place::Slot(to), Place::Register(from)) => {
                self.store_at(8, Source::Register(from), frame.slot(to))
            }
            (Place::Slot(to), Place::Constant(Operand::Bits(number)))
                if i32::try_from(number as i64).is_ok() =>
            {
                self.store_at(8, Source::Number(number), frame.slot(to));
            }
            (Place::Slot(_), _) => {
                self.copy(Place::Register(SCRATCH), from);
                self.copy(to, Place::Register(SCRATCH));
            }
            (Place::Constant(_), _) => unreachable!("nothing moves to a constant"),
        }
    }

    fn load(&mut self, to: Reg, from: Memory) {
        let address = self.address(from);
        self.load_from(from.access.bytes, to, address);
    }

    fn store(&mut self, value: Source, to: Memory) {
        let address = self.address(to);
        self.store_at(to.access.bytes, value, address);
    }

    fn compare_exchange(&mut self, bytes: u8, found: Reg, [address, expected, new]: [Reg; 3]) {
        // The bits above a narrow number stay clear.
        emit!(self; mov rax, Rq(expected));
        match bytes {
            1 => emit!(self; lock cmpxchg [Rq(address)], Rb(new)),
            2 => emit!(self; lock cmpxchg [Rq(address)], Rw(new)),
            4 => emit!(self; lock cmpxchg [Rq(address)], Rd(new)),
            _ => emit!(self; lock cmpxchg [Rq(address)], Rq(new)),
        }
        emit!(self; mov Rq(found), rax);
    }

    fn fence(&mut self, is_full: bool) {
        if is_full {
            emit!(self; lock or DWORD [rsp], BYTE 0);
        }
    }
}
