//! Constants, copies, loads and stores.

use object::elf;

use super::control::Condition;
use super::{ADDRESS_SCRATCH, Aarch64, Immediate, SCRATCH, ZERO, as_pattern};
use crate::quick::allocate::Place;
use crate::quick::encode::machine::{Memory, Moves, Source};
use crate::quick::frame::Location;
use crate::quick::lir::{Operand, SymbolId, Width};
use crate::quick::registers::Reg;

/// The most that a relocation adds to a symbol. More might not reach.
const MAX_ADDEND: u32 = 1 << 20;

/// The forms that a load or store has.
#[derive(Clone, Copy)]
enum Address {
    Scaled(Reg, u32),
    Unscaled(Reg, i32),
    Indexed(Reg, Reg),
}

/// Assembles a load or store. The second name is that of its unscaled form.
macro_rules! access {
    ($machine:ident; $op:ident | $unscaled:ident $kind:ident($value:expr), $address:expr) => {
        match $address {
            Address::Scaled(base, offset) => emit!($machine; $op $kind($value), [XSP(base), offset]),
            Address::Unscaled(base, offset) => emit!($machine; $unscaled $kind($value), [XSP(base), offset]),
            Address::Indexed(base, index) => emit!($machine; $op $kind($value), [XSP(base), X(index)]),
        }
    };
}

impl Aarch64<'_> {
    pub(super) fn set(&mut self, to: Reg, number: u64) {
        let halves = [0, 1, 2, 3].map(|index| u32::from((number >> (16 * index)) as u16));
        let count = |half: u32| halves.iter().filter(|&&it| it == half).count();
        let filler = if count(0xffff) > count(0) { 0xffff } else { 0 };
        if count(filler) < 3 && as_pattern(Width::W64, Source::Number(number)).is_some() {
            return emit!(self; orr XSP(to), xzr, number);
        }
        let first = halves.iter().position(|&half| half != filler).unwrap_or(0);
        for (index, half) in halves.into_iter().enumerate() {
            let shift = 16 * index as u32;
            match (index == first, filler) {
                (true, 0) => emit!(self; movz X(to), half, LSL shift),
                (true, _) => emit!(self; movn X(to), half ^ 0xffff, LSL shift),
                _ if half != filler => emit!(self; movk X(to), half, LSL shift),
                _ => {}
            }
        }
    }

    /// Either may be the stack pointer. A large offset goes to `spare`, which is not the base.
    pub(super) fn set_address(&mut self, to: Reg, (base, offset): Location, spare: Reg) {
        let offset = i64::from(offset) as u64;
        match Immediate::of(Width::W64, Source::Number(offset)) {
            Some(Immediate::Plus(0)) if to == base => {}
            Some(Immediate::Plus(bytes)) => emit!(self; add XSP(to), XSP(base), bytes),
            Some(Immediate::Minus(bytes)) => emit!(self; sub XSP(to), XSP(base), bytes),
            None => {
                self.set(spare, offset);
                emit!(self; add XSP(to), XSP(base), X(spare), UXTX);
            }
        }
    }

    fn set_symbol(&mut self, to: Reg, symbol: SymbolId, mut offset: i32) {
        emit!(self; adrp X(to), 0);
        if self.0.is_near(symbol) {
            let addend =
                if offset.unsigned_abs() <= MAX_ADDEND { std::mem::take(&mut offset) } else { 0 };
            self.0.relocate(elf::R_AARCH64_ADR_PREL_PG_HI21, symbol, addend);
            emit!(self; add XSP(to), XSP(to), 0);
            self.0.relocate(elf::R_AARCH64_ADD_ABS_LO12_NC, symbol, addend);
        } else {
            self.0.relocate(elf::R_AARCH64_ADR_GOT_PAGE, symbol, 0);
            emit!(self; ldr X(to), [XSP(to)]);
            self.0.relocate(elf::R_AARCH64_LD64_GOT_LO12_NC, symbol, 0);
        }
        self.set_address(to, (to, offset), ADDRESS_SCRATCH);
    }

    fn set_constant(&mut self, to: Reg, constant: Operand) {
        match constant {
            Operand::ZERO if to.is_float() => self.copy_register(to, ZERO),
            _ if to.is_float() => {
                self.set_constant(SCRATCH, constant);
                self.copy_register(to, SCRATCH);
            }
            Operand::Bits(number) => self.set(to, number),
            Operand::Symbol(symbol, offset) => self.set_symbol(to, symbol, offset),
            Operand::Frame(area, offset) => {
                self.set_address(to, self.0.frame.area(area, offset), ADDRESS_SCRATCH)
            }
            Operand::Var(_) => unreachable!("it is a constant"),
        }
    }

    pub(super) fn copy_register(&mut self, to: Reg, from: Reg) {
        match (to.is_float(), from.is_float()) {
            _ if to == from => {}
            (false, false) => emit!(self; mov X(to), X(from)),
            (false, true) => emit!(self; fmov X(to), D(from)),
            (true, false) => emit!(self; fmov D(to), X(from)),
            (true, true) => emit!(self; fmov D(to), D(from)),
        }
    }

    /// An offset that no instruction can hold goes to `spare`, which is not the base.
    fn reach(&mut self, bytes: u8, (base, offset): Location, spare: Reg) -> Address {
        let size = i32::from(bytes);
        if offset % size == 0 && (0..4096).contains(&(offset / size)) {
            return Address::Scaled(base, offset as u32);
        }
        if (-256..256).contains(&offset) {
            return Address::Unscaled(base, offset);
        }
        self.set(spare, i64::from(offset) as u64);
        Address::Indexed(base, spare)
    }

    /// Of the scratch registers, it leaves only the address's own in use.
    fn address(&mut self, Memory { base, index, access }: Memory) -> Address {
        let (mut base, offset) = match base {
            Place::Register(base) => (base, access.offset),
            Place::Constant(Operand::Frame(area, offset)) => {
                self.0.frame.area(area, offset + access.offset)
            }
            _ => {
                self.copy(Place::Register(SCRATCH), base);
                (SCRATCH, access.offset)
            }
        };
        if let Some(index) = index {
            emit!(self; add x17, XSP(base), X(index), UXTX access.shift.into());
            base = ADDRESS_SCRATCH;
        } else if base == SCRATCH {
            self.copy_register(ADDRESS_SCRATCH, SCRATCH);
            base = ADDRESS_SCRATCH;
        }
        match self.reach(access.bytes, (base, offset), SCRATCH) {
            Address::Indexed(base, offset) => {
                emit!(self; add x17, XSP(base), X(offset), UXTX);
                Address::Scaled(ADDRESS_SCRATCH, 0)
            }
            address => address,
        }
    }

    fn load_from(&mut self, bytes: u8, to: Reg, address: Address) {
        match (to.is_float(), bytes) {
            (true, 4) => access!(self; ldr | ldur S(to), address),
            (true, _) => access!(self; ldr | ldur D(to), address),
            (false, 1) => access!(self; ldrb | ldurb W(to), address),
            (false, 2) => access!(self; ldrh | ldurh W(to), address),
            (false, 4) => access!(self; ldr | ldur W(to), address),
            (false, _) => access!(self; ldr | ldur X(to), address),
        }
    }

    fn store_at(&mut self, bytes: u8, from: Reg, address: Address) {
        match (from.is_float(), bytes) {
            (true, 4) => access!(self; str | stur S(from), address),
            (true, 8) => access!(self; str | stur D(from), address),
            (true, _) => access!(self; str | stur Q(from), address),
            (false, 1) => access!(self; strb | sturb W(from), address),
            (false, 2) => access!(self; strh | sturh W(from), address),
            (false, 4) => access!(self; str | stur W(from), address),
            (false, _) => access!(self; str | stur X(from), address),
        }
    }

    pub(super) fn load_word(&mut self, to: Reg, location: Location) {
        let address = self.reach(8, location, ADDRESS_SCRATCH);
        self.load_from(8, to, address);
    }

    pub(super) fn store_word(&mut self, from: Reg, location: Location) {
        let address = self.reach(8, location, ADDRESS_SCRATCH);
        self.store_at(8, from, address);
    }
}

impl Moves for Aarch64<'_> {
    fn copy(&mut self, to: Place, from: Place) {
        let frame = self.0.frame;
        match (to, from) {
            (Place::Register(to), Place::Register(from)) => self.copy_register(to, from),
            (Place::Register(to), Place::Slot(from)) => self.load_word(to, frame.slot(from)),
            (Place::Register(to), Place::Constant(constant)) => self.set_constant(to, constant),
            (Place::Slot(to), Place::Register(from)) => self.store_word(from, frame.slot(to)),
            (Place::Slot(to), Place::Constant(Operand::ZERO)) => {
                self.store_word(ZERO, frame.slot(to))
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
        let value = self.in_register(value);
        self.store_at(to.access.bytes, value, address);
    }

    fn compare_exchange(&mut self, bytes: u8, found: Reg, [address, expected, new]: [Reg; 3]) {
        let again = self.0.here();
        let done = self.0.new_label();
        match bytes {
            1 => emit!(self; ldaxrb W(found), [XSP(address)]),
            2 => emit!(self; ldaxrh W(found), [XSP(address)]),
            4 => emit!(self; ldaxr W(found), [XSP(address)]),
            _ => emit!(self; ldaxr X(found), [XSP(address)]),
        }
        emit!(self; cmp X(found), X(expected));
        self.hop_if(Condition::EQUAL.negated(), done);
        match bytes {
            1 => emit!(self; stlxrb w16, W(new), [XSP(address)]),
            2 => emit!(self; stlxrh w16, W(new), [XSP(address)]),
            4 => emit!(self; stlxr w16, W(new), [XSP(address)]),
            _ => emit!(self; stlxr w16, X(new), [XSP(address)]),
        }
        emit!(self; cmp w16, 0);
        self.hop_if(Condition::EQUAL.negated(), again);
        self.0.place(done);
    }

    fn fence(&mut self, _is_full: bool) {
        emit!(self; dmb ish);
    }
}
