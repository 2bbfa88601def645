//! Conditions, jumps and calls.

use object::elf;

use super::{Aarch64, Immediate, as_pattern};
use crate::Target;
use crate::quick::allocate::Label;
use crate::quick::encode::assembler::Reach;
use crate::quick::encode::machine::{Comparison, Control, Source};
use crate::quick::lir::{Callee, Relation, Width};
use crate::quick::registers::Reg;

/// A megabyte either way, for conditional branches and `adr`.
const NEAR: Reach = Reach::Instructions { shift: 5, bits: 19 };
const FAR: Reach = Reach::Instructions { shift: 0, bits: 26 };

/// The machine's number for a test of the flags.
#[derive(Clone, Copy)]
pub(super) struct Condition(u8);

impl Condition {
    /// Instructions are assembled with this one, and then given their own.
    pub(super) const EQUAL: Self = Self(0);
    const BELOW: Self = Self(3);
    const OVERFLOW: Self = Self(6);
    pub(super) const ABOVE: Self = Self(8);
    const LESS: Self = Self(11);
    const GREATER: Self = Self(12);

    pub(super) fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Aarch64<'_> {
    /// Sets the flags, and gives the condition on them.
    fn test(&mut self, Comparison { test, left, right }: Comparison) -> Condition {
        let condition = if left.is_float() {
            let right = self.in_register(right);
            self.compare_floats(test.relation, test.width, left, right)
        } else {
            self.compare_integers(test.relation, test.width, left, right)
        };
        if test.is_negated { condition.negated() } else { condition }
    }

    fn compare_integers(
        &mut self,
        relation: Relation,
        width: Width,
        left: Reg,
        right: Source,
    ) -> Condition {
        match (relation, Immediate::of(width, right), as_pattern(width, right), width) {
            (Relation::NoCommonBits, _, Some(mask), Width::W32) => {
                emit!(self; tst W(left), mask as u32)
            }
            (Relation::NoCommonBits, _, Some(mask), Width::W64) => emit!(self; tst X(left), mask),
            (Relation::NoCommonBits, ..) => {
                let mask = self.in_register(right);
                sized!(self, width; tst [left, mask]);
            }
            (Relation::SumOverflows, ..) => {
                let right = self.in_register(right);
                sized!(self, width; cmn [left, right]);
            }
            (_, Some(Immediate::Plus(number)), ..) => with_number!(self, width; cmp [left], number),
            (_, Some(Immediate::Minus(number)), ..) => {
                with_number!(self, width; cmn [left], number)
            }
            _ => {
                let right = self.in_register(right);
                sized!(self, width; cmp [left, right]);
            }
        }
        match relation {
            Relation::Below => Condition::BELOW,
            Relation::Above => Condition::ABOVE,
            Relation::Less => Condition::LESS,
            Relation::Greater => Condition::GREATER,
            Relation::SumOverflows | Relation::DifferenceOverflows => Condition::OVERFLOW,
            _ => Condition::EQUAL,
        }
    }

    fn compare_floats(
        &mut self,
        relation: Relation,
        width: Width,
        left: Reg,
        right: Reg,
    ) -> Condition {
        float!(self, width; fcmp [left, right]);
        match relation {
            Relation::FloatEqual => Condition::EQUAL,
            Relation::FloatGreater => Condition::GREATER,
            Relation::FloatAtLeast => Condition::LESS.negated(),
            // No one condition tells unequal floats from unordered ones, so those are made equal.
            Relation::FloatDiffers => {
                float!(self, width; fccmp [left, right], 0b0100, vc);
                Condition::EQUAL.negated()
            }
            _ => Condition::OVERFLOW,
        }
    }

    /// For a label that is known to be near.
    pub(super) fn hop_if(&mut self, condition: Condition, to: Label) {
        emit!(self; b.eq 0);
        self.0.set_bits(4, condition.0);
        self.0.link(to, NEAR);
    }

    /// Gives a `csel` or the like its condition.
    fn choose_by(&mut self, condition: Condition) {
        self.0.set_bits(3, condition.0 << 4);
    }

    fn pad(&mut self, bytes: u32) {
        for _ in 0..bytes / 4 {
            emit!(self; nop);
        }
    }
}

impl Control for Aarch64<'_> {
    fn truth(&mut self, to: Reg, comparison: Comparison) {
        let condition = self.test(comparison);
        emit!(self; csinc W(to), wzr, wzr, eq);
        self.choose_by(condition.negated());
    }

    fn select(&mut self, to: Reg, no: Reg, yes: Reg, comparison: Comparison) {
        let condition = self.test(comparison);
        if to.is_float() {
            emit!(self; fcsel D(to), D(yes), D(no), eq);
        } else {
            emit!(self; csel X(to), X(yes), X(no), eq);
        }
        self.choose_by(condition);
    }

    fn branch(&mut self, comparison: Comparison, to: Label) {
        let condition = self.test(comparison);
        if !self.0.is_vast {
            return self.hop_if(condition, to);
        }
        let past = self.0.new_label();
        self.hop_if(condition.negated(), past);
        self.jump(to);
        self.0.place(past);
    }

    fn jump(&mut self, to: Label) {
        emit!(self; b 0);
        self.0.link(to, FAR);
    }

    fn jump_by_table(&mut self, table: Label, index: Reg, temporary: Reg) {
        emit!(self; adr x16, 0);
        self.0.link(table, NEAR);
        emit!(self
            ; ldrsw X(temporary), [x16, X(index), LSL 2]
            ; add x16, x16, X(temporary)
            ; br x16
        );
    }

    fn call(&mut self, callee: Callee) {
        match callee {
            Callee::Symbol(symbol) => {
                emit!(self; bl 0);
                self.0.relocate(elf::R_AARCH64_CALL26, symbol, 0);
            }
            Callee::Register(register) => emit!(self; blr X(register)),
            Callee::Reserved(bytes) => self.pad(bytes),
            // The runtime looks for exactly these instructions.
            Callee::Address(address, bytes) => {
                let [high, middle, low] =
                    [32, 16, 0].map(|shift| u32::from((address >> shift) as u16));
                emit!(self; movz x16, high, LSL 32; movk x16, middle, LSL 16; movk x16, low; blr x16);
                self.pad(bytes - Target::Aarch64.far_call_bytes());
            }
        }
    }

    fn trap(&mut self) {
        emit!(self; brk 1);
    }

    fn breakpoint(&mut self) {
        emit!(self; brk 0xf000);
    }
}
