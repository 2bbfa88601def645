//! Typed values, as arguments, results and live values.

use stackmap_parser::sites::ValueType;

/// A value of compiled code. Integers have no junk above their width.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
#[repr(u64)] // Every payload starts at one aligned offset, or each copy of a scalar stalls.
pub enum Value {
    I1(bool),
    I8(u8),
    I16(u16),
    I32(u32),
    I64(u64),
    F32(f32),
    F64(f64),
    /// A pointer that the collector ignores. An alloca is its address.
    Pointer(usize),
    /// A `ptr addrspace(1)`, with whatever tags the VM gave it.
    Reference(u64),
    /// A vector's bytes, followed by zeros, and its type.
    Vector([u8; 64], ValueType),
}

impl Value {
    /// Its bits, extended with zeros. For a vector, those of its first 8 bytes.
    #[inline]
    pub fn bits(&self) -> u64 {
        match *self {
            Self::I1(value) => value.into(),
            Self::I8(value) => value.into(),
            Self::I16(value) => value.into(),
            Self::I32(value) => value.into(),
            Self::I64(bits) | Self::Reference(bits) => bits,
            Self::F32(value) => value.to_bits().into(),
            Self::F64(value) => value.to_bits(),
            Self::Pointer(address) => address as u64,
            Self::Vector([a, b, c, d, e, f, g, h, ..], _) => {
                u64::from_ne_bytes([a, b, c, d, e, f, g, h])
            }
        }
    }

    /// Its type.
    #[inline]
    pub fn ty(&self) -> ValueType {
        match *self {
            Self::I1(_) => ValueType::I1,
            Self::I8(_) => ValueType::I8,
            Self::I16(_) => ValueType::I16,
            Self::I32(_) => ValueType::I32,
            Self::I64(_) => ValueType::I64,
            Self::F32(_) => ValueType::F32,
            Self::F64(_) => ValueType::F64,
            Self::Pointer(_) => ValueType::Pointer,
            Self::Reference(_) => ValueType::Reference,
            Self::Vector(_, ty) => ty,
        }
    }

    /// The value of type `ty` that the low bits hold. Other bits are ignored, or zero for a vector.
    #[inline(always)]
    pub fn from_bits(bits: u64, ty: ValueType) -> Self {
        match ty {
            ValueType::I1 => Self::I1(bits & 1 != 0),
            ValueType::I8 => Self::I8(bits as u8),
            ValueType::I16 => Self::I16(bits as u16),
            ValueType::I32 => Self::I32(bits as u32),
            ValueType::F32 => Self::F32(f32::from_bits(bits as u32)),
            ValueType::F64 => Self::F64(f64::from_bits(bits)),
            ValueType::Pointer => Self::Pointer(bits as usize),
            ValueType::Reference => Self::Reference(bits),
            _ if is_vector(ty) => {
                let mut bytes = [0; 64];
                bytes[..8].copy_from_slice(&bits.to_ne_bytes());
                Self::Vector(bytes, ty)
            }
            _ => Self::I64(bits),
        }
    }

    /// At least 8 bytes, of which a scalar takes the first 8.
    pub(crate) fn from_bytes(bytes: &[u8], ty: ValueType) -> Self {
        let mut padded = [0; 64];
        let len = bytes.len().min(byte_size(ty).max(8));
        padded[..len].copy_from_slice(&bytes[..len]);
        let vector = Self::Vector(padded, ty);
        if is_vector(ty) { vector } else { Self::from_bits(vector.bits(), ty) }
    }

    /// What a vector register would hold.
    pub(crate) fn low_bytes(&self) -> [u8; 16] {
        match self {
            Self::Vector(bytes, _) => std::array::from_fn(|index| bytes[index]),
            _ => u128::from(self.bits()).to_ne_bytes(),
        }
    }
}

macro_rules! from_scalars {
    ($($variant:ident: $($scalar:ty),*;)*) => {$($(
        impl From<$scalar> for Value {
            #[inline]
            fn from(value: $scalar) -> Self {
                Self::$variant(value as _)
            }
        }
    )*)*};
}

from_scalars! {
    I1: bool;
    I8: u8, i8;
    I16: u16, i16;
    I32: u32, i32;
    I64: u64, i64, usize, isize;
    F32: f32;
    F64: f64;
}

impl<T> From<*const T> for Value {
    fn from(pointer: *const T) -> Self {
        Self::Pointer(pointer.expose_provenance())
    }
}

impl<T> From<*mut T> for Value {
    fn from(pointer: *mut T) -> Self {
        pointer.cast_const().into()
    }
}

#[inline]
pub(crate) fn byte_size(ty: ValueType) -> usize {
    use ValueType::*;
    match ty {
        I1 | I8 => 1,
        I16 => 2,
        I32 | F32 => 4,
        Vector16 | References2 => 16,
        Vector32 | References4 => 32,
        Vector64 | References8 => 64,
        _ => 8,
    }
}

#[inline]
pub(crate) fn is_vector(ty: ValueType) -> bool {
    ty == ValueType::Vector8 || byte_size(ty) > 8
}

pub(crate) fn reference_count(ty: ValueType) -> usize {
    use ValueType::*;
    if matches!(ty, Reference | References2 | References4 | References8) {
        byte_size(ty) / 8
    } else {
        0
    }
}

/// The best guess for a value that nobody described.
pub(crate) fn type_of_size(bytes: u16) -> ValueType {
    match bytes {
        1 => ValueType::I8,
        2 => ValueType::I16,
        4 => ValueType::I32,
        16 => ValueType::Vector16,
        32 => ValueType::Vector32,
        64 => ValueType::Vector64,
        _ => ValueType::I64,
    }
}

/// For checked mode: whether code that wants one type can use a value that was given as another.
/// An integer may stand for a pointer or a reference, since VMs keep those as tagged words.
pub(crate) fn suits(given: ValueType, bits: u64, wanted: ValueType) -> bool {
    use ValueType::*;
    let is_integer = |ty| matches!(ty, I1 | I8 | I16 | I32 | I64);
    match wanted {
        _ if given == wanted => true,
        Opaque => true,
        I1 => is_integer(given) && bits <= 1,
        I8 | I16 | I32 => {
            let unused = 64 - 8 * byte_size(wanted);
            let sign_extended = |bits: u64, unused| ((bits << unused) as i64 >> unused) as u64;
            let value = sign_extended(bits, 64 - 8 * byte_size(given).min(8));
            is_integer(given)
                && (bits << unused >> unused == bits || sign_extended(value, unused) == value)
        }
        I64 | Pointer | Reference => is_integer(given) || given == Pointer && wanted != Reference,
        _ => is_vector(given) && is_vector(wanted) && byte_size(given) == byte_size(wanted),
    }
}
