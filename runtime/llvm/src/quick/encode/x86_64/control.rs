//! Conditions, jumps and calls.

use dynasmrt::DynasmApi;
use object::elf;

use super::{FLOAT_SCRATCH, Immediate, SCRATCH, X86_64};
use crate::Target;
use crate::quick::allocate::Label;
use crate::quick::encode::assembler::Reach;
use crate::quick::encode::machine::{Comparison, Control, Source};
use crate::quick::lir::{Callee, Relation, Width};
use crate::quick::registers::Reg;

/// The machine's number for a test of the flags.
#[derive(Clone, Copy)]
pub(super) struct Condition(u8);

impl Condition {
    /// Instructions are assembled with this one, and then given their own.
    const OVERFLOW: Self = Self(0);
    const BELOW: Self = Self(2);
    pub(super) const EQUAL: Self = Self(4);
    pub(super) const ABOVE: Self = Self(7);
    const PARITY: Self = Self(10);
    const LESS: Self = Self(12);
    const GREATER: Self = Self(15);

    pub(super) fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The instructions that do nothing, by their lengths.
const PADDING: [&[u8]; 9] = [
    b"",
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\x00",
    b"\x0f\x1f\x40\x00",
    b"\x0f\x1f\x44\x00\x00",
    b"\x66\x0f\x1f\x44\x00\x00",
    b"\x0f\x1f\x80\x00\x00\x00\x00",
    b"\x0f\x1f\x84\x00\x00\x00\x00\x00",
];

impl X86_64<'_> {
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
        match (relation, right) {
            (Relation::NoCommonBits, _) => match Immediate::of(width, right) {
                Immediate::Byte(mask) => sized!(self, width; test [left], DWORD mask.into()),
                Immediate::Word(mask) => sized!(self, width; test [left], DWORD mask),
                Immediate::Wide(_) | Immediate::None(_) => {
                    let mask = self.in_register(right);
                    sized!(self, width; test [left, mask]);
                }
            },
            (Relation::SumOverflows, _) => {
                self.copy_register(SCRATCH, left);
                with_source!(self, width; add SCRATCH, right);
            }
            (_, Source::Number(0)) => sized!(self, width; test [left, left]),
            _ => with_source!(self, width; cmp left, right),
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
        // No one condition tells equal floats from unordered ones.
        if relation == Relation::FloatEqual {
            self.copy_register(FLOAT_SCRATCH, left);
            float!(self, width; cmpeqss | cmpeqsd xmm15, Rx(right));
            emit!(self; movd r11d, xmm15; test r11d, r11d);
            return Condition::EQUAL.negated();
        }
        float!(self, width; ucomiss | ucomisd Rx(left), Rx(right));
        match relation {
            Relation::FloatGreater => Condition::ABOVE,
            Relation::FloatAtLeast => Condition::BELOW.negated(),
            Relation::FloatDiffers => Condition::EQUAL.negated(),
            _ => Condition::PARITY,
        }
    }

    /// Whether a jump of two bytes reaches back to the label.
    fn is_close(&self, label: Label) -> bool {
        self.0.position_of(label).is_some_and(|position| self.0.position() + 2 - position <= 128)
    }

    /// For a label that is known to be close.
    pub(super) fn hop_if(&mut self, condition: Condition, to: Label) {
        emit!(self; jo BYTE 0);
        self.0.set_bits(2, condition.0);
        self.0.link(to, Reach::Byte);
    }

    fn pad(&mut self, mut bytes: u32) {
        while bytes > 0 {
            let padding = PADDING[bytes.min(8) as usize];
            self.0.extend(padding);
            bytes -= padding.len() as u32;
        }
    }
}

impl Control for X86_64<'_> {
    fn truth(&mut self, to: Reg, comparison: Comparison) {
        let condition = self.test(comparison);
        emit!(self; seto r11b);
        self.0.set_bits(2, condition.0);
        emit!(self; movzx Rd(to), r11b);
    }

    fn select(&mut self, to: Reg, no: Reg, yes: Reg, comparison: Comparison) {
        let condition = self.test(comparison);
        self.copy_register(to, no);
        if to.is_float() {
            let done = self.0.new_label();
            self.hop_if(condition.negated(), done);
            self.copy_register(to, yes);
            self.0.place(done);
        } else {
            emit!(self; cmovo Rq(to), Rq(yes));
            self.0.set_bits(2, condition.0);
        }
    }

    fn branch(&mut self, comparison: Comparison, to: Label) {
        let condition = self.test(comparison);
        if self.is_close(to) {
            return self.hop_if(condition, to);
        }
        emit!(self; jo DWORD 0);
        self.0.set_bits(5, condition.0);
        self.0.link(to, Reach::Word);
    }

    fn jump(&mut self, to: Label) {
        if self.is_close(to) {
            emit!(self; jmp BYTE 0);
            self.0.link(to, Reach::Byte);
        } else {
            emit!(self; jmp DWORD 0);
            self.0.link(to, Reach::Word);
        }
    }

    fn jump_by_table(&mut self, table: Label, index: Reg, temporary: Reg) {
        emit!(self; lea r11, [rip + 0]);
        self.0.link(table, Reach::Word);
        emit!(self
            ; movsxd Rq(temporary), DWORD [r11 + Rq(index) * 4]
            ; add r11, Rq(temporary)
            ; jmp r11
            // The processor would otherwise start to run the table.
            ; int3
        );
        self.0.align(4, 0xcc);
    }

    fn call(&mut self, callee: Callee) {
        match callee {
            Callee::Symbol(symbol) => {
                emit!(self; call DWORD 0);
                self.0.relocate(elf::R_X86_64_PLT32, symbol, -4);
            }
            Callee::Register(register) => emit!(self; call Rq(register)),
            Callee::Reserved(bytes) => self.pad(bytes),
            // The runtime looks for exactly these instructions.
            Callee::Address(address, bytes) => {
                emit!(self; mov r11, QWORD address as i64; call r11);
                self.pad(bytes - Target::X86_64.far_call_bytes());
            }
        }
    }

    fn trap(&mut self) {
        emit!(self; ud2);
    }

    fn breakpoint(&mut self) {
        emit!(self; int3);
    }
}
