//! The words for a site table's codes. They are part of the JSON format.

use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType};

/// For a code that a newer parser knows.
const UNKNOWN: &str = "unknown";

pub fn kind(kind: SiteKind) -> &'static str {
    match kind {
        SiteKind::Stackmap => "stackmap",
        SiteKind::Patchpoint => "patchpoint",
        SiteKind::Statepoint => "statepoint",
    }
}

pub fn role(role: Role) -> &'static str {
    match role {
        Role::Plain => "plain",
        Role::Guard => "guard",
        Role::InvalidationPoint => "invalidation_point",
        Role::Poll => "poll",
        Role::RuntimeCall => "runtime_call",
        _ => UNKNOWN,
    }
}

pub fn convention(convention: Convention) -> &'static str {
    match convention {
        Convention::C => "c",
        Convention::AnyReg => "anyreg",
        Convention::Preserving => "preserving",
        _ => UNKNOWN,
    }
}

pub fn value_type(value_type: ValueType) -> &'static str {
    match value_type {
        ValueType::I1 => "i1",
        ValueType::I8 => "i8",
        ValueType::I16 => "i16",
        ValueType::I32 => "i32",
        ValueType::I64 => "i64",
        ValueType::F32 => "f32",
        ValueType::F64 => "f64",
        ValueType::Pointer => "pointer",
        ValueType::Reference => "reference",
        ValueType::FrameStart => "frame_start",
        ValueType::Opaque => "opaque",
        ValueType::Vector8 => "vector8",
        ValueType::Vector16 => "vector16",
        ValueType::Vector32 => "vector32",
        ValueType::Vector64 => "vector64",
        ValueType::References2 => "references2",
        ValueType::References4 => "references4",
        ValueType::References8 => "references8",
        _ => UNKNOWN,
    }
}
