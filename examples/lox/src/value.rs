//! A Lox value in one word.
//!
//! ```text
//!   0, 1, 2, 3        nil, false, true, absent
//!   8 up to 2^48      the address of an object
//!   2^48 up to 2^49   the address of a string that the program has built, plus 2^48
//!   2^49 and above    the bits of a double, plus 2^49
//! ```
//!
//! Compiled code holds every value as an LLVM reference. It never looks inside a built string, so
//! it never has to decode an address.

/// Literals are interned, so two values below `FIRST_BUILT` are equal only if their bits are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Value(pub u64);

impl Value {
    pub const NIL: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const TRUE: Self = Self(2);
    /// Stands for an undefined global or a missing field. Programs never see it.
    pub const ABSENT: Self = Self(3);

    pub const FIRST_OBJECT: u64 = 8;
    pub const FIRST_BUILT: u64 = 1 << 48;
    /// Arithmetic makes no NaN so large that adding this would overflow.
    pub const FIRST_NUMBER: u64 = 1 << 49;

    pub fn as_number(self) -> Option<f64> {
        self.0.checked_sub(Self::FIRST_NUMBER).map(f64::from_bits)
    }

    pub fn is_built_string(self) -> bool {
        (Self::FIRST_BUILT..Self::FIRST_NUMBER).contains(&self.0)
    }

    /// The number in a place where the VM keeps one that is whole.
    pub fn count(self) -> usize {
        self.as_number().expect("the value is a number") as usize
    }

    pub fn of_count(count: usize) -> Self {
        (count as f64).into()
    }

    pub fn is_truthy(self) -> bool {
        self.0 > Self::FALSE.0
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self(number.to_bits() + Self::FIRST_NUMBER)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}
