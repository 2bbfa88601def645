//! The functions that LLVM calls on its own accord when it lowers IR.

macro_rules! libcalls {
    ($($name:ident)*) => {
        pub(crate) fn library_call(name: &str) -> Option<usize> {
            // Only the addresses are taken, so the signatures do not matter.
            #[allow(clashing_extern_declarations)]
            mod declared {
                unsafe extern "C" {
                    $(pub(super) safe fn $name();)*
                }
            }
            match name {
                $(stringify!($name) => Some(declared::$name as *const () as usize),)*
                _ => None,
            }
        }
    };
}

libcalls! {
    memcpy memmove memset memcmp bcmp strlen _Unwind_Resume __stack_chk_fail __clear_cache
    __divti3 __udivti3 __modti3 __umodti3 __multi3 __ashlti3 __ashrti3 __lshrti3 __powidf2 __powisf2
    __fixdfti __fixunsdfti __fixsfti __fixunssfti __floattidf __floatuntidf __floattisf __floatuntisf
    fmod sqrt cbrt pow exp exp2 exp10 ldexp frexp modf log log2 log10 fma fmin fmax
    sin cos tan asin acos atan atan2 sinh cosh tanh sincos
    floor ceil trunc rint nearbyint round roundeven lrint llrint lround llround
    fmodf sqrtf cbrtf powf expf exp2f exp10f ldexpf frexpf modff logf log2f log10f fmaf fminf fmaxf
    sinf cosf tanf asinf acosf atanf atan2f sinhf coshf tanhf sincosf
    floorf ceilf truncf rintf nearbyintf roundf roundevenf lrintf llrintf lroundf llroundf
}
