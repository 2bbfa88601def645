//! Refuses a case that a site cannot run, before any code is made for it.

use crate::encode::{Host, lower};
use crate::{Case, Ending, Error, Input, MOST_OPS, Op, Operand, Operands, Outcome, Steps, Subject};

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
        if let Some(steps) = &self.steps {
            steps.check(operands, |index| scalar(index).map(drop))?;
            if steps.ending != Ending::Onward {
                let has_more = self.store.is_some()
                    || self.transition.is_some()
                    || self.outcome != Outcome::Nothing;
                return match has_more {
                    true => refuse(
                        "its steps end the case, so it cannot have actions of its own".into(),
                    ),
                    false => Ok(()),
                };
            }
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

impl Steps {
    fn check(
        &self,
        operands: &Operands,
        check_argument: impl Fn(u8) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let refuse = |reason: String| Err(Error::Unsuitable(reason));
        if self.ops.len() > MOST_OPS {
            return refuse(format!("a case has at most {MOST_OPS} operations"));
        }
        let check_input = |input: Input, position: usize| match input {
            Input::Argument(index) => check_argument(index),
            Input::Temporary(index)
                if self.ops[..position].get(usize::from(index)).is_some_and(Op::has_result) =>
            {
                Ok(())
            }
            Input::Held(index) if usize::from(index) < self.held.len() => Ok(()),
            Input::Constant(_) => Ok(()),
            _ => refuse("it uses a term that no earlier one of this case's operations gave".into()),
        };
        let mut first_effect = None;
        for (position, op) in self.ops.iter().enumerate() {
            op.inputs().into_iter().try_for_each(|input| check_input(input, position))?;
            if let Some(effect) = first_effect.filter(|_| op.is_guard()) {
                return refuse(format!(
                    "it has an effect before a guard: {} would be done though {} then misses",
                    self.quote(effect),
                    self.quote(position)
                ));
            }
            first_effect = first_effect.or(op.is_effect().then_some(position));
            match op {
                Op::Compute(_, operator, count)
                    if operator.is_shift() && !matches!(count, Input::Constant(..64)) =>
                {
                    return refuse(format!(
                        "{} must shift by a constant below 64",
                        self.quote(position)
                    ));
                }
                Op::RequireOneOf(_, choices) if choices.is_empty() => {
                    return refuse(format!(
                        "{} has no choices, so can never hold",
                        self.quote(position)
                    ));
                }
                _ => {}
            }
        }
        self.ending
            .inputs()
            .into_iter()
            .try_for_each(|input| check_input(input, self.ops.len()))?;
        match self.ending {
            Ending::Give(_) if operands.result.is_none() => {
                refuse("the case gives a result, but the site has no scalar result".into())
            }
            Ending::Call(..) if !operands.is_c_call => {
                refuse("only a site of the C convention, with no opaque argument, can call with other arguments".into())
            }
            _ if lower::borrowed::<Host>(self, operands).is_err() => {
                refuse("it has more values live at once than there are registers".into())
            }
            _ => Ok(()),
        }
    }
}
