//! Refuses steps that would give the collector, or the code, a value of the wrong kind.

use stackmap_parser::sites::{SiteKind, ValueType};
use stackmap_patcher::{Conversion, Ending, Input, Op, Operator, Place, Scalar, Steps, Test};

use crate::error::{Result, bail};
use crate::module::SiteDescription;
use crate::value::is_vector;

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

/// What steps must know of their site.
#[derive(Clone, Copy)]
pub(crate) struct Signature<'a> {
    pub(super) arguments: &'a [ValueType],
    pub(super) result: Option<ValueType>,
    pub(super) may_collect: bool,
}

impl<'a> Signature<'a> {
    pub(crate) fn of(site: &'a SiteDescription) -> Self {
        let may_collect = site.kind != SiteKind::Patchpoint;
        Self { arguments: &site.arguments, result: site.result, may_collect }
    }
}

struct Typing<'a> {
    site: Signature<'a>,
    /// Of each operation so far.
    results: Vec<Type>,
}

/// A term that does not exist passes for an integer: the site refuses it later.
pub(super) fn check(
    steps: &Steps,
    site: Signature<'_>,
    listed: Option<&[ValueType]>,
) -> Result<()> {
    let mut typing = Typing { site, results: Vec::new() };
    for (position, op) in steps.ops.iter().enumerate() {
        let result = typing.op(op).map_err(|error| error.about(steps.quote(position)))?;
        typing.results.push(result);
    }
    match (&steps.ending, site.result) {
        (Ending::Give(input), Some(result)) => {
            typing.goes_to(*input, Type::of(result)).map_err(|error| error.about("its result"))
        }
        (Ending::Call(target, arguments), _) => {
            typing.call(*target, arguments)?;
            listed.map_or(Ok(()), |listed| typing.roots_of_call(arguments, listed))
        }
        _ => Ok(()),
    }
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
            Op::Compute(left, operator, right) => self.computed(*left, *operator, *right),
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

    /// Checked arithmetic, a shift or a narrow mask shows that its operand is a tagged number.
    fn computed(&self, left: Input, operator: Operator, right: Input) -> Result<Type> {
        let types = [self.word(left)?, self.word(right)?];
        let pointers = types.iter().filter(|&&ty| ty != Type::Integer).count();
        let is_narrow = |input| matches!(input, Input::Constant(..=0xffff_ffff));
        let is_derived = match operator {
            Operator::Subtract if pointers == 2 => false,
            Operator::Add | Operator::Subtract => pointers > 0,
            Operator::And if is_narrow(left) || is_narrow(right) => false,
            Operator::And | Operator::Or | Operator::Xor => types.contains(&Type::Derived),
            _ => false,
        };
        Ok(if is_derived { Type::Derived } else { Type::Integer })
    }

    fn call(&self, target: Input, arguments: &[Input]) -> Result<()> {
        if !self.site.may_collect {
            bail!(
                BadCase,
                "a call that may collect cannot be made from a patchpoint; use a collecting site"
            );
        }
        self.goes_to(target, Type::Integer).map_err(|error| error.about("its call's target"))?;
        for (index, &argument) in arguments.iter().enumerate() {
            match self.of(argument) {
                Type::Float => bail!(
                    BadCase,
                    "wrong type: argument {index} of its call is a float; a case passes only \
                     integers and references, so pass its bits"
                ),
                Type::Derived => bail!(
                    BadCase,
                    "argument {index} of its call is a derived pointer, which would live across \
                     the call; pass the object and the offset"
                ),
                Type::Integer | Type::Reference => {}
            }
        }
        Ok(())
    }

    /// The roots of a call into the VM are the parameters that it lists as references.
    fn roots_of_call(&self, arguments: &[Input], listed: &[ValueType]) -> Result<()> {
        for index in 0..arguments.len().max(listed.len()) {
            let passed = arguments.get(index).map(|&argument| self.of(argument));
            let wanted = listed.get(index).copied();
            let suits = match wanted {
                Some(ValueType::Reference) => passed.is_some(),
                Some(ty) if Type::of(ty) == Type::Float || is_vector(ty) => false,
                _ => passed != Some(Type::Reference),
            };
            if !suits {
                bail!(
                    BadCase,
                    "wrong type: its call passes {} as argument {index}, where the callee lists {}",
                    passed.map_or("nothing", Type::name),
                    wanted.map_or("nothing".into(), |ty| format!("{ty:?}"))
                );
            }
        }
        Ok(())
    }
}
