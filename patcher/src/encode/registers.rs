//! Gives registers to the temporaries of steps, in one pass.

use arrayvec::ArrayVec;

use super::machine::Machine;
use crate::steps::MOST_OPS;
use crate::{Ending, Input, Operands, Steps};

pub(crate) type Borrowed = ArrayVec<u16, 32>;

/// There are too few for the values that are live at once.
pub(crate) struct OutOfRegisters;

pub(super) struct Registers {
    free: ArrayVec<u16, 32>,
    homes: [Option<u16>; MOST_OPS],
    /// The last operation that reads each temporary. The ending comes after them all.
    last_uses: [usize; MOST_OPS],
    use_counts: [u8; MOST_OPS],
    /// Those that are needed only for the current operation.
    passing: ArrayVec<u16, 32>,
    /// The temporary that is the site's result, and the register that it should end up in.
    result: Option<(Input, u16)>,
}

fn is_free(operands: &Operands, register: u16) -> bool {
    operands.spare == Some(register) || operands.free >> register & 1 != 0
}

/// Those that steps may save on the stack and use, best first.
pub(super) fn borrowable<M: Machine>(
    steps: &Steps,
    operands: &Operands,
) -> impl Iterator<Item = u16> {
    let passes_arguments = matches!(steps.ending, Ending::Call(..));
    M::BORROWABLE.iter().copied().filter(move |&register| {
        let mut in_use = operands.arguments.iter().flatten().chain(&operands.result);
        let is_operand = in_use.any(|operand| operand.register == register);
        let is_passed = passes_arguments && M::ARGUMENTS.contains(&register);
        !is_operand && !is_passed && !is_free(operands, register)
    })
}

impl Registers {
    pub(super) fn new<M: Machine>(steps: &Steps, operands: &Operands, borrowed: &[u16]) -> Self {
        let own = M::BORROWABLE.iter().filter(|&&register| is_free(operands, register));
        let free = M::TEMPORARIES.iter().chain(own).chain(borrowed).copied().collect();
        let (mut last_uses, mut use_counts) =
            (std::array::from_fn(|index| index), [0_u8; MOST_OPS]);
        let readers = steps.ops.iter().map(|op| op.inputs()).chain([steps.ending.inputs()]);
        for (position, inputs) in readers.enumerate() {
            for input in inputs {
                if let Input::Temporary(index) = input {
                    last_uses[usize::from(index)] = position;
                    use_counts[usize::from(index)] =
                        use_counts[usize::from(index)].saturating_add(1);
                }
            }
        }
        let result = match (&steps.ending, operands.result) {
            (Ending::Give(input), Some(result)) => Some((*input, result.register)),
            _ => None,
        };
        Self {
            free,
            homes: [None; MOST_OPS],
            last_uses,
            use_counts,
            passing: ArrayVec::new(),
            result,
        }
    }

    pub(super) fn home(&self, temporary: u8) -> u16 {
        self.homes[usize::from(temporary)].expect("`Case::check` saw it defined")
    }

    /// Whether only the next operation, or the ending after the last, reads this one's result.
    pub(super) fn is_read_once_at_once(&self, op: usize) -> bool {
        self.use_counts[op] == 1 && self.last_uses[op] == op + 1
    }

    fn take(&mut self, is_for_result: bool) -> Result<u16, OutOfRegisters> {
        let is_result = |register: u16| self.result.is_some_and(|(_, it)| it == register);
        let best = self.free.iter().position(|&register| is_result(register) == is_for_result);
        self.free.pop_at(best.unwrap_or(0)).ok_or(OutOfRegisters)
    }

    /// One that is free again after the current operation.
    pub(super) fn passing(&mut self) -> Result<u16, OutOfRegisters> {
        let register = self.take(false)?;
        self.passing.push(register);
        Ok(register)
    }

    pub(super) fn define(&mut self, op: usize) -> Result<u16, OutOfRegisters> {
        let is_result = self.result.is_some_and(|(it, _)| it == Input::Temporary(op as u8));
        let register = self.take(is_result)?;
        self.homes[op] = Some(register);
        Ok(register)
    }

    /// Frees the registers that operation `op` is the last to need, except one.
    pub(super) fn release(&mut self, op: usize, kept: Option<u16>) {
        for (home, &last_use) in self.homes.iter_mut().zip(&self.last_uses) {
            if last_use <= op && *home != kept {
                self.passing.extend(home.take());
            }
        }
        for register in std::mem::take(&mut self.passing) {
            match Some(register) == kept {
                true => self.passing.push(register),
                // At the front, so that a result goes where its operand was.
                false => self.free.insert(0, register),
            }
        }
    }
}
