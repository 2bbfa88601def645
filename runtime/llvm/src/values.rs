//! Which types a record can describe, and which hold references.

use stackmap_parser::sites::ValueType;

use crate::Target;
use crate::ir::{Function, Key, Shape, Type};

pub(crate) const REFERENCE_SPACE: u32 = 1;
/// The bytes in a reference.
pub(crate) const WORD: u64 = 8;

/// A reference or a vector of them: what `rewrite-statepoints-for-gc` relocates.
pub(crate) fn is_reference(ty: Type<'_>) -> bool {
    match ty.shape() {
        Shape::Vector(element, _) => is_reference(element),
        shape => shape == Shape::Pointer(REFERENCE_SPACE),
    }
}

pub(crate) fn is_aggregate(ty: Type<'_>) -> bool {
    matches!(ty.shape(), Shape::Struct | Shape::Array(..))
}

/// Whether `test` holds for the type or, in an aggregate, for any field at any depth.
pub(crate) fn any_field<'m>(ty: Type<'m>, test: impl Fn(Type<'m>) -> bool) -> bool {
    if !is_aggregate(ty) {
        return test(ty);
    }
    // Each type is visited once, as a few lines of IR can nest exponentially many fields.
    let mut seen = rustc_hash::FxHashSet::default();
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        if is_aggregate(ty) {
            for part in ty.parts() {
                if seen.insert(part) {
                    pending.push(part);
                }
            }
        } else if test(ty) {
            return true;
        }
    }
    false
}

pub(crate) fn holds_references(ty: Type<'_>) -> bool {
    any_field(ty, is_reference)
}

pub(crate) fn scalar_type(ty: Type<'_>) -> Option<ValueType> {
    Some(match ty.shape() {
        Shape::Integer(1) => ValueType::I1,
        Shape::Integer(8) => ValueType::I8,
        Shape::Integer(16) => ValueType::I16,
        Shape::Integer(32) => ValueType::I32,
        Shape::Integer(64) => ValueType::I64,
        Shape::Float => ValueType::F32,
        Shape::Double => ValueType::F64,
        Shape::Pointer(0) => ValueType::Pointer,
        Shape::Pointer(REFERENCE_SPACE) => ValueType::Reference,
        _ => return None,
    })
}

pub(crate) fn vector_bytes(ty: Type<'_>) -> Option<u32> {
    let Shape::Vector(element, lanes) = ty.shape() else { return None };
    let lane_bytes = match scalar_type(element)? {
        // A mask has no size that a record could describe.
        ValueType::I1 => 0,
        ValueType::I8 => 1,
        ValueType::I16 => 2,
        ValueType::I32 | ValueType::F32 => 4,
        _ => 8,
    };
    lanes.checked_mul(lane_bytes)
}

/// The site table's code for a type.
pub(crate) fn table_type(ty: Type<'_>) -> Option<ValueType> {
    if let Some(scalar) = scalar_type(ty) {
        return Some(scalar);
    }
    Some(match (vector_bytes(ty)?, is_reference(ty)) {
        (8, false) => ValueType::Vector8,
        (16, false) => ValueType::Vector16,
        (32, false) => ValueType::Vector32,
        (64, false) => ValueType::Vector64,
        (16, true) => ValueType::References2,
        (32, true) => ValueType::References4,
        (64, true) => ValueType::References8,
        _ => return None,
    })
}

/// The features of x86-64 that make a difference outside LLVM.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    pub(crate) sse4_1: bool,
    avx: bool,
    avx2: bool,
    avx512f: bool,
    avx512bw: bool,
}

impl Features {
    /// The last mention of a feature decides.
    pub(crate) fn parse(list: &str) -> Self {
        let mut features = Self::default();
        for mention in list.split(',') {
            let feature = match mention.get(1..) {
                Some("sse4.1") => &mut features.sse4_1,
                Some("avx") => &mut features.avx,
                Some("avx2") => &mut features.avx2,
                Some("avx512f") => &mut features.avx512f,
                Some("avx512bw") => &mut features.avx512bw,
                _ => continue,
            };
            *feature = mention.starts_with('+');
        }
        features
    }
}

/// The registers that a function's code may use.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    narrowest_vector: u32,
    widest_vector: u32,
}

impl Registers {
    pub(crate) fn baseline(target: Target) -> Self {
        let narrowest_vector = if target == Target::Aarch64 { 8 } else { 16 };
        Self { narrowest_vector, widest_vector: 16 }
    }

    /// LLVM's C API cannot say what a named processor has, so only listed features count.
    pub(crate) fn of(function: Function<'_>, target: Target, machine: Features) -> Self {
        if target != Target::X86_64 {
            return Self::baseline(target);
        }
        let attribute = |name| function.attributes().text(Key::Text(name));
        let features = attribute("target-features").map_or(machine, Features::parse);
        let avoids_widest = attribute("min-legal-vector-width").is_some_and(|bits| bits != "512");
        let widest_vector = if features.avx512f && features.avx512bw && !avoids_widest {
            64
        } else if features.avx || features.avx2 || features.avx512f {
            32
        } else {
            16
        };
        Self { widest_vector, ..Self::baseline(target) }
    }

    /// The table's code for a type that fits one register.
    pub(crate) fn table_type(self, ty: Type<'_>) -> Option<ValueType> {
        let widths = self.narrowest_vector..=self.widest_vector;
        table_type(ty).filter(|_| vector_bytes(ty).is_none_or(|bytes| widths.contains(&bytes)))
    }
}
