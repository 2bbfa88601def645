//! Writes a case for people, one line for each thing that it does.

use std::fmt::{Display, Formatter, Result};

use crate::{Case, Condition, Ending, Field, Input, Op, Outcome, Place, Steps, Subject, Test};

/// Something of some steps, whose constants it needs in order to be shown.
struct Shown<'a, T>(&'a Steps, T);

impl Display for Shown<'_, Input> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.1 {
            Input::Argument(index) => write!(f, "a{index}"),
            Input::Temporary(index) => write!(f, "t{index}"),
            Input::Constant(bits @ ..4096) => write!(f, "{bits}"),
            Input::Constant(bits) => write!(f, "{bits:#x}"),
            Input::Held(index) => {
                write!(f, "reference {:#x}", self.0.held.get(usize::from(index)).unwrap_or(&0))
            }
        }
    }
}

impl Display for Shown<'_, Place> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Place { base, offset, index, scalar } = self.1;
        write!(f, "{scalar:?} [{}{offset:+}", Shown(self.0, base))?;
        if let Some(index) = index {
            write!(f, "+{}*{}", Shown(self.0, index), scalar.bytes())?;
        }
        f.write_str("]")
    }
}

impl Display for Shown<'_, Test> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let sign = match self.1.condition {
            Condition::Equal => "==",
            Condition::Unequal => "!=",
            Condition::Below => "<u",
            Condition::BelowOrEqual => "<=u",
            Condition::Above => ">u",
            Condition::AboveOrEqual => ">=u",
            Condition::Less => "<",
            Condition::LessOrEqual => "<=",
            Condition::Greater => ">",
            Condition::GreaterOrEqual => ">=",
        };
        write!(f, "{} {sign} {}", Shown(self.0, self.1.left), Shown(self.0, self.1.right))
    }
}

impl Display for Shown<'_, &[Input]> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let each = self.1.iter().map(|&input| Shown(self.0, input).to_string());
        write!(f, "({})", Vec::from_iter(each).join(", "))
    }
}

/// The operation at this position.
impl Display for Shown<'_, usize> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (steps, op) = (self.0, &self.0.ops[self.1]);
        let show = |input: &Input| Shown(steps, *input);
        if op.has_result() {
            write!(f, "t{} = ", self.1)?;
        }
        match op {
            Op::Load(place) => Shown(steps, *place).fmt(f),
            Op::Compute(left, operator, right) => {
                write!(f, "{operator:?}({}, {})", show(left), show(right))
            }
            Op::Compare(test) => Shown(steps, *test).fmt(f),
            Op::Convert(input, conversion) => write!(f, "{conversion:?}({})", show(input)),
            Op::Require(test) => write!(f, "require {}", Shown(steps, *test)),
            Op::RequireOneOf(input, choices) => {
                write!(f, "require {} in {}", show(input), Shown(steps, &choices[..]))
            }
            Op::Store(place, value) => write!(f, "{} = {}", Shown(steps, *place), show(value)),
            Op::Publish(place, value) => {
                write!(f, "publish {} = {}", Shown(steps, *place), show(value))
            }
            Op::CallLeafIf(test, target, arguments) => {
                let (test, arguments) = (Shown(steps, *test), Shown(steps, &arguments[..]));
                write!(f, "if {test}, call {target:#x} {arguments}")
            }
        }
    }
}

impl Steps {
    /// The operation at this position, as an error names it.
    pub fn quote(&self, position: usize) -> String {
        format!("`{}`", Shown(self, position))
    }
}

impl Display for Steps {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let show = |input: &Input| Shown(self, *input);
        (0..self.ops.len()).try_for_each(|position| writeln!(f, "{}", Shown(self, position)))?;
        match &self.ending {
            Ending::Onward => Ok(()),
            Ending::Give(input) => writeln!(f, "give {}", show(input)),
            Ending::Call(target, arguments) => {
                writeln!(f, "call {} {}", show(target), Shown(self, &arguments[..]))
            }
        }
    }
}

impl Display for Field {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self { argument, through, offset } = self;
        match through {
            Some(through) => write!(f, "[[a{argument}{through:+}]{offset:+}]"),
            None => write!(f, "[a{argument}{offset:+}]"),
        }
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for guard in &self.guards {
            match guard.subject {
                Subject::Word(index, offset, width) => {
                    write!(f, "require {width:?} [a{index}{offset:+}]")
                }
                Subject::Argument(index) if guard.mask == u64::MAX => write!(f, "require a{index}"),
                Subject::Argument(index) => write!(f, "require a{index} & {:#x}", guard.mask),
            }?;
            writeln!(f, " == {:#x}", guard.value)?;
        }
        if let Some(steps) = &self.steps {
            steps.fmt(f)?;
        }
        if let Some(store) = self.store {
            writeln!(f, "{} = a{}", store.field, store.value)?;
        }
        if let Some(it) = self.transition {
            writeln!(
                f,
                "publish {:?} [a{}{:+}] = {:#x}",
                it.width, it.argument, it.offset, it.value
            )?;
        }
        match self.outcome {
            Outcome::Nothing => Ok(()),
            Outcome::Load(field) => writeln!(f, "give {field}"),
            Outcome::Constant(bits) => writeln!(f, "give {bits:#x}"),
            Outcome::Call(target) => writeln!(f, "call {target:#x}"),
        }
    }
}
