//! Refuses steps that would give the collector, or the code, a value of the wrong kind.

use stackmap_parser::sites::{SiteKind, ValueType};
use stackmap_patcher::{Conversion, Ending, Input, Op, Operator, Place, Scalar, Steps, Test};

use crate::error::{Result, bail};
use crate::module::SiteDescription;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Integer,
    Float,
    /// Or a tagged number, which has the same type in compiled code.
    Reference,
    /// A reference with something added, which a collector would take for an object.
    Derived,
}

impl Type {
    fn of(ty: ValueType) -> Self {
        match ty {
            ValueType::F32 | ValueType::F64 => Self::Float,
            ValueType::Reference => Self::Reference,
            _ => Self::Integer,
        }
    }

    fn in_memory(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F32 | Scalar::F64 => Self::Float,
            Scalar::Reference => Self::Reference,
            _ => Self::Integer,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Integer => "an integer",
            Self::Float => "a float",
            Self::Reference => "a reference",
            Self::Derived => "a derived pointer",
        }
    }
}

struct Typing<'a> {
    site: &'a SiteDescription,
    /// Of each operation so far.
    results: Vec<Type>,
}

/// A term that does not exist passes for an integer: the site refuses it later.
pub(super) fn check(steps: &Steps, site: &SiteDescription) -> Result<()> {
    let mut typing = Typing { site, results: Vec::new() };
    for (position, op) in steps.ops.iter().enumerate() {
        let result =
            typing.op(op).map_err(|error| error.about(format_args!("operation {position}")))?;
        typing.results.push(result);
    }
    typing.ending(&steps.ending)
}

impl Typing<'_> {
    fn of(&self, input: Input) -> Type {
        let found = match input {
            Input::Argument(index) => {
                self.site.arguments.get(usize::from(index)).copied().map(Type::of)
            }
            Input::Temporary(index) => self.results.get(usize::from(index)).copied(),
            Input::Held(_) => Some(Type::Reference),
            Input::Constant(_) => None,
        };
        found.unwrap_or(Type::Integer)
    }

    /// Any type but a float.
    fn word(&self, input: Input) -> Result<Type> {
        if self.of(input) == Type::Float {
            bail!(BadCase, "wrong type: it is given a float; convert that first");
        }
        Ok(self.of(input))
    }

    /// An integer may go where a reference does, as a tagged number.
    fn goes_to(&self, input: Input, wanted: Type) -> Result<()> {
        let given = self.of(input);
        if given != wanted && (given, wanted) != (Type::Integer, Type::Reference) {
            bail!(BadCase, "wrong type: it has {} where {} is wanted", given.name(), wanted.name());
        }
        Ok(())
    }

    fn place(&self, place: &Place) -> Result<Type> {
        self.word(place.base)?;
        place.index.map(|index| self.word(index)).transpose()?;
        Ok(Type::in_memory(place.scalar))
    }

    fn test(&self, test: &Test) -> Result<Type> {
        self.word(test.left)?;
        self.word(test.right).map(|_| Type::Integer)
    }

    /// What has no result gives an integer.
    fn op(&self, op: &Op) -> Result<Type> {
        match op {
            Op::Load(place) => self.place(place),
            Op::Compute(left, operator, right) => {
                let types = [self.word(*left)?, self.word(*right)?];
                let offsets = matches!(operator, Operator::Add | Operator::Subtract);
                let has_pointer = types != [Type::Integer; 2];
                Ok(if offsets && has_pointer { Type::Derived } else { Type::Integer })
            }
            Op::Compare(test) | Op::Require(test) => self.test(test),
            Op::Convert(_, Conversion::Narrow(scalar))
                if Type::in_memory(*scalar) != Type::Integer =>
            {
                bail!(
                    BadCase,
                    "wrong type: it can narrow only to an integer, and not to {scalar:?}"
                )
            }
            Op::Convert(input, Conversion::FloatToInteger | Conversion::FloatToBits) => {
                self.goes_to(*input, Type::Float).map(|()| Type::Integer)
            }
            Op::Convert(input, Conversion::Narrow(_)) => self.word(*input).map(|_| Type::Integer),
            Op::Convert(input, _) => self.word(*input).map(|_| Type::Float),
            Op::Store(place, value) | Op::Publish(place, value) => {
                self.goes_to(*value, self.place(place)?).map(|()| Type::Integer)
            }
            Op::RequireOneOf(..) | Op::CallLeafIf(..) => {
                op.inputs().into_iter().try_for_each(|input| self.word(input).map(drop))?;
                Ok(Type::Integer)
            }
        }
    }

    fn ending(&self, ending: &Ending) -> Result<()> {
        match (ending, self.site.result) {
            (Ending::Give(input), Some(result)) => {
                self.goes_to(*input, Type::of(result)).map_err(|error| error.about("its result"))
            }
            (Ending::Call(..), _) if self.site.kind == SiteKind::Patchpoint => bail!(
                BadCase,
                "a call that may collect cannot be made from a patchpoint; use a collecting site"
            ),
            (Ending::Call(target, arguments), _) => {
                self.goes_to(*target, Type::Integer)
                    .map_err(|error| error.about("its call's target"))?;
                for (index, &argument) in arguments.iter().enumerate() {
                    let about = || format!("argument {index} of its call");
                    if self.word(argument).map_err(|error| error.about(about()))? == Type::Derived {
                        bail!(
                            BadCase,
                            "{} is a derived pointer, which would live across the call; pass the \
                             object and the offset",
                            about()
                        );
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
