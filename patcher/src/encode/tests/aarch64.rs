//! Interprets what yaxpeax-arm decodes.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode};

use super::machine::{Effect, Interpreted, Machine};
use crate::encode::aarch64::AArch64;
use crate::program::mask_of;

const ZERO: u16 = 31;
const ALWAYS: u8 = 14;
const INNER_SHAREABLE_LOADS: u8 = 0b1001;
const INNER_SHAREABLE_STORES: u8 = 0b1010;

impl Interpreted for AArch64 {
    const SCRATCH: &'static [u16] = &[16, 17, 30];
    const ALLOCATABLE: &'static [u16] = &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18, 19, 20, 21, 22, 23, 24, 25, 26,
        27, 28, 29,
    ];
    const VECTORS: std::ops::Range<u16> = 64..96;
    const THUNK_DATA: u16 = 17;
    const ALIGNMENT: usize = 4;
    const NEEDS_FENCES: bool = true;

    fn step(machine: &mut Machine, bytes: &[u8]) -> Option<u64> {
        let instruction = InstDecoder::default().decode(&mut U8Reader::new(bytes)).unwrap();
        let (here, operands) = (machine.pc, instruction.operands);
        machine.pc += 4;
        let mut step = Step { machine, here };
        let read = |index: usize| step.read(operands[index]);
        let result = match (instruction.opcode, operands) {
            (Opcode::MOVZ | Opcode::FMOV, _) => read(1),
            (Opcode::MOVN, _) => !read(1),
            (Opcode::MOVK, [_, Operand::ImmShift(_, shift), ..]) => {
                read(0) & !(0xffff << shift) | read(1)
            }
            (Opcode::ADRP, _) => read(1) & !0xfff,
            (Opcode::ADD, _) => read(1).wrapping_add(read(2)),
            (Opcode::AND, _) => read(1) & read(2),
            (Opcode::MADD, _) => read(1).wrapping_mul(read(2)).wrapping_add(read(3)),
            (Opcode::UBFM, [.., Operand::Immediate(63)]) => read(1) >> read(2),
            (Opcode::SUBS, _) => read(1).wrapping_sub(read(2)),
            (Opcode::ADDS, _) => read(1).wrapping_add(read(2)),
            (opcode, _) => return step.transfer_or_branch(opcode, operands),
        };
        if matches!(instruction.opcode, Opcode::SUBS | Opcode::ADDS) {
            step.machine.equal = Some(result & mask_of(register(operands[0]).1) == 0);
        }
        step.write(operands[0], result);
        None
    }
}

/// The DWARF number, unless it is the zero register, and the size.
fn register(operand: Operand) -> (Option<u16>, u8) {
    let size = |code| if code == SizeCode::X { 8 } else { 4 };
    match operand {
        Operand::Register(code, ZERO) => (None, size(code)),
        Operand::Register(code, number) | Operand::RegisterOrSP(code, number) => {
            (Some(number), size(code))
        }
        Operand::SIMDRegister(SIMDSizeCode::S, number) => (Some(64 + number), 4),
        Operand::SIMDRegister(SIMDSizeCode::D, number) => (Some(64 + number), 8),
        _ => panic!("unexpected {operand:?}"),
    }
}

struct Step<'a> {
    machine: &'a mut Machine,
    here: u64,
}

impl Step<'_> {
    fn transfer_or_branch(&mut self, opcode: Opcode, operands: [Operand; 4]) -> Option<u64> {
        use Opcode::*;
        let size = || match opcode {
            LDRB | LDURB | STRB | STURB => 1,
            LDRH | LDURH | STRH | STURH => 2,
            _ => register(operands[0]).1,
        };
        match opcode {
            HINT if operands[..2] == [Operand::ControlReg(0), Operand::Immediate(0)] => {}
            DMB(INNER_SHAREABLE_STORES) => self.machine.effects.push(Effect::Fence),
            DMB(INNER_SHAREABLE_LOADS) => self.machine.fenced_reads = self.machine.reads.clone(),
            LDR | LDUR | LDAR | LDRB | LDURB | LDRH | LDURH => {
                let value = self.machine.load(self.read(operands[1]), size());
                self.write(operands[0], value);
            }
            STR | STUR | STRB | STURB | STRH | STURH => {
                self.machine.store(self.read(operands[1]), size(), self.read(operands[0]));
            }
            B | BR => self.machine.pc = self.read(operands[0]),
            BL | BLR => return Some(self.read(operands[0])),
            Bcc(ALWAYS) => self.machine.pc = self.read(operands[0]),
            Bcc(condition @ (0 | 1)) => {
                self.machine.branch_if_equal_is(condition == 0, self.read(operands[0]));
            }
            _ => panic!("unexpected {opcode:?} {operands:?} at {:#x}", self.here),
        }
        None
    }

    /// The operand's value, or its address if it is in memory.
    fn read(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Immediate(value) => value.into(),
            Operand::ImmShift(value, shift) => u64::from(value) << shift,
            Operand::PCOffset(offset) => self.here.wrapping_add_signed(offset),
            Operand::RegShift(ShiftStyle::LSL, shift, size, number) => {
                self.read(Operand::Register(size, number)) << shift
            }
            Operand::RegPreIndex(base, offset, false) | Operand::RegPostIndex(base, offset @ 0) => {
                self.machine.register(base).wrapping_add_signed(offset.into())
            }
            Operand::RegRegOffset(base, index, SizeCode::X, ShiftStyle::LSL, 0) => {
                self.machine.register(base).wrapping_add(self.machine.register(index))
            }
            _ => {
                let (number, size) = register(operand);
                number.map_or(0, |number| self.machine.register(number) & mask_of(size))
            }
        }
    }

    fn write(&mut self, operand: Operand, value: u64) {
        if let (Some(number), size) = register(operand) {
            self.machine.set(number, value & mask_of(size));
        }
    }
}
