//! Refuses a case that a site cannot run, before any code is made for it.

use crate::{Case, Error, Operand, Operands, Outcome, Subject};

impl Case {
    /// Checks that a site with these operands can run the case.
    pub fn check(&self, operands: &Operands) -> Result<(), Error> {
        let refuse = |reason: String| Err(Error::Unsuitable(reason));
        let scalar = |index: u8| match operands.arguments.get(usize::from(index)) {
            Some(Some(operand)) => Ok(*operand),
            Some(None) => {
                Err(Error::Unsuitable(format!("argument {index} is not a scalar in a register")))
            }
            None => Err(Error::Unsuitable(format!(
                "the case uses argument {index}, but the site has {}",
                operands.arguments.len()
            ))),
        };
        let integer = |index: u8, least_bytes: u8, what: &str| match scalar(index)? {
            Operand { register, bytes, .. }
                if crate::host::is_general(register) && bytes >= least_bytes =>
            {
                Ok(())
            }
            _ => refuse(format!("argument {index} is not {what}")),
        };
        let pointer = |index: u8| integer(index, 8, "a pointer");

        for guard in &self.guards {
            match guard.subject {
                Subject::Argument(index) => integer(index, 1, "an integer or a pointer")?,
                Subject::Word(index, ..) => pointer(index)?,
            }
            if guard.value & !operands.mask_of(guard) != 0 {
                return refuse(format!(
                    "a guard can never hold: {:#x} has bits outside its mask or its type",
                    guard.value
                ));
            }
        }
        if let Some(store) = self.store {
            pointer(store.field.argument)?;
            if scalar(store.value)?.is_bit {
                return refuse(
                    "an `i1` has junk in its other bits; extend it to `i8` to store it".into(),
                );
            }
        }
        if let Some(transition) = self.transition {
            pointer(transition.argument)?;
        }
        match self.outcome {
            Outcome::Nothing if operands.has_result => {
                refuse("the site has a result, but the case gives none".into())
            }
            Outcome::Load(_) | Outcome::Constant(_) if operands.result.is_none() => {
                refuse("the case gives a result, but the site has no scalar result".into())
            }
            Outcome::Load(field) => pointer(field.argument),
            Outcome::Call(_) if !operands.may_call => refuse(
                "an anyregcc site cannot call a case's target; give it the C convention".into(),
            ),
            _ => Ok(()),
        }
    }
}
