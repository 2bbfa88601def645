//! The functions that LLVM calls on its own accord: those of its table of runtime calls for Linux,
//! and those that its optimiser puts in place of loops and of other C functions.
//!
//! The common ones are linked in. The others come from the system's shared libraries when an object
//! needs them, so that no program depends on a library, or a version of one, that it never uses.

mod bfloat;
mod copies;

use std::ffi::{CStr, CString};

const LIBC: &CStr = c"libc.so.6";
const LIBM: &CStr = c"libm.so.6";
const LIBGCC: &CStr = c"libgcc_s.so.1";
const LIBATOMIC: &CStr = c"libatomic.so.1";

/// Each is also there with the suffix of any floating-point type.
const MATHEMATICS: &str = "
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs
    fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod frexp ilogb ldexp
    llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward
    pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh tgamma
    trunc";
const FLOAT_SUFFIXES: [&str; 4] = ["", "f", "l", "f128"];
const FLOAT_ENVIRONMENT: &str = "fegetenv fegetmode fesetenv fesetmode";

const C_LIBRARY: &str = "
    __memcpy_chk __memmove_chk __memset_chk __stack_chk_guard __strcpy_chk calloc fputc fputs fwrite
    memccpy memchr mempcpy memrchr putchar puts snprintf sprintf stpcpy stpncpy strcat strchr strcmp
    strcpy strdup strlcpy strncat strncmp strncpy strnlen strrchr wcslen";

/// libgcc's arithmetic is named by an operation, then its operands' modes, then their number.
const OPERATIONS: &str = "
    add ashl ashr clz cmp div eq extend fix fixuns float floatun floatuns ge gt le lshr lt mod mul
    mulo ne neg popcount powi sub trunc udiv umod unord";
const MODES: &str = "qi hi si di ti bf hf sf df xf tf";

pub(crate) fn library_call(name: &str) -> Option<usize> {
    linked_in(name)
        .or_else(|| copies::address_of(name))
        .or_else(|| bfloat::address_of(name))
        .or_else(|| shared_symbol(library_of(name)?, name))
}

fn lists(words: &str, name: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}

fn library_of(name: &str) -> Option<&'static CStr> {
    let mut stems = FLOAT_SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix));
    if stems.any(|stem| lists(MATHEMATICS, stem)) || lists(FLOAT_ENVIRONMENT, name) {
        Some(LIBM)
    } else if lists(C_LIBRARY, name) {
        Some(LIBC)
    } else if name.starts_with("__atomic_") {
        Some(LIBATOMIC)
    } else {
        is_arithmetic(name).then_some(LIBGCC)
    }
}

fn is_arithmetic(name: &str) -> bool {
    let Some(name) = name.strip_prefix("__") else { return false };
    let name = name.trim_end_matches(['2', '3', '4']);
    let is_mode = |mode: &[u8]| str::from_utf8(mode).is_ok_and(|mode| lists(MODES, mode));
    let mut after_operation =
        OPERATIONS.split_whitespace().filter_map(|each| name.strip_prefix(each));
    after_operation.any(|modes| !modes.is_empty() && modes.as_bytes().chunks(2).all(is_mode))
}

/// The library stays loaded, since code may keep the address.
fn shared_symbol(library: &CStr, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: both are C strings, the system's own libraries are safe to load, and the handle is
    // used only if there is one.
    let address = unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        if handle.is_null() {
            return None;
        }
        libc::dlsym(handle, name.as_ptr())
    };
    (!address.is_null()).then(|| address.expose_provenance())
}

macro_rules! linked_in {
    ($($name:ident)*) => {
        fn linked_in(name: &str) -> Option<usize> {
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

linked_in! {
    memcpy memmove memset memcmp bcmp strlen _Unwind_Resume __stack_chk_fail __clear_cache
    __divti3 __udivti3 __modti3 __umodti3 __multi3 __ashlti3 __ashrti3 __lshrti3 __powidf2 __powisf2
    __fixdfti __fixunsdfti __fixsfti __fixunssfti __floattidf __floatuntidf __floattisf __floatuntisf
    __extendhfsf2 __truncsfhf2 __truncdfhf2
    fmod sqrt cbrt pow exp exp2 exp10 ldexp frexp modf log log2 log10 fma fmin fmax
    sin cos tan asin acos atan atan2 sinh cosh tanh sincos
    floor ceil trunc rint nearbyint round roundeven lrint llrint lround llround
    fmodf sqrtf cbrtf powf expf exp2f exp10f ldexpf frexpf modff logf log2f log10f fmaf fminf fmaxf
    sinf cosf tanf asinf acosf atanf atan2f sinhf coshf tanhf sincosf
    floorf ceilf truncf rintf nearbyintf roundf roundevenf lrintf llrintf lroundf llroundf
}
