//! Variadic functions: saving the argument registers, and each architecture's `va_list`.

use super::calls::Ports;
use super::function::Decoder;
use super::types::scalar;
use crate::Target;
use crate::error::Result;
use crate::ir::Instruction;
use crate::quick::abi::Arguments;
use crate::quick::build::Scalar;
use crate::quick::decline;
use crate::quick::lir::Operand::{self, Bits};
use crate::quick::lir::{Area, Binary, Kind, Op, Port, Relation};
use crate::quick::registers::Reg;

const FLOAT_BYTES: u32 = 16;

/// The integer argument registers, and then the floating-point ones, in a part of the frame.
#[derive(Clone, Copy)]
pub(super) struct Saved {
    start: Operand,
    /// Offsets from the start: of the first that is no fixed parameter, and of the end.
    integers: [u32; 2],
    floats: [u32; 2],
    first_on_stack: Operand,
}

/// The offsets of a `va_list`'s fields. Each pair is for integers and then for floats.
struct Fields {
    size: u64,
    /// The address of the next argument on the stack.
    stack: u32,
    /// The next in a register is at one of these addresses, plus the matching 32-bit cursor.
    bases: [u32; 2],
    cursors: [u32; 2],
}

fn fields(target: Target) -> Fields {
    match target {
        Target::X86_64 => Fields { size: 24, stack: 8, bases: [16, 16], cursors: [0, 4] },
        Target::Aarch64 => Fields { size: 32, stack: 0, bases: [8, 16], cursors: [24, 28] },
    }
}

impl<'m> Decoder<'_, 'm> {
    /// `received` has the fixed parameters, which took `fixed`.
    pub(super) fn receive_variadic(
        &mut self,
        fixed: &Arguments,
        mut received: Ports,
    ) -> Result<()> {
        let integers = self.registers.integer_arguments;
        let floats_start = 8 * integers.len() as u32;
        let end = floats_start + FLOAT_BYTES * u32::from(self.registers.float_arguments);
        let saved = Saved {
            start: self.reserve(Area::Locals, end.into(), FLOAT_BYTES)?,
            integers: [8 * fixed.integers as u32, floats_start],
            floats: [floats_start + FLOAT_BYTES * u32::from(fixed.floats), end],
            first_on_stack: Operand::Frame(Area::Incoming, fixed.stack_bytes as i32),
        };
        let first = received.len();
        for &register in &integers[fixed.integers..] {
            received.push(Port::fixed(self.build.temporary(Kind::Integer), register));
        }
        let first_float = received.len();
        for number in fixed.floats..self.registers.float_arguments {
            received.push(Port::fixed(self.build.temporary(Kind::Float), Reg::float(number)));
        }
        self.build.function.push(Op::Receive, &[], &received);
        for (index, port) in (0..).zip(&received[first_float..]) {
            self.build.store_whole(
                port.operand,
                saved.start,
                saved.floats[0] + FLOAT_BYTES * index,
            );
        }
        for (index, port) in (0..).zip(&received[first..first_float]) {
            self.build.store(64, port.operand, saved.start, saved.integers[0] + 8 * index);
        }
        self.variadic = Some(saved);
        Ok(())
    }

    pub(super) fn start_variadic_list(&mut self, list: Operand) -> Result<()> {
        let Some(saved) = self.variadic else {
            decline!("`va_start` in a function that is not variadic")
        };
        let fields = fields(self.registers.target);
        self.build.store(64, saved.first_on_stack, list, fields.stack);
        for (class, [next, end]) in [saved.integers, saved.floats].into_iter().enumerate() {
            // x86-64 counts up from the start, and AArch64 up to the end.
            let origin = if self.registers.target == Target::X86_64 { 0 } else { end };
            let base = self.build.offset(Kind::Integer, saved.start, Bits(origin.into()));
            self.build.store(64, base, list, fields.bases[class]);
            self.build.store(
                32,
                Bits(next.wrapping_sub(origin).into()),
                list,
                fields.cursors[class],
            );
        }
        Ok(())
    }

    pub(super) fn copy_variadic_list(&mut self, to: Operand, from: Operand) {
        self.build.copy_bytes(to, from, fields(self.registers.target).size as u32);
    }

    pub(super) fn next_variadic_argument(
        &mut self,
        instruction: Instruction<'m>,
    ) -> Result<Operand> {
        let scalar = scalar(instruction.ty())?;
        let list = self.operand(instruction.operand(0))?;
        let fields = fields(self.registers.target);
        let class = usize::from(scalar.is_float());
        let step = [8, FLOAT_BYTES.into()][class];
        let end = if self.registers.target == Target::X86_64 { [48, 176][class] } else { 0 };

        let build = &mut self.build;
        let cursor = build.load(Scalar::integer(32), list, fields.cursors[class], false);
        let base = build.load(Scalar::WORD, list, fields.bases[class], false);
        let on_stack = build.load(Scalar::WORD, list, fields.stack, false);
        let distance = build.sign_extend(cursor, 32);
        let in_registers = build.word(Binary::Add, base, distance);
        let next_cursor = build.integer(Binary::Add, 32, cursor, Bits(step));
        let next_on_stack = build.word(Binary::Add, on_stack, Bits(8));

        let has_register = build.compare(Relation::Less, 32, cursor, Bits(end));
        let address = build.select(has_register, Kind::Integer, in_registers, on_stack);
        let cursor = build.select(has_register, Kind::Integer, next_cursor, cursor);
        let on_stack = build.select(has_register, Kind::Integer, on_stack, next_on_stack);
        build.store(32, cursor, list, fields.cursors[class]);
        build.store(64, on_stack, list, fields.stack);
        Ok(build.load(scalar, address, 0, false))
    }
}
