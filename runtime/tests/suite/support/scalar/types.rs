//! Types, constants and conversions.

use std::fmt;

use fastrand::Rng;

use super::{Value, Writer};

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer(u32),
    Float,
    Double,
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(formatter, "i{bits}"),
            Self::Float => formatter.write_str("float"),
            Self::Double => formatter.write_str("double"),
        }
    }
}

impl Type {
    pub const BIT: Self = Self::Integer(1);
    pub const WORD: Self = Self::Integer(64);

    /// One that fits a register.
    pub fn random(rng: &mut Rng) -> Self {
        match rng.u8(..10) {
            0 => Self::Float,
            1 | 2 => Self::Double,
            3..6 => Self::Integer(rng.u32(1..64)),
            _ => Self::Integer(8 << rng.u32(..4)),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float => 32,
            Self::Double => 64,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Integer(_))
    }

    /// How the names of intrinsics spell it.
    pub fn suffix(self) -> String {
        format!("{}{}", if self.is_float() { 'f' } else { 'i' }, self.bits())
    }

    /// Often one at the edge of a range, or of what an instruction can hold.
    pub fn constant(self, rng: &mut Rng) -> String {
        if self.is_float() {
            let edges =
                [0.0, 0.5, 1.0, 1.5, 2.5, 1e-40, 2e9, 9.3e18, 1.9e19, f64::INFINITY, f64::NAN];
            let magnitude = if rng.bool() { rng.choice(edges).unwrap() } else { rng.f64() * 300.0 };
            let number = if rng.bool() { magnitude } else { -magnitude };
            let number = if self == Self::Float { f64::from(number as f32) } else { number };
            return format!("0x{:016X}", number.to_bits());
        }
        let bits = self.bits().min(128);
        let number = match rng.u8(..5) {
            0 => rng.i128(-2..3),
            1 => rng.i128(-5000..5000),
            2 => (1_i128 << rng.u32(..bits)).wrapping_add(rng.i128(-1..2)),
            3 => -1 << rng.u32(..bits),
            _ => rng.i128(..),
        };
        (number << (128 - bits) >> (128 - bits)).to_string()
    }
}

impl Writer<'_> {
    /// A float with one encoding for every NaN, since processors and compilers differ on those.
    pub fn canonical(&mut self, value: &Value) -> Value {
        if !value.ty.is_float() {
            return value.clone();
        }
        let is_nan = self.value(Type::BIT, format!("fcmp uno {value}, 0.0"));
        self.value(value.ty, format!("select {is_nan}, {} 0x7FF8000000000000, {value}", value.ty))
    }

    /// Keeps as many of its bits as fit.
    pub fn convert(&mut self, value: &Value, to: Type) -> Value {
        let mut value = value.clone();
        if value.ty.is_float() {
            let float = self.canonical(&value);
            let bits = Type::Integer(value.ty.bits());
            value = self.value(bits, format!("bitcast {float} to {bits}"));
        }
        let resized = Type::Integer(to.bits());
        if value.ty != resized {
            let op =
                if to.bits() < value.ty.bits() { "trunc" } else { self.choose(["zext", "sext"]) };
            value = self.value(resized, format!("{op} {value} to {resized}"));
        }
        if to.is_float() {
            value = self.value(to, format!("bitcast {value} to {to}"));
        }
        self.canonical(&value)
    }

    /// Keeps the number, as nearly as it can.
    pub fn convert_number(&mut self, value: &Value, to: Type) -> Value {
        let sign = self.choose(['s', 'u']);
        let instruction = match (value.ty, to) {
            (Type::Float, Type::Double) => format!("fpext {value} to {to}"),
            (Type::Double, Type::Float) => format!("fptrunc {value} to {to}"),
            (Type::Integer(..=64), Type::Float | Type::Double) => {
                format!("{sign}itofp {value} to {to}")
            }
            (Type::Float | Type::Double, Type::Integer(bits @ ..=64)) if self.rng.bool() => {
                let limit = 2_f64.powi(bits as i32 - i32::from(sign == 's'));
                let floor = if sign == 's' { -limit } else { 0.0 };
                let mut value = value.clone();
                for (relation, bound) in [("olt", limit), ("oge", floor)] {
                    let fits = self.value(
                        Type::BIT,
                        format!("fcmp {relation} {value}, 0x{:016X}", bound.to_bits()),
                    );
                    value =
                        self.value(value.ty, format!("select {fits}, {value}, {} 0.25", value.ty));
                }
                format!("fpto{sign}i {value} to {to}")
            }
            (Type::Float | Type::Double, Type::Integer(..=64)) => {
                format!("call {to} @llvm.fpto{sign}i.sat.{to}.{}({value})", value.ty.suffix())
            }
            _ => return self.convert(value, to),
        };
        self.value(to, instruction)
    }
}
