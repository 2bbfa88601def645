//! Conversions to and from `bfloat`, which libgcc lacks before version 13.
//!
//! A `bfloat` is the upper half of a `float`. It travels in the low bits of a vector register, so
//! here it has the type `f32`.

const HALF: u32 = 16;
const QUIET: u32 = 0x40;

extern "C" fn extend(bfloat: f32) -> f32 {
    f32::from_bits(bfloat.to_bits() << HALF)
}

/// Rounds to nearest, and ties to even.
extern "C" fn from_float(float: f32) -> f32 {
    let bits = float.to_bits();
    let upper = bits >> HALF;
    if float.is_nan() {
        return f32::from_bits(upper | QUIET);
    }
    let just_under_half = (1 << (HALF - 1)) - 1;
    f32::from_bits((bits + just_under_half + (upper & 1)) >> HALF)
}

/// Rounding twice could go the wrong way, so an inexact first step is made odd, which is no tie.
extern "C" fn from_double(double: f64) -> f32 {
    let float = double as f32;
    if double.is_nan() || f64::from(float) == double {
        return from_float(float);
    }
    let went_up = f64::from(float).abs() > double.abs();
    let truncated = float.to_bits() - u32::from(went_up);
    from_float(f32::from_bits(truncated | 1))
}

pub(super) fn address_of(name: &str) -> Option<usize> {
    let function = match name {
        "__extendbfsf2" => extend as *const (),
        "__truncsfbf2" => from_float as *const (),
        "__truncdfbf2" => from_double as *const (),
        _ => return None,
    };
    Some(function as usize)
}
