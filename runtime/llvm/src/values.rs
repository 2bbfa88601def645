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

fn scalar_type(ty: Type<'_>) -> Option<ValueType> {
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
    let Some(bytes) = vector_bytes(ty) else { return scalar_type(ty) };
    Some(match (bytes, is_reference(ty)) {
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
    pub(crate) fn of(function: Function<'_>, target: Target, machine_features: &str) -> Self {
        if target != Target::X86_64 {
            return Self::baseline(target);
        }
        let attribute = |name| function.attributes().text(Key::Text(name));
        let features = attribute("target-features").unwrap_or(machine_features);
        // The last mention of a feature decides.
        let has = |name| {
            let mention = features.rsplit(',').find(|feature| feature.get(1..) == Some(name));
            mention.is_some_and(|feature| feature.starts_with('+'))
        };
        let avoids_widest = attribute("min-legal-vector-width").is_some_and(|bits| bits != "512");
        let widest_vector = if has("avx512f") && has("avx512bw") && !avoids_widest {
            64
        } else if has("avx") || has("avx2") || has("avx512f") {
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
