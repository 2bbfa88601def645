//! Typed values, and the lists of them that frames hold.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use stackmap_runtime::{Call, Value, ValueType, Values};

use crate::boundary::{Mirror, array, mirror, required};
use crate::entry::entry;
use crate::error::{Result, bad_argument, stackmap_error_kind};

/// The type of an argument, a result or a live value. The numbers are those of the site table.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_value_type {
    /// No value.
    STACKMAP_TYPE_NONE = 0,
    STACKMAP_TYPE_I1 = 1,
    STACKMAP_TYPE_I8 = 2,
    STACKMAP_TYPE_I16 = 3,
    STACKMAP_TYPE_I32 = 4,
    STACKMAP_TYPE_I64 = 5,
    STACKMAP_TYPE_F32 = 6,
    STACKMAP_TYPE_F64 = 7,
    /// A pointer that the collector ignores.
    STACKMAP_TYPE_POINTER = 8,
    /// `ptr addrspace(1)`
    STACKMAP_TYPE_REFERENCE = 9,
    /// In a description, a constant that starts an inlined frame's values.
    STACKMAP_TYPE_FRAME_START = 10,
    /// In a description, an argument or result that cannot be located.
    STACKMAP_TYPE_OPAQUE = 11,
    /// Vectors of this many bytes.
    STACKMAP_TYPE_VECTOR8 = 16,
    STACKMAP_TYPE_VECTOR16 = 17,
    STACKMAP_TYPE_VECTOR32 = 18,
    STACKMAP_TYPE_VECTOR64 = 19,
    /// Vectors of this many references.
    STACKMAP_TYPE_REFERENCES2 = 25,
    STACKMAP_TYPE_REFERENCES4 = 26,
    STACKMAP_TYPE_REFERENCES8 = 27,
}

mirror! {
    stackmap_value_type, Option<ValueType>,
    STACKMAP_TYPE_I64 => Some(ValueType::I64),
    STACKMAP_TYPE_REFERENCE => Some(ValueType::Reference),
    STACKMAP_TYPE_NONE => None,
    STACKMAP_TYPE_I1 => Some(ValueType::I1),
    STACKMAP_TYPE_I8 => Some(ValueType::I8),
    STACKMAP_TYPE_I16 => Some(ValueType::I16),
    STACKMAP_TYPE_I32 => Some(ValueType::I32),
    STACKMAP_TYPE_F32 => Some(ValueType::F32),
    STACKMAP_TYPE_F64 => Some(ValueType::F64),
    STACKMAP_TYPE_POINTER => Some(ValueType::Pointer),
    STACKMAP_TYPE_FRAME_START => Some(ValueType::FrameStart),
    STACKMAP_TYPE_OPAQUE => Some(ValueType::Opaque),
    STACKMAP_TYPE_VECTOR8 => Some(ValueType::Vector8),
    STACKMAP_TYPE_VECTOR16 => Some(ValueType::Vector16),
    STACKMAP_TYPE_VECTOR32 => Some(ValueType::Vector32),
    STACKMAP_TYPE_VECTOR64 => Some(ValueType::Vector64),
    STACKMAP_TYPE_REFERENCES2 => Some(ValueType::References2),
    STACKMAP_TYPE_REFERENCES4 => Some(ValueType::References4),
    STACKMAP_TYPE_REFERENCES8 => Some(ValueType::References8),
}

pub(crate) fn required_type(
    raw: MaybeUninit<stackmap_value_type>,
    name: &str,
) -> Result<ValueType> {
    Mirror::to_rust(raw, name)?.ok_or_else(|| bad_argument(format_args!("`{name}` is not set")))
}

/// # Safety
/// As [`array`].
pub(crate) unsafe fn types(
    types: *const MaybeUninit<stackmap_value_type>,
    count: usize,
    name: &str,
) -> Result<Vec<ValueType>> {
    // SAFETY: the caller's promise.
    unsafe { array(types, count, name) }?.iter().map(|&raw| required_type(raw, name)).collect()
}

/// A value of compiled code.
#[repr(C)]
pub struct stackmap_value {
    r#type: MaybeUninit<stackmap_value_type>,
    /// A scalar's bits, extended with zeros, or a vector's first 8 bytes.
    bits: u64,
    /// The rest of a vector.
    more_bits: [u64; 7],
}

impl stackmap_value {
    pub(crate) const ZERO: Self = Self {
        r#type: MaybeUninit::new(stackmap_value_type::STACKMAP_TYPE_I64),
        bits: 0,
        more_bits: [0; 7],
    };

    #[inline]
    pub(crate) fn is_i64(&self) -> bool {
        Mirror::number(self.r#type) == stackmap_value_type::STACKMAP_TYPE_I64 as u32
    }

    #[inline]
    pub(crate) fn bits(&self) -> u64 {
        self.bits
    }

    #[inline]
    pub(crate) fn new(value: Option<Value>) -> Self {
        let mut more_bits = [0; 7];
        if let Some(Value::Vector(bytes, _)) = &value {
            more_bits = std::array::from_fn(|at| u64::from_ne_bytes(bytes.as_chunks().0[at + 1]));
        }
        let r#type = MaybeUninit::new(Mirror::from_rust(value.as_ref().map(Value::ty)));
        Self { r#type, bits: value.map_or(0, |value| value.bits()), more_bits }
    }

    #[inline]
    pub(crate) fn get(&self) -> Result<Option<Value>> {
        let ty = Mirror::to_rust(self.r#type, "type")?;
        let mut value = ty.map(|ty| Value::from_bits(self.bits, ty));
        if let Some(Value::Vector(bytes, _)) = &mut value {
            bytes[8..].copy_from_slice(self.more_bits.map(u64::to_ne_bytes).as_flattened());
        }
        Ok(value)
    }

    pub(crate) fn required(&self) -> Result<Value> {
        self.get()?.ok_or_else(|| bad_argument("a value's `type` is not set"))
    }
}

/// The arguments or live values of a frame. Each is read when asked for, so read a reference again
/// after anything that may collect.
pub enum stackmap_values<'a> {
    /// Kept as the call, which is small and reads a word quickly.
    Arguments(Call<'a>),
    Any(Values<'a>),
}

impl<'a> stackmap_values<'a> {
    fn all(&self) -> Values<'a> {
        match self {
            Self::Arguments(call) => call.arguments(),
            Self::Any(values) => *values,
        }
    }

    #[inline(never)]
    fn at(&self, index: usize) -> Result<Value> {
        let values = self.all();
        values.get(index).ok_or_else(|| {
            bad_argument(format_args!("there is no value {index}: {} can be read", values.len()))
        })
    }
}

/// Says how many there are.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_values_len(
    values: Option<&stackmap_values<'_>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(values, len);
        len.write(values.all().len());
        Ok(())
    })
}

/// Reads one.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_values_get(
    values: Option<&stackmap_values<'_>>,
    index: usize,
    value: Option<&mut MaybeUninit<stackmap_value>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(values, value);
        value.write(stackmap_value::new(Some(values.at(index)?)));
        Ok(())
    })
}

/// Reads the bits of one.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_values_bits(
    values: Option<&stackmap_values<'_>>,
    index: usize,
    bits: Option<&mut MaybeUninit<u64>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(values, bits);
        bits.write(match values {
            stackmap_values::Arguments(call) if index < call.arguments().len() => {
                call.argument(index)
            }
            _ => values.at(index)?.bits(),
        });
        Ok(())
    })
}

/// Takes deoptimization state apart into the frames that were inlined, outermost first. State that
/// is not split is one frame with ID 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_values_frames(
    values: Option<&stackmap_values<'_>>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, id: u32, values: &stackmap_values<'_>)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(values, visit);
        for (id, values) in values.all().frames() {
            // SAFETY: the caller gave the callback for this.
            unsafe { visit(data, id, &stackmap_values::Any(values)) };
        }
        Ok(())
    })
}
