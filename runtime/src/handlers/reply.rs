//! What handlers answer.

use stackmap_parser::sites::ValueType;

use crate::error::{Cause, Error};
use crate::function::Function;
use crate::value::Value;

/// What a handler tells the managed code that called it.
///
/// Handlers may return anything that converts to one: `()`, a number, a [`Value`], or a `Result`
/// of those. Its bits become the result, with no conversion. `()` gives zero, but is an error at a
/// miss whose site has a result. An `Err`, which must be `Send` and `Sync`, drops the managed
/// frames, and comes out of the [`Mutator::call`](crate::Mutator::call) that entered them.
#[derive(Debug)]
pub struct Reply(pub(super) Outcome);

/// The tag is a whole word, so that moving one copies no odd bytes.
#[derive(Debug)]
#[repr(u64)]
pub(super) enum Outcome {
    Nothing,
    Scalar(u64, ValueType),
    Vector([u8; 16], ValueType),
    Forward(Function),
    Throw(u64),
    Fail(Error),
}

impl Reply {
    /// Goes on to a [`Function`] or an address with the call's arguments, as if it had been the
    /// callee. No native frame stays on the stack. This is how a method call's miss ends.
    ///
    /// If the function's code has been invalidated or dropped by the time that the handler
    /// returns, the handler runs again, to look it up afresh. The call fails if it then gives the
    /// same function, or if it is a runtime function whose own thread dropped or invalidated the
    /// code. Nothing checks an address.
    #[inline]
    pub fn forward(target: impl Into<Function>) -> Self {
        Self(Outcome::Forward(target.into()))
    }

    /// Throws a reference from the call, to the nearest landing pad. A deoptimization handler throws
    /// it from the frame that it has finished.
    ///
    /// This allocates nothing. Where an `Err` is handier, or a collection may come before the handler
    /// returns, use [`Mutator::exception`](crate::Mutator::exception).
    #[inline]
    pub fn throw(reference: u64) -> Self {
        Self(Outcome::Throw(reference))
    }
}

impl From<()> for Reply {
    #[inline]
    fn from((): ()) -> Self {
        Self(Outcome::Nothing)
    }
}

impl From<Value> for Reply {
    #[inline]
    fn from(value: Value) -> Self {
        Self(match value {
            Value::Vector(_, ty) if crate::value::byte_size(ty) > 16 => {
                Outcome::Fail(crate::error::error!(
                    BadCase,
                    "a handler cannot return a vector of more than 16 bytes"
                ))
            }
            Value::Vector(_, ty) => Outcome::Vector(value.low_bytes(), ty),
            _ => Outcome::Scalar(value.bits(), value.ty()),
        })
    }
}

macro_rules! from_scalars {
    ($($scalar:ty),*) => {$(
        impl From<$scalar> for Reply {
            #[inline]
            fn from(value: $scalar) -> Self {
                Value::from(value).into()
            }
        }
    )*};
}

from_scalars!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);

impl<T: Into<Reply>, E: Into<Cause>> From<Result<T, E>> for Reply {
    #[inline]
    fn from(result: Result<T, E>) -> Self {
        result
            .map_or_else(|error| Self(Outcome::Fail(Error::from_handler(error.into()))), Into::into)
    }
}
