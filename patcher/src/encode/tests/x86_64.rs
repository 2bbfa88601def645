//! Interprets what iced-x86 decodes.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

use super::machine::{Interpreted, Machine};
use crate::encode::x86_64::X86_64;
use crate::program::mask_of;

impl Interpreted for X86_64 {
    const SCRATCH: &'static [u16] = &[11];
    const ALLOCATABLE: &'static [u16] = &[0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 13, 14, 15];
    const VECTORS: std::ops::Range<u16> = 17..33;
    const THUNK_DATA: u16 = 11;
    const ALIGNMENT: usize = 1;
    const NEEDS_FENCES: bool = false;

    fn step(machine: &mut Machine, bytes: &[u8]) -> Option<u64> {
        let instruction = Decoder::with_ip(64, bytes, machine.pc, DecoderOptions::NONE).decode();
        machine.pc = instruction.next_ip();
        Step { machine, instruction }.run()
    }
}

fn dwarf(register: Register) -> u16 {
    assert!(!(Register::AH..=Register::BH).contains(&register), "{register:?} is a high byte");
    if register.is_xmm() {
        return 17 + register.number() as u16;
    }
    let number = register.full_register().number();
    // In hardware order: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi.
    [0, 2, 1, 3, 7, 6, 4, 5].get(number).copied().unwrap_or(number as u16)
}

struct Step<'a> {
    machine: &'a mut Machine,
    instruction: Instruction,
}

impl Step<'_> {
    fn run(mut self) -> Option<u64> {
        match self.instruction.mnemonic() {
            Mnemonic::Nop => {}
            Mnemonic::Mov
            | Mnemonic::Movzx
            | Mnemonic::Movq
            | Mnemonic::Movss
            | Mnemonic::Movsd => {
                let value = self.read(1);
                self.write(value);
            }
            Mnemonic::Lea => self.write(self.address()),
            Mnemonic::Add => self.compute(u64::wrapping_add),
            Mnemonic::And => self.compute(|a, b| a & b),
            Mnemonic::Xor => self.compute(|a, b| a ^ b),
            Mnemonic::Shr => self.compute(|a, b| a >> b),
            Mnemonic::Sar => self.compute(|a, b| (a.cast_signed() >> b).cast_unsigned()),
            Mnemonic::Imul => self.compute(u64::wrapping_mul),
            Mnemonic::Cmp => self.test(|a, b| a ^ b),
            // The model has no stack pointer, but a real one is never zero.
            Mnemonic::Test if self.instruction.op0_register() == Register::RSP => {
                self.test(|_, _| 1)
            }
            Mnemonic::Test => self.test(|a, b| a & b),
            Mnemonic::Push => {
                let value = self.read(0);
                self.machine.pushed.push(value);
            }
            Mnemonic::Pop => {
                let value = self.machine.pushed.pop().expect("a push comes before a pop");
                self.write(value);
            }
            Mnemonic::Jmp => self.machine.pc = self.read(0),
            Mnemonic::Call => {
                let target = self.read(0);
                if self.machine.routine != Some(target) {
                    return Some(target);
                }
                let resume = std::mem::replace(&mut self.machine.pc, target);
                self.machine.pushed.push(resume);
            }
            Mnemonic::Ret => self.machine.pc = self.machine.pushed.pop().expect("it was called"),
            condition @ (Mnemonic::Je | Mnemonic::Jne) => {
                let target = self.read(0);
                self.machine.branch_if_equal_is(condition == Mnemonic::Je, target);
            }
            _ => panic!("unexpected `{}` at {:#x}", self.instruction, self.instruction.ip()),
        }
        None
    }

    fn compute(&mut self, operation: fn(u64, u64) -> u64) {
        let last = self.instruction.op_count() - 1;
        let value = operation(self.read(last - 1), self.read(last));
        self.write(value);
        self.machine.equal = None;
    }

    fn test(&mut self, operation: fn(u64, u64) -> u64) {
        let value = operation(self.read(0), self.read(1));
        self.machine.equal = Some(value & mask_of(self.size(0)) == 0);
    }

    fn size(&self, operand: u32) -> u8 {
        if self.instruction.op_kind(operand) == OpKind::Memory {
            return self.instruction.memory_size().size() as u8;
        }
        self.instruction.op_register(operand).size().min(8) as u8
    }

    fn address(&self) -> u64 {
        let value_of = |register| match register {
            Register::RIP | Register::None => 0,
            register => self.machine.register(dwarf(register)),
        };
        let scale = self.instruction.memory_index_scale().into();
        let index = value_of(self.instruction.memory_index()).wrapping_mul(scale);
        let base = value_of(self.instruction.memory_base()).wrapping_add(index);
        base.wrapping_add(self.instruction.memory_displacement64())
    }

    fn read(&mut self, operand: u32) -> u64 {
        match self.instruction.op_kind(operand) {
            OpKind::Register => {
                let register = dwarf(self.instruction.op_register(operand));
                self.machine.register(register) & mask_of(self.size(operand))
            }
            OpKind::Memory => self.machine.load(self.address(), self.size(operand)),
            OpKind::NearBranch64 => self.instruction.near_branch64(),
            _ => self.instruction.immediate(operand),
        }
    }

    fn write(&mut self, value: u64) {
        let size = self.size(0);
        if self.instruction.op0_kind() == OpKind::Memory {
            return self.machine.store(self.address(), size, value);
        }
        if self.instruction.op0_register() == Register::R11L {
            let kept = self.machine.register(11) & !0xff;
            return self.machine.set(11, kept | value & 0xff);
        }
        assert!(size >= 4, "`{}` writes part of a register", self.instruction);
        self.machine.set(dwarf(self.instruction.op0_register()), value & mask_of(size));
    }
}
