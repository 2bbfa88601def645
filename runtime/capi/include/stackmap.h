// Inline caches, exact GC roots and deoptimization for code compiled by LLVM.
//
// Errors     A function returns STACKMAP_OK, or the kind of error, which stackmap_error_message
//            explains. After an error its outputs are untouched.
// Pointers   Null is an error, except for `data`, `release`, an array whose count is zero, and the
//            argument of a function that frees. An output may not overlap another argument.
// Structs    Zero a struct that starts with `size`, and set that to its sizeof. Zero is the default
//            of each field. The library sets `size` in those that it gives to callbacks.
// Handles    One that a function outputs is yours to free: once, in any order, but not during a call
//            that was given it. What a callback is given lasts until it returns, unless it owns it.
// Threads    A mutator, a fiber, and what a callback is given, stay on their thread. Any thread may
//            use the other handles, and handlers run on every thread that runs managed code.
// Unwinding  No exception or longjmp may leave a callback, or leave stackmap_mutator_call.

#ifndef STACKMAP_H
#define STACKMAP_H

// Made by cbindgen. To update it: UPDATE_HEADER=1 cargo test -p stackmap-capi header

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of the ABI, and the number in the shared library's name. Releases only add to it.
#define STACKMAP_ABI_VERSION 1

// What kind of thing went wrong. Later releases may add kinds.
enum stackmap_error_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_OK = 0,
    // An argument is null or out of range, or a struct has the wrong size.
    STACKMAP_ERROR_BAD_ARGUMENT = 1,
    // The code, its stack maps or its unwind tables are malformed or unsupported.
    STACKMAP_ERROR_BAD_CODE = 2,
    // A symbol is missing, is defined twice, or is out of a relocation's range.
    STACKMAP_ERROR_SYMBOL = 3,
    // A site has no description, or one that disagrees with the code.
    STACKMAP_ERROR_BAD_SITE = 4,
    // A case or signature asks for something that the site cannot do.
    STACKMAP_ERROR_BAD_CASE = 5,
    // The bytes are longer than the site.
    STACKMAP_ERROR_DOES_NOT_FIT = 6,
    // Code memory has run out.
    STACKMAP_ERROR_OUT_OF_MEMORY = 7,
    // A frame cannot be walked, or its roots are unknown.
    STACKMAP_ERROR_UNKNOWN_FRAME = 8,
    // The thread is at a site that may not collect.
    STACKMAP_ERROR_MAY_NOT_COLLECT = 9,
    // The code was invalidated or unloaded, or an assumption that it needs is dead.
    STACKMAP_ERROR_INVALIDATED = 10,
    // The operation is not allowed at this point.
    STACKMAP_ERROR_WRONG_STATE = 11,
    // A callback failed.
    STACKMAP_ERROR_HANDLER = 12,
    // A system call failed.
    STACKMAP_ERROR_SYSTEM = 13,
    // One of the library's own checks failed. It has also written to standard error.
    STACKMAP_ERROR_PANIC = 14,
    // A value was thrown and no landing pad caught it. See `stackmap_catch`.
    STACKMAP_ERROR_THROWN = 15,
    // A stack check failed, and nothing was thrown in its place.
    STACKMAP_ERROR_STACK_OVERFLOW = 16,
    // The fiber that was suspended here is being freed.
    STACKMAP_ERROR_CANCELLED = 17,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_error_kind stackmap_error_kind;
#else
typedef uint32_t stackmap_error_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How code is mapped.
enum stackmap_mapping
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Twice, so that no page is both writable and executable.
    STACKMAP_MAPPING_DUAL = 0,
    // Once, and writable only while it is patched. Debuggers can set breakpoints in it.
    STACKMAP_MAPPING_PRIVATE = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_mapping stackmap_mapping;
#else
typedef uint32_t stackmap_mapping;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How other threads are made to see changed code.
enum stackmap_barrier
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_BARRIER_MEMBARRIER = 0,
    // Much slower, for hosts that refuse `membarrier`.
    STACKMAP_BARRIER_MIGRATION = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_barrier stackmap_barrier;
#else
typedef uint32_t stackmap_barrier;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of an argument, a result or a live value. The numbers are those of the site table.
enum stackmap_value_type
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // No value.
    STACKMAP_TYPE_NONE = 0,
    STACKMAP_TYPE_I1 = 1,
    STACKMAP_TYPE_I8 = 2,
    STACKMAP_TYPE_I16 = 3,
    STACKMAP_TYPE_I32 = 4,
    STACKMAP_TYPE_I64 = 5,
    STACKMAP_TYPE_F32 = 6,
    STACKMAP_TYPE_F64 = 7,
    // A pointer that the collector ignores.
    STACKMAP_TYPE_POINTER = 8,
    // `ptr addrspace(1)`
    STACKMAP_TYPE_REFERENCE = 9,
    // In a description, a constant that starts an inlined frame's values.
    STACKMAP_TYPE_FRAME_START = 10,
    // In a description, an argument or result that cannot be located.
    STACKMAP_TYPE_OPAQUE = 11,
    // Vectors of this many bytes.
    STACKMAP_TYPE_VECTOR8 = 16,
    STACKMAP_TYPE_VECTOR16 = 17,
    STACKMAP_TYPE_VECTOR32 = 18,
    STACKMAP_TYPE_VECTOR64 = 19,
    // Vectors of this many references.
    STACKMAP_TYPE_REFERENCES2 = 25,
    STACKMAP_TYPE_REFERENCES4 = 26,
    STACKMAP_TYPE_REFERENCES8 = 27,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_value_type stackmap_value_type;
#else
typedef uint32_t stackmap_value_type;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a frame is being deoptimized.
enum stackmap_deopt_reason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A guard failed.
    STACKMAP_DEOPT_GUARD = 0,
    // Its code was invalidated, and it has reached an invalidation point.
    STACKMAP_DEOPT_INVALIDATION_POINT = 1,
    // Its code was invalidated, and a call that it made has returned.
    STACKMAP_DEOPT_RETURN = 2,
    // Its code was invalidated, and a call that it made has thrown.
    STACKMAP_DEOPT_THROW = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_deopt_reason stackmap_deopt_reason;
#else
typedef uint32_t stackmap_deopt_reason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The intrinsic that made a site.
enum stackmap_site_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_SITE_STACKMAP = 0,
    STACKMAP_SITE_PATCHPOINT = 1,
    STACKMAP_SITE_STATEPOINT = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_site_kind stackmap_site_kind;
#else
typedef uint32_t stackmap_site_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What one step of a case does. A case has up to four guards, then a program, a store, a
// transition, and a load, constant or call, each optional. They run in that order, whatever the
// array's. Where a step has a value, `type` and `bits` give it.
enum stackmap_op
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Requires that `argument & mask == bits`.
    STACKMAP_WHEN_TAG = 1,
    // Requires that `argument` is the value.
    STACKMAP_WHEN_SAME = 2,
    // Requires that the word at `argument + offset` is the value, which has 32 or 64 bits.
    STACKMAP_WHEN_FIELD = 3,
    // Gives the field at `argument + offset` as the result.
    STACKMAP_LOAD = 4,
    // Gives the field at `*(argument + pointer) + offset` as the result.
    STACKMAP_LOAD_THROUGH = 5,
    // Writes the argument `source` to `argument + offset`, with no write barrier.
    STACKMAP_STORE = 6,
    // Writes the argument `source` to `*(argument + pointer) + offset`.
    STACKMAP_STORE_THROUGH = 7,
    // Writes the value to `argument + offset`, after any store.
    STACKMAP_TRANSITION = 8,
    // Gives the value as the result.
    STACKMAP_CONSTANT = 9,
    // Calls the address `bits` with the site's arguments. If it is in loaded code or is a lazy
    // stub, the case goes with that.
    STACKMAP_CALL = 10,
    // Lets `stackmap_runtime_clear_caches` remove the case by the key `bits`. Up to four.
    STACKMAP_DEPENDS_ON = 11,
    // Says that the case is right for every site with the selector `bits`, so that megamorphic
    // sites share a table for it.
    STACKMAP_SHARED_BY = 12,
    // Makes the last value, which must be a reference, weak.
    STACKMAP_WEAK = 13,
    // Goes on with the `stackmap_steps` whose address is `bits`.
    STACKMAP_THEN = 14,
    // Gives the case the word `bits`, to find again in `stackmap_site_cases`.
    STACKMAP_LABELLED = 15,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_op stackmap_op;
#else
typedef uint32_t stackmap_op;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Whether a reference that code holds keeps its object alive.
enum stackmap_strength
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_STRENGTH_STRONG = 0,
    // If the object dies, the case is removed or the code is invalidated.
    STACKMAP_STRENGTH_WEAK = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_strength stackmap_strength;
#else
typedef uint32_t stackmap_strength;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Which references a collection has to see.
enum stackmap_collection
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_COLLECTION_FULL = 0,
    // Those that have not been found to be old since they were added.
    STACKMAP_COLLECTION_MINOR = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_collection stackmap_collection;
#else
typedef uint32_t stackmap_collection;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a site does now.
enum stackmap_cache_state
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It cannot hold a cache, or its code is unloaded.
    STACKMAP_CACHE_NONE = 0,
    STACKMAP_CACHE_EMPTY = 1,
    STACKMAP_CACHE_MONOMORPHIC = 2,
    STACKMAP_CACHE_POLYMORPHIC = 3,
    STACKMAP_CACHE_MEGAMORPHIC = 4,
    // It keeps losing its cases, so it ignores new ones for a while.
    STACKMAP_CACHE_BACKING_OFF = 5,
    // It runs the VM's own bytes.
    STACKMAP_CACHE_CUSTOM = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_cache_state stackmap_cache_state;
#else
typedef uint32_t stackmap_cache_state;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a term's `bits` are.
enum stackmap_term_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A constant integer or address.
    STACKMAP_TERM_INTEGER = 0,
    // The index of one of the site's arguments. A narrow integer is extended with zeros, and a
    // `float` becomes a `double`.
    STACKMAP_TERM_ARGUMENT = 1,
    // Those of a constant `double`.
    STACKMAP_TERM_FLOAT = 2,
    // A constant reference, which the collector is shown.
    STACKMAP_TERM_REFERENCE = 3,
    // The same, but the case is removed if nothing else keeps the object alive.
    STACKMAP_TERM_WEAK = 4,
    // What an earlier operation gave.
    STACKMAP_TERM_RESULT = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_term_kind stackmap_term_kind;
#else
typedef uint32_t stackmap_term_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What is in memory. An integer is extended to 64 bits when it is loaded, and a float to a `double`.
enum stackmap_scalar
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_SCALAR_U8 = 1,
    STACKMAP_SCALAR_I8 = 2,
    STACKMAP_SCALAR_U16 = 3,
    STACKMAP_SCALAR_I16 = 4,
    STACKMAP_SCALAR_U32 = 5,
    STACKMAP_SCALAR_I32 = 6,
    // Also a pointer that the collector ignores.
    STACKMAP_SCALAR_I64 = 7,
    STACKMAP_SCALAR_F32 = 8,
    STACKMAP_SCALAR_F64 = 9,
    STACKMAP_SCALAR_REFERENCE = 10,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_scalar stackmap_scalar;
#else
typedef uint32_t stackmap_scalar;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Arithmetic on two integers. A shift is by a constant below 64. The checked operators are guards
// that miss on signed overflow; those for 32 bits extend their result with its sign.
enum stackmap_operator
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_ADD = 1,
    STACKMAP_SUBTRACT = 2,
    STACKMAP_AND = 3,
    STACKMAP_OR = 4,
    STACKMAP_XOR = 5,
    STACKMAP_SHIFT_LEFT = 6,
    STACKMAP_SHIFT_RIGHT = 7,
    STACKMAP_SHIFT_RIGHT_SIGNED = 8,
    STACKMAP_CHECKED_ADD = 9,
    STACKMAP_CHECKED_SUBTRACT = 10,
    STACKMAP_CHECKED_ADD32 = 11,
    STACKMAP_CHECKED_SUBTRACT32 = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_operator stackmap_operator;
#else
typedef uint32_t stackmap_operator;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A comparison of two integers. Below and above are unsigned; less and greater are signed.
enum stackmap_condition
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_EQUAL = 1,
    STACKMAP_UNEQUAL = 2,
    STACKMAP_BELOW = 3,
    STACKMAP_BELOW_OR_EQUAL = 4,
    STACKMAP_ABOVE = 5,
    STACKMAP_ABOVE_OR_EQUAL = 6,
    STACKMAP_LESS = 7,
    STACKMAP_LESS_OR_EQUAL = 8,
    STACKMAP_GREATER = 9,
    STACKMAP_GREATER_OR_EQUAL = 10,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_condition stackmap_condition;
#else
typedef uint32_t stackmap_condition;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A change of type.
enum stackmap_conversion
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // These keep the low bits of an integer, as if it were stored and loaded as that type.
    STACKMAP_NARROW_U8 = 1,
    STACKMAP_NARROW_I8 = 2,
    STACKMAP_NARROW_U16 = 3,
    STACKMAP_NARROW_I16 = 4,
    STACKMAP_NARROW_U32 = 5,
    STACKMAP_NARROW_I32 = 6,
    STACKMAP_NARROW_I64 = 7,
    // From a signed integer to the nearest float.
    STACKMAP_INTEGER_TO_FLOAT = 8,
    // A guard: it misses unless the float is exactly a signed integer of 32 bits, and not minus zero.
    STACKMAP_FLOAT_TO_INTEGER = 9,
    STACKMAP_BITS_TO_FLOAT = 10,
    STACKMAP_FLOAT_TO_BITS = 11,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_conversion stackmap_conversion;
#else
typedef uint32_t stackmap_conversion;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Which events are reported. Each level includes those before it.
enum stackmap_event_level
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A pause is kept waiting, or code memory has run out.
    STACKMAP_EVENT_WARN = 0,
    // Loads, changes of a site's state, pauses, invalidations and deoptimizations.
    STACKMAP_EVENT_DEBUG = 1,
    // Each miss and each patch.
    STACKMAP_EVENT_TRACE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_event_level stackmap_event_level;
#else
typedef uint32_t stackmap_event_level;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The byte order of a section.
enum stackmap_endian
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_ENDIAN_LITTLE = 0,
    STACKMAP_ENDIAN_BIG = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_endian stackmap_endian;
#else
typedef uint32_t stackmap_endian;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How to find a value.
enum stackmap_location_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It is in the register, from bit `operand` up.
    STACKMAP_LOCATION_REGISTER = 1,
    // It is the register plus `operand`: the address of an alloca.
    STACKMAP_LOCATION_DIRECT = 2,
    // It is in memory, at the register plus `operand`.
    STACKMAP_LOCATION_INDIRECT = 3,
    // It is `operand`, truncated to the value's type.
    STACKMAP_LOCATION_CONSTANT = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_location_kind stackmap_location_kind;
#else
typedef uint32_t stackmap_location_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Something that compiled code takes to be true without checking.
typedef struct stackmap_assumption stackmap_assumption;

// Code that has been loaded or registered.
typedef struct stackmap_code stackmap_code;

// A function that runs on a stack of its own, and may suspend from any depth.
typedef struct stackmap_fiber stackmap_fiber;

// Something to call.
typedef struct stackmap_function stackmap_function;

// Makes one thread run a callback.
typedef struct stackmap_interrupter stackmap_interrupter;

// A fixed address for a function whose code comes and goes.
typedef struct stackmap_lazy_stub stackmap_lazy_stub;

// A thread that is attached to a runtime. A pause waits for every one, so it must poll now and
// then, and wait for other threads only inside `stackmap_mutator_blocking`.
typedef struct stackmap_mutator stackmap_mutator;

// Every attached thread, stopped until this is freed. Any thread may use it or free it.
typedef struct stackmap_pause stackmap_pause;

// Loaded code, its caches, and the threads that run it.
typedef struct stackmap_runtime stackmap_runtime;

// A patchpoint, a statepoint with patch bytes, a stackmap or a guard. Any thread may change it
// while others run it. Once its code is unloaded, changes are errors.
typedef struct stackmap_site stackmap_site;

// The runtime's record of a stack that is not a thread's own. While it is suspended it keeps its
// code loaded, but its references are not roots: see `stackmap_world_for_each_root_of`.
typedef struct stackmap_stack stackmap_stack;

// A short program, for `STACKMAP_THEN`. Every guard must come before the first effect. Offsets are
// in bytes. Once one of its functions has failed, so does any use of it, so it is enough to check
// the call that adds the case. One thread uses it at a time.
typedef struct stackmap_steps stackmap_steps;

// An attached thread that is standing still, in a pause or a handshake. Any thread may use it.
typedef struct stackmap_stopped_thread stackmap_stopped_thread;

// The arguments or live values of a frame. Each is read when asked for, so read a reference again
// after anything that may collect.
typedef struct stackmap_values stackmap_values;

// Every attached thread, stopped.
typedef struct stackmap_world stackmap_world;

// The settings of a runtime.
typedef struct {
    size_t size;
    stackmap_mapping mapping;
    stackmap_barrier barrier;
    // Never change an instruction that a running thread may reach. Hits are slower.
    bool data_only_patching;
    // Name functions and stubs in `/tmp/perf-PID.map`. This selects the private mapping.
    bool perf_map;
    // Show loaded objects to GDB.
    bool gdb;
    // How many cases a site holds before it is megamorphic: 4 by default, and at most 16.
    size_t polymorphic_limit;
    // The most bytes of loaded code, data and stubs. There is no limit by default.
    size_t code_limit;
    // For a VM's own tests: compare replies, cases and roots with the site table. A reply must
    // then have its result's type, unless that is an integer, a pointer or a reference.
    bool checked;
    // Copy functions and stubs, with their line numbers, to `/tmp/jit-PID.dump`, for
    // `perf inject --jit`. This too selects the private mapping.
    bool jitdump;
} stackmap_options;

// A snapshot of a runtime's mode and use of memory.
typedef struct {
    size_t size;
    stackmap_mapping mapping;
    stackmap_barrier barrier;
    // The bytes of loaded code, its data, and stubs.
    size_t code_bytes;
    // How many bodies of code are in memory, including the retired ones.
    size_t modules;
    // How many have been freed or invalidated, but may still be on a stack.
    size_t retired_modules;
    // How many threads are attached.
    size_t threads;
    // How often the world has been stopped, for any reason.
    uint64_t pauses;
    // The time from asking for a pause until every thread had stopped, summed over those pauses.
    uint64_t nanoseconds_to_stop;
    // The longest of those times.
    uint64_t most_nanoseconds_to_stop;
} stackmap_status;

// The address of a global, a leaf function, a lazy stub, or a function of other code.
typedef struct {
    const char *name;
    size_t address;
} stackmap_symbol;

// A site at which no case matched.
typedef struct {
    size_t size;
    const void *internal;
    const stackmap_mutator *mutator;
    const stackmap_values *arguments;
    // The site's live values.
    const stackmap_values *values;
    uint64_t site_id;
} stackmap_miss;

// A value of compiled code.
typedef struct {
    stackmap_value_type type;
    // A scalar's bits, extended with zeros, or a vector's first 8 bytes.
    uint64_t bits;
    // The rest of a vector.
    uint64_t more_bits[7];
} stackmap_value;

// What a handler tells the managed code that called it. A handler that returns an error drops the
// managed frames instead, and the error comes out of `stackmap_mutator_call`.
typedef struct {
    size_t size;
    // The result. It starts as a zero `i64`, so for any scalar it is enough to set `bits`.
    stackmap_value value;
    // If it is set, the call goes on to the function at this address, with its arguments. The
    // function must still be loaded when the handler returns.
    size_t forward;
    // If it is set, the call throws the reference in `value.bits`.
    bool throws;
} stackmap_reply;

typedef stackmap_error_kind (*stackmap_miss_handler)(void *data,
                                                     const stackmap_miss *miss,
                                                     stackmap_reply *reply);

// A frame that will not run again. The handler finishes its work, and replies with its result.
typedef struct {
    size_t size;
    const void *internal;
    const stackmap_mutator *mutator;
    // The frame's state. The references in it are roots until the handler returns.
    const stackmap_values *values;
    // The site that it is at. It is null at an ordinary call.
    const stackmap_site *site;
    stackmap_deopt_reason reason;
    uint64_t site_id;
} stackmap_deopt;

typedef stackmap_error_kind (*stackmap_deopt_handler)(void *data,
                                                      const stackmap_deopt *deopt,
                                                      stackmap_reply *reply);

// The kind, size and types of the sites with one ID, for code that has no site table.
typedef struct {
    size_t size;
    stackmap_site_kind kind;
    // A patchpoint's size, a statepoint's patch bytes or a stackmap's shadow.
    uint32_t bytes;
    // The patchpoint has the convention `anyregcc`, not C.
    bool anyreg;
    // The statepoint is a call of `llvm.experimental.deoptimize`, without patch bytes.
    bool guard;
    // The stackmap is where invalidated code deoptimizes.
    bool invalidation_point;
    // The statepoint's values are the state with which it deoptimizes when it is returned to.
    bool deopt_state;
    stackmap_value_type returns;
    const stackmap_value_type *arguments;
    size_t argument_count;
    // The types of the live values. Without them, each is read by the size of its location.
    const stackmap_value_type *values;
    size_t value_count;
    // How many references each of the statepoint's GC allocas holds.
    const uint32_t *allocas;
    size_t alloca_count;
    // What the site calls in place of the miss handler, or zero.
    size_t target;
} stackmap_site_description;

// Called once, on any thread, when the library has no more use for `data`. That may be before the
// function that was given it returns, as it is after an error.
typedef void (*stackmap_release)(void *data);

// A call from managed code into the VM, in progress.
typedef struct {
    size_t size;
    const stackmap_mutator *mutator;
    // The references among them are roots.
    const stackmap_values *arguments;
} stackmap_call;

typedef stackmap_error_kind (*stackmap_call_handler)(void *data,
                                                     const stackmap_call *call,
                                                     stackmap_reply *reply);

// What a body of code is linked to, and who answers when it misses or deoptimizes.
typedef struct {
    size_t size;
    const stackmap_symbol *symbols;
    size_t symbol_count;
    // What the code relies on. If one has already failed, loading is refused.
    const stackmap_assumption *const *assumptions;
    size_t assumption_count;
    // Handles the misses of every site that has no target. It may be null.
    stackmap_miss_handler on_miss;
    // Finishes the work of frames that deoptimize. It may be null if none can.
    stackmap_deopt_handler on_deopt;
    // Describes an ID in code that has no site table, or returns null. The description is copied
    // before the next call. It may be null.
    const stackmap_site_description *(*describe)(void *data, uint64_t id);
    // For each of the callbacks.
    void *data;
    // Called once for each use of these options, unless their `size` is refused.
    stackmap_release release;
    // Answers a stack check that fails, as by throwing. Without it, the call into managed code
    // fails with `STACKMAP_ERROR_STACK_OVERFLOW`.
    stackmap_call_handler on_stack_overflow;
    // The host's thread-local variables that the code uses, each with the address of the calling
    // thread's copy.
    const stackmap_symbol *thread_locals;
    size_t thread_local_count;
} stackmap_load_options;

// One step of a case. Arguments are named by their index at the site, and offsets are in bytes.
typedef struct {
    stackmap_op op;
    uint8_t argument;
    uint8_t source;
    int32_t pointer;
    int32_t offset;
    // The collector is shown a `STACKMAP_TYPE_REFERENCE`.
    stackmap_value_type type;
    uint64_t bits;
    uint64_t mask;
} stackmap_step;

// The address and signature of a C function.
typedef struct {
    size_t size;
    size_t address;
    // All of them: scalars, and vectors of up to 16 bytes.
    const stackmap_value_type *parameters;
    size_t parameter_count;
    stackmap_value_type returns;
    // Run it as `stackmap_mutator_blocking` would, so that pauses go ahead without it. Objects may
    // then move at any moment, so it cannot take or return a reference.
    bool blocking;
} stackmap_native_function;

// A managed frame on a stack that is standing still.
typedef struct {
    size_t size;
    // The `stackmap_current_thread` of the thread whose stack it is on.
    uint64_t thread;
    // Which `stackmap_mutator_call` it runs under: 0 for its thread's newest, then 1, and so on.
    size_t activation;
    // The address at which it will go on.
    size_t return_address;
    size_t function_address;
    // It is null if the symbol was stripped.
    const char *function_name;
    // The ID of the site that it is at. It is null if the call has no record.
    const uint64_t *site_id;
    // The site's live values.
    const stackmap_values *values;
} stackmap_frame;

typedef void (*stackmap_frame_visitor)(void *data, const stackmap_frame *frame);

// Returns true to end the walk.
typedef bool (*stackmap_frame_finder)(void *data, const stackmap_frame *frame);

// What a fiber runs. `value` is that of the first resume.
typedef stackmap_error_kind (*stackmap_fiber_body)(void *data,
                                                   const stackmap_mutator *mutator,
                                                   uint64_t value,
                                                   uint64_t *result);

// Slots that hold references. They last until the pause or handshake ends. Any thread may store
// new addresses in them until then, and the derived pointers follow at that point.
typedef struct {
    uint64_t *const *slots;
    size_t count;
} stackmap_roots;

// A thread that a pause is waiting for.
typedef struct {
    size_t size;
    // Its `stackmap_current_thread`.
    uint64_t thread;
    // What it gave to `stackmap_mutator_set_data`.
    size_t thread_data;
    // It is in managed code or a leaf function, and not in the VM's own code.
    bool is_in_managed_code;
    // Where its stack last went into or out of managed code, or zero.
    size_t last_address;
    // All of that, and the name of that function, as a sentence for a log.
    const char *description;
} stackmap_straggler;

// Returns false if the object is dead. Otherwise it stores any new address, and sets `is_old` if
// minor collections will leave the object alone.
typedef bool (*stackmap_reference_updater)(void *data, uint64_t *reference, bool *is_old);

// A snapshot of a site.
typedef struct {
    size_t size;
    // The ID that the front end gave it. Inlining and unrolling make several sites with one ID.
    uint64_t id;
    // The address of its first byte.
    size_t address;
    // How many bytes it reserves.
    size_t bytes;
    stackmap_site_kind kind;
    stackmap_cache_state state;
    // How often it has missed or deoptimized.
    uint64_t count;
    // Where the VM's own bytes jump to in order to miss, or zero if it cannot hold a cache.
    size_t miss_address;
    // How many cases it has lost or not taken, for any reason but a reset.
    uint64_t lost_cases;
} stackmap_site_info;

// A case, and the site that it is for.
typedef struct {
    const stackmap_site *site;
    const stackmap_step *steps;
    size_t step_count;
} stackmap_site_case;

// What an operation reads or gives.
typedef struct {
    stackmap_term_kind kind;
    uint64_t bits;
} stackmap_term;

// One of a site's cases, as it is now.
typedef struct {
    // What `STACKMAP_LABELLED` gave it, or zero.
    uint64_t label;
    // False unless the site is counting, and for a case in a megamorphic site's table.
    bool has_hits;
    // Threads that hit together may lose counts.
    uint64_t hits;
    // One line for each thing that it does.
    const char *text;
    // The instructions that it alone makes with the site's registers, at the site's address.
    const uint8_t *machine_code;
    size_t machine_code_bytes;
} stackmap_cached_case;

// Outputs the function that a lazy stub stands for. The library frees that handle, and the VM
// keeps its code.
typedef stackmap_error_kind (*stackmap_compiler)(void *data,
                                                 const stackmap_call *call,
                                                 stackmap_function **function);

// Where one value is at a site.
typedef struct {
    stackmap_location_kind kind;
    // The size of the register or slot.
    uint16_t bytes;
    uint16_t dwarf_register;
    int64_t operand;
} stackmap_location;

// A register that is live after a patchpoint.
typedef struct {
    uint16_t dwarf_register;
    uint8_t bytes;
} stackmap_live_out;

// The locations of the values at one site.
typedef struct {
    size_t size;
    const void *internal;
    // Which of the section's tables it is in. A linked file has one for each object.
    size_t table;
    // As the section holds it, so zero before relocation.
    uint64_t function_address;
    // The size of the function's frame, or `UINT64_MAX` if that varies.
    uint64_t stack_size;
    uint64_t id;
    // The distance from the start of the function.
    uint32_t offset;
    // LLVM had too many values to record, and recorded none.
    bool is_overflow;
    const stackmap_location *locations;
    size_t location_count;
    const stackmap_live_out *live_outs;
    size_t live_out_count;
} stackmap_record;

// A record that is read as a statepoint's. The arrays are parts of its `locations`.
typedef struct {
    size_t size;
    // LLVM's number for the calling convention.
    uint32_t convention;
    uint64_t flags;
    const stackmap_location *deopt_values;
    size_t deopt_value_count;
    const stackmap_location *allocas;
    size_t alloca_count;
} stackmap_statepoint;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives the reference that this thread's last error threw, at its current address, and forgets
// that error. Until then, or until the next error, the reference is a root. Each fiber has a last
// error of its own, but stacks that the VM switches by itself share their thread's.
stackmap_error_kind stackmap_catch(uint64_t *thrown);

// The `STACKMAP_ABI_VERSION` of the library.
uint32_t stackmap_abi_version(void);

// Explains this thread's last error, in UTF-8. It is valid until the next, and never null.
const char *stackmap_error_message(void);

// Makes an error of the kind `STACKMAP_ERROR_HANDLER`, for a callback to return.
stackmap_error_kind stackmap_fail(const char *message);

// Makes a runtime.
stackmap_error_kind stackmap_runtime_new(const stackmap_options *options,
                                         stackmap_runtime **runtime);

// Frees the handle. The runtime lasts until its code, mutators and lazy stubs are freed too.
void stackmap_runtime_free(stackmap_runtime *runtime);

// Fills in `status`, and lowers its `size` to what this library knows.
stackmap_error_kind stackmap_runtime_status(const stackmap_runtime *runtime,
                                            stackmap_status *status);

// Makes an assumption, which holds until it is invalidated.
stackmap_error_kind stackmap_runtime_assumption(const stackmap_runtime *runtime,
                                                stackmap_assumption **assumption);

// Says whether it has not been invalidated.
stackmap_error_kind stackmap_assumption_is_valid(const stackmap_assumption *assumption,
                                                 bool *is_valid);

// Invalidates it and all code that was loaded under it, whose frames then deoptimize. It may stop
// the world. Call it before changing what was assumed, and make no change after an error.
stackmap_error_kind stackmap_assumption_invalidate(const stackmap_assumption *assumption);

// Frees the handle, and invalidates nothing.
void stackmap_assumption_free(stackmap_assumption *assumption);

// Loads and links a relocatable ELF object, and prepares its sites. The object is not used afterwards.
//
// Its stack maps must be true of it, and each symbol must be what it takes it for. Enter it only
// through `stackmap_mutator_call`, and call no address in it once it is freed or invalidated.
stackmap_error_kind stackmap_runtime_load(const stackmap_runtime *runtime,
                                          const void *object,
                                          size_t object_bytes,
                                          const stackmap_load_options *options,
                                          stackmap_code **code);

// Registers the executable or shared library that holds `address`, and prepares its sites in place.
//
// The rules of `stackmap_runtime_load` hold. Also, no thread may run its managed code until this
// returns, and it must stay mapped until `stackmap_code_unload` has succeeded.
stackmap_error_kind stackmap_runtime_register_linked(const stackmap_runtime *runtime,
                                                     size_t address,
                                                     const stackmap_load_options *options,
                                                     stackmap_code **code);

// As `stackmap_runtime_register_linked`, for the executable and each shared library that has stack
// maps and is not yet registered. `receive` owns each one's code, and freeing that unregisters
// the file, so keep it while the code may run. After an error there is none. No library may be closed during the call.
stackmap_error_kind stackmap_runtime_register_process(const stackmap_runtime *runtime,
                                                      const stackmap_load_options *options,
                                                      void (*receive)(void *data,
                                                                      stackmap_code *code),
                                                      void *data);

// As `stackmap_runtime_register_linked`, for one object that another JIT has finalized. The
// addresses are those of its `.llvm_stackmaps`, its `.eh_frame` and its `.note.stackmap`, or zero
// if it has no such note. The code's pages must keep the protection that they have now.
stackmap_error_kind stackmap_runtime_register_jit(const stackmap_runtime *runtime,
                                                  size_t stack_maps,
                                                  size_t eh_frame,
                                                  size_t site_table,
                                                  const stackmap_load_options *options,
                                                  stackmap_code **code);

// Finds a function. Calling it is an error once the code is freed or invalidated.
stackmap_error_kind stackmap_code_function(const stackmap_code *code,
                                           const char *name,
                                           stackmap_function **function);

// Finds the address of a function or an exported global.
stackmap_error_kind stackmap_code_symbol(const stackmap_code *code,
                                         const char *name,
                                         size_t *address);

// Gives each site, in order of address, to `receive`, which owns it.
stackmap_error_kind stackmap_code_sites(const stackmap_code *code,
                                        void (*receive)(void *data, stackmap_site *site),
                                        void *data);

// Says whether it has been neither invalidated nor unloaded.
stackmap_error_kind stackmap_code_is_valid(const stackmap_code *code, bool *is_valid);

// Works out how to walk all of its frames now, and gives the errors that a walk would meet later.
stackmap_error_kind stackmap_code_prepare_frames(const stackmap_code *code);

// Invalidates it, as if an assumption of its own had failed.
stackmap_error_kind stackmap_code_invalidate(const stackmap_code *code);

// Unloads it now, stopping the world if need be. Do this before `dlclose`, or before another JIT
// frees it. It is an error if the code still has a frame, or other code is linked to it: keep it
// mapped, and try again later.
stackmap_error_kind stackmap_code_unload(const stackmap_code *code);

// Frees the handle. The code can no longer be called, and is unloaded once it has no frames.
void stackmap_code_free(stackmap_code *code);

// The function at `address`, such as a linked one or a lazy stub. Calling it does not notice if
// it has been unloaded, but a lazy stub that is given it does.
stackmap_error_kind stackmap_function_from_address(size_t address, stackmap_function **function);

// Gives its address.
stackmap_error_kind stackmap_function_address(const stackmap_function *function, size_t *address);

// Frees the handle, and not the code.
void stackmap_function_free(stackmap_function *function);

// Attaches the current thread, or gives another handle if it is attached already.
stackmap_error_kind stackmap_runtime_attach(const stackmap_runtime *runtime,
                                            stackmap_mutator **mutator);

// Frees the handle. The thread detaches with its last one, or when it exits.
void stackmap_mutator_free(stackmap_mutator *mutator);

// Calls a function of the C convention whose arguments and result are integers, pointers or
// references. If a handler fails, the managed frames are dropped and its error is returned.
// `result` may be one of the arguments.
stackmap_error_kind stackmap_mutator_call(const stackmap_mutator *mutator,
                                          const stackmap_function *function,
                                          const uint64_t *arguments,
                                          size_t argument_count,
                                          uint64_t *result);

// As `stackmap_mutator_call`, also for floats, and vectors of up to 16 bytes.
stackmap_error_kind stackmap_mutator_call_typed(const stackmap_mutator *mutator,
                                                const stackmap_function *function,
                                                const stackmap_value *arguments,
                                                size_t argument_count,
                                                stackmap_value_type result_type,
                                                stackmap_value *result);

// Lets a pause that another thread has asked for go ahead. References that native code holds may
// be stale afterwards.
stackmap_error_kind stackmap_mutator_poll(const stackmap_mutator *mutator);

// Runs `wait` without holding up other threads' pauses, so it must not touch the heap or read
// values. In the handler of a patchpoint it does hold them up.
stackmap_error_kind stackmap_mutator_blocking(const stackmap_mutator *mutator,
                                              void (*wait)(void *data),
                                              void *data);

// Defines a function that managed code calls by `name`, with the C convention, and that may
// collect. It lives as long as the runtime. `function` is for calling it yourself.
stackmap_error_kind stackmap_runtime_define(const stackmap_runtime *runtime,
                                            const char *name,
                                            const stackmap_value_type *parameters,
                                            size_t parameter_count,
                                            stackmap_call_handler handler,
                                            void *data,
                                            stackmap_release release,
                                            stackmap_function **function);

// As `stackmap_site_add`. But if caches have been cleared since the miss began, a case that
// depends on a key is dropped, since it may come from stale facts.
stackmap_error_kind stackmap_miss_add(const stackmap_miss *miss,
                                      const stackmap_step *steps,
                                      size_t step_count);

// Gives the site that missed.
stackmap_error_kind stackmap_miss_site(const stackmap_miss *miss, stackmap_site **site);

// Reads what the call returned, for `STACKMAP_DEOPT_RETURN`, or threw, for `STACKMAP_DEOPT_THROW`.
// A reference is a root. If there is no result, its type is `STACKMAP_TYPE_NONE`.
stackmap_error_kind stackmap_deopt_pending_result(const stackmap_deopt *deopt,
                                                  stackmap_value *result);

// Makes all the frame's references null, so that a handler which has copied them and runs on for
// long does not keep them alive. The collector must accept a root that is zero.
stackmap_error_kind stackmap_deopt_release_values(const stackmap_deopt *deopt);

// As `stackmap_deopt_release_values`, for the `arguments` of a call or a miss, which must not then
// be forwarded. It does nothing at a site whose convention preserves its arguments.
stackmap_error_kind stackmap_call_release_arguments(const stackmap_values *arguments);

// As `stackmap_runtime_define`, for a function that is called with its own arguments. Code with a
// site table is refused unless its calls have just that signature.
//
// The function may do what a handler may, with a mutator that it keeps or attaches for. The objects
// that it is passed stay alive until it returns, but it has copies of the references, which no
// collector updates. So before anything that may move them, it must put those that it still needs
// among the VM's own roots. No exception or longjmp may leave it.
stackmap_error_kind stackmap_runtime_define_native(const stackmap_runtime *runtime,
                                                   const char *name,
                                                   const stackmap_native_function *native,
                                                   stackmap_function **function);

// Says how many there are.
stackmap_error_kind stackmap_values_len(const stackmap_values *values, size_t *len);

// Reads one.
stackmap_error_kind stackmap_values_get(const stackmap_values *values,
                                        size_t index,
                                        stackmap_value *value);

// Reads the bits of one.
stackmap_error_kind stackmap_values_bits(const stackmap_values *values,
                                         size_t index,
                                         uint64_t *bits);

// Takes deoptimization state apart into the frames that were inlined, outermost first. State that
// is not split is one frame with ID 0.
stackmap_error_kind stackmap_values_frames(const stackmap_values *values,
                                           void (*visit)(void *data,
                                                         uint32_t id,
                                                         const stackmap_values *values),
                                           void *data);

// Gives the number by which frames name the calling thread.
stackmap_error_kind stackmap_current_thread(uint64_t *thread);

// Visits this thread's managed frames, newest first.
stackmap_error_kind stackmap_mutator_for_each_frame(const stackmap_mutator *mutator,
                                                    stackmap_frame_visitor visit,
                                                    void *data);

// Stops all attached threads, runs `work`, lets them go on, and passes on any error of its. It is
// refused in the handler of a patchpoint, in a leaf function, and during this thread's own pause.
stackmap_error_kind stackmap_mutator_stop_the_world(const stackmap_mutator *mutator,
                                                    stackmap_error_kind (*work)(void *data,
                                                                                const stackmap_world *world),
                                                    void *data);

// Visits each root once, then moves derived pointers with their bases. `visit` may store the
// object's new address. If a frame's roots are unknown, that is an error and none is visited.
stackmap_error_kind stackmap_world_for_each_root(const stackmap_world *world,
                                                 void (*visit)(void *data, uint64_t *root),
                                                 void *data);

// As `stackmap_world_for_each_root`, with all the roots at once. Other threads may work on them
// until `work` returns.
stackmap_error_kind stackmap_world_root_set(const stackmap_world *world,
                                            void (*work)(void *data,
                                                         uint64_t *const *roots,
                                                         size_t count),
                                            void *data);

// Visits the managed frames of every thread, each thread's from newest to oldest.
stackmap_error_kind stackmap_world_for_each_frame(const stackmap_world *world,
                                                  stackmap_frame_visitor visit,
                                                  void *data);

// Shows each object that a case or a variable holds, once. `update` stores its new address and
// returns true, or returns false if it is dead. See also `stackmap_world_update_references`.
stackmap_error_kind stackmap_world_update_cache_references(const stackmap_world *world,
                                                           bool (*update)(void *data,
                                                                          uint64_t *reference),
                                                           void *data);

// Makes an error of the kind `STACKMAP_ERROR_THROWN`. A handler, a lazy compiler, an interrupt or a
// fiber that returns it throws `reference`. A handler that has a reply can set `throws` instead,
// which is quicker.
stackmap_error_kind stackmap_mutator_throw(const stackmap_mutator *mutator, uint64_t reference);

// Gives a way for others to make this thread run `handler`: at its next poll in managed code, or in
// `stackmap_mutator_check_interrupts`. The handler may do whatever a runtime function may.
stackmap_error_kind stackmap_mutator_interrupter(const stackmap_mutator *mutator,
                                                 stackmap_error_kind (*handler)(void *data,
                                                                                const stackmap_mutator *mutator),
                                                 void *data,
                                                 stackmap_release release,
                                                 stackmap_interrupter **interrupter);

// Asks for the handler to be run. Any thread may call this, and so may a signal handler.
stackmap_error_kind stackmap_interrupter_request(const stackmap_interrupter *interrupter);

// Frees the handle. A request that is still waiting is dropped.
void stackmap_interrupter_free(stackmap_interrupter *interrupter);

// Runs an interrupt that is waiting for this thread, if any is, and passes on its error.
stackmap_error_kind stackmap_mutator_check_interrupts(const stackmap_mutator *mutator);

// Visits this thread's managed frames, newest first, until `visit` returns true.
stackmap_error_kind stackmap_mutator_find_frame(const stackmap_mutator *mutator,
                                                stackmap_frame_finder visit,
                                                void *data);

// As `stackmap_mutator_find_frame`, for a suspended stack.
stackmap_error_kind stackmap_mutator_find_frame_of(const stackmap_mutator *mutator,
                                                   const stackmap_stack *stack,
                                                   stackmap_frame_finder visit,
                                                   void *data);

// Makes the record for a stack that the VM switches to by itself, as with `swapcontext`.
stackmap_error_kind stackmap_runtime_stack(const stackmap_runtime *runtime,
                                           size_t start,
                                           size_t bytes,
                                           stackmap_stack **stack);

// Forgets a suspended stack's frames, which must then never run.
void stackmap_stack_free(stackmap_stack *stack);

// Says whether it has been entered since its roots were last asked for.
stackmap_error_kind stackmap_stack_has_run_since_scan(const stackmap_stack *stack, bool *has_run);

// Call this just before switching to a suspended stack. The stack that the thread is on waits for
// that one, and its references stay among the thread's roots.
stackmap_error_kind stackmap_mutator_enter_stack(const stackmap_mutator *mutator,
                                                 const stackmap_stack *stack);

// Call this just before or after switching back to the stack from which one was last entered.
stackmap_error_kind stackmap_mutator_leave_stack(const stackmap_mutator *mutator);

// As `stackmap_world_for_each_root`, for a suspended stack. Ask once in a collection, on reaching
// its owner. A stack that is on a thread gives none here.
stackmap_error_kind stackmap_world_for_each_root_of(const stackmap_world *world,
                                                    const stackmap_stack *stack,
                                                    void (*visit)(void *data, uint64_t *root),
                                                    void *data);

// Makes a fiber that has not started. With `stack_bytes` zero it has 256 KiB.
stackmap_error_kind stackmap_fiber_new(const stackmap_mutator *mutator,
                                       size_t stack_bytes,
                                       stackmap_fiber_body body,
                                       void *data,
                                       stackmap_release release,
                                       stackmap_fiber **fiber);

// Runs a fiber until it suspends or ends, and passes on any error that it ends with. Its
// `stackmap_mutator_suspend` gives `value`, or throws it if `throws` is set.
stackmap_error_kind stackmap_fiber_resume(const stackmap_fiber *fiber,
                                          const stackmap_mutator *mutator,
                                          uint64_t value,
                                          bool throws,
                                          uint64_t *result,
                                          bool *is_finished);

// Suspends the fiber that this thread is running. Pass on any error: the fiber may have been thrown
// into, or be being freed.
stackmap_error_kind stackmap_mutator_suspend(const stackmap_mutator *mutator,
                                             uint64_t value,
                                             uint64_t *resumed_with);

// Gives its stack, which lasts as long as it does and is not to be freed.
stackmap_error_kind stackmap_fiber_stack(const stackmap_fiber *fiber, const stackmap_stack **stack);

// Lets a suspended fiber be resumed by the thread of `mutator`, and no other. Its frames must hold
// nothing that is tied to a thread, and no mutator but those that callbacks were given.
stackmap_error_kind stackmap_fiber_move_to(const stackmap_fiber *fiber,
                                           const stackmap_mutator *mutator);

// Frees a fiber that is not running. If it is suspended, its `stackmap_mutator_suspend` first fails
// with `STACKMAP_ERROR_CANCELLED`, so that its callbacks return.
void stackmap_fiber_free(stackmap_fiber *fiber);

// Sets a word that a collector gets with this thread, such as the address of its allocator.
stackmap_error_kind stackmap_mutator_set_data(const stackmap_mutator *mutator, size_t thread_data);

// Gives what `stackmap_mutator_set_data` last set for this thread, or zero.
stackmap_error_kind stackmap_mutator_data(const stackmap_mutator *mutator, size_t *thread_data);

// Blocks until the next `stackmap_pause` has been freed. A thread that has asked its collector for
// a collection calls this, and must not poll or block between the two.
stackmap_error_kind stackmap_mutator_wait_for_pause(const stackmap_mutator *mutator);

// Stops all attached threads, after any pause that is in progress. An attached thread may do this
// only inside `stackmap_mutator_blocking`, which then cannot return until the pause is freed.
stackmap_error_kind stackmap_runtime_pause(const stackmap_runtime *runtime, stackmap_pause **pause);

// Moves the derived pointers with their bases, and lets the threads go on.
void stackmap_pause_free(stackmap_pause *pause);

// Visits each attached thread. What `visit` is given lasts until the pause is freed.
stackmap_error_kind stackmap_pause_threads(const stackmap_pause *pause,
                                           void (*visit)(void *data,
                                                         const stackmap_stopped_thread *stopped_thread),
                                           void *data);

// As `stackmap_stopped_thread_roots`, for a suspended stack. A stack that is on a thread gives none.
stackmap_error_kind stackmap_pause_roots_of(const stackmap_pause *pause,
                                            const stackmap_stack *stack,
                                            stackmap_roots *roots);

// Gives the references that have been thrown out of managed code, and not yet caught.
stackmap_error_kind stackmap_pause_exception_roots(const stackmap_pause *pause,
                                                   stackmap_roots *roots);

// Gives its `stackmap_current_thread`, and what it gave to `stackmap_mutator_set_data`.
stackmap_error_kind stackmap_stopped_thread_identify(const stackmap_stopped_thread *stopped_thread,
                                                     uint64_t *thread,
                                                     size_t *thread_data);

// Gives the roots of its own stack and of those that it has entered. Asking again gives the same.
stackmap_error_kind stackmap_stopped_thread_roots(const stackmap_stopped_thread *stopped_thread,
                                                  stackmap_roots *roots);

// As `stackmap_mutator_find_frame`.
stackmap_error_kind stackmap_stopped_thread_find_frame(const stackmap_stopped_thread *stopped_thread,
                                                       stackmap_frame_finder visit,
                                                       void *data);

// Gives the `stackmap_current_thread` of each thread that is attached now.
stackmap_error_kind stackmap_runtime_threads(const stackmap_runtime *runtime,
                                             void (*visit)(void *data, uint64_t thread),
                                             void *data);

// Runs `work` while one thread stands still, and the others run on. That thread runs it at its next
// poll, or this one does if it is blocked. It is not run if that thread is not attached. It may do
// only what the visitor of a walk may.
stackmap_error_kind stackmap_runtime_handshake(const stackmap_runtime *runtime,
                                               uint64_t thread,
                                               void (*work)(void *data,
                                                            const stackmap_stopped_thread *stopped_thread),
                                               void *data);

// Visits the threads that a pause is waiting for now, if one is. Any thread may ask.
stackmap_error_kind stackmap_runtime_stragglers(const stackmap_runtime *runtime,
                                                void (*visit)(void *data,
                                                              const stackmap_straggler *straggler),
                                                void *data);

// Stores a heap constant in the word at the address `variable`, which is the code's own and which
// nothing else writes. From then on the collector is shown it. Zero takes the word off the list.
// If the object of a weak one dies, the word becomes zero and the code is invalidated.
stackmap_error_kind stackmap_code_set_reference(const stackmap_code *code,
                                                size_t variable,
                                                uint64_t reference,
                                                stackmap_strength strength);

// Shows, once, each object that cases and variables hold with this strength and that this
// collection has to see. Ask for the strong ones while tracing, and for the weak ones after that.
stackmap_error_kind stackmap_world_update_references(const stackmap_world *world,
                                                     stackmap_collection collection,
                                                     stackmap_strength strength,
                                                     stackmap_reference_updater update,
                                                     void *data);

// As `stackmap_world_update_references`. Only one thread at a time may update those of one strength.
stackmap_error_kind stackmap_pause_update_references(const stackmap_pause *pause,
                                                     stackmap_collection collection,
                                                     stackmap_strength strength,
                                                     stackmap_reference_updater update,
                                                     void *data);

// Fills in `info`, and lowers its `size` to what this library knows.
stackmap_error_kind stackmap_site_get_info(const stackmap_site *site, stackmap_site_info *info);

// Adds a case, or replaces the one with the same guards. A site that is backing off drops it.
//
// For all arguments that reach the site, each guard must be safe to evaluate if those before it
// hold, and the actions must be right if they all do.
stackmap_error_kind stackmap_site_add(const stackmap_site *site,
                                      const stackmap_step *steps,
                                      size_t step_count);

// As `stackmap_site_add` for each, with one barrier for all. If a site refuses its case, the
// others are still added.
stackmap_error_kind stackmap_runtime_add_cases(const stackmap_runtime *runtime,
                                               const stackmap_site_case *cases,
                                               size_t case_count);

// Removes every case that depends on `key`. Call it after changing what the key stands for.
stackmap_error_kind stackmap_runtime_clear_caches(const stackmap_runtime *runtime, uint64_t key);

// Makes the site call the function at `address`, by the C convention, in place of all that it did.
// If it is in loaded code or is a lazy stub, the site is cleared when that goes.
stackmap_error_kind stackmap_site_redirect(const stackmap_site *site, size_t address);

// Makes the site run these instructions, in place of all that it did.
//
// They must be position-independent, make no call, and either run off their end or jump to the
// miss address with the operands intact. They may change only the result, and the registers that
// the site's convention lets a callee change.
stackmap_error_kind stackmap_site_install_bytes(const stackmap_site *site,
                                                const void *instructions,
                                                size_t bytes);

// Makes the site do what it did when it was loaded, and ends any back-off.
stackmap_error_kind stackmap_site_reset(const stackmap_site *site);

// Gives the DWARF number of the register that holds an argument, or -1 if none does.
stackmap_error_kind stackmap_site_argument_register(const stackmap_site *site,
                                                    size_t index,
                                                    int32_t *number);

// Gives the DWARF number of the register for the result, or -1 if there is none.
stackmap_error_kind stackmap_site_result_register(const stackmap_site *site, int32_t *number);

// Copies the site's bytes, as they are now, to a buffer that has room for all that it reserves.
stackmap_error_kind stackmap_site_machine_code(const stackmap_site *site,
                                               uint8_t *buffer,
                                               size_t buffer_bytes);

// Frees the handle, and leaves the site as it is.
void stackmap_site_free(stackmap_site *site);

// Starts a program with no operations.
stackmap_error_kind stackmap_steps_new(stackmap_steps **steps);

// Frees it. Cases that were given it have copies.
void stackmap_steps_free(stackmap_steps *steps);

// Reads the scalar at `base + offset`.
stackmap_error_kind stackmap_steps_load(stackmap_steps *steps,
                                        stackmap_term base,
                                        int32_t offset,
                                        stackmap_scalar scalar,
                                        stackmap_term *result);

// A guard that `index` is below `length`, unsigned. Then it reads that element of the array at
// `base + offset`.
stackmap_error_kind stackmap_steps_load_element(stackmap_steps *steps,
                                                stackmap_term base,
                                                int32_t offset,
                                                stackmap_scalar scalar,
                                                stackmap_term index,
                                                stackmap_term length,
                                                stackmap_term *result);

// Arithmetic.
stackmap_error_kind stackmap_steps_compute(stackmap_steps *steps,
                                           stackmap_term left,
                                           stackmap_operator op,
                                           stackmap_term right,
                                           stackmap_term *result);

// Gives 1 if the condition holds, and otherwise 0.
stackmap_error_kind stackmap_steps_compare(stackmap_steps *steps,
                                           stackmap_term left,
                                           stackmap_condition condition,
                                           stackmap_term right,
                                           stackmap_term *result);

// Changes a term's type.
stackmap_error_kind stackmap_steps_convert(stackmap_steps *steps,
                                           stackmap_term term,
                                           stackmap_conversion conversion,
                                           stackmap_term *result);

// A guard that the condition holds.
stackmap_error_kind stackmap_steps_require(stackmap_steps *steps,
                                           stackmap_term left,
                                           stackmap_condition condition,
                                           stackmap_term right);

// A guard that `term & mask == tag`.
stackmap_error_kind stackmap_steps_require_tag(stackmap_steps *steps,
                                               stackmap_term term,
                                               uint64_t mask,
                                               uint64_t tag);

// A guard that the term equals one of up to eight others.
stackmap_error_kind stackmap_steps_require_one_of(stackmap_steps *steps,
                                                  stackmap_term term,
                                                  const stackmap_term *choices,
                                                  size_t choice_count);

// An effect: writes the scalar at `base + offset`.
stackmap_error_kind stackmap_steps_store(stackmap_steps *steps,
                                         stackmap_term base,
                                         int32_t offset,
                                         stackmap_scalar scalar,
                                         stackmap_term value);

// The guard of `stackmap_steps_load_element`, and then an effect that writes the element.
stackmap_error_kind stackmap_steps_store_element(stackmap_steps *steps,
                                                 stackmap_term base,
                                                 int32_t offset,
                                                 stackmap_scalar scalar,
                                                 stackmap_term index,
                                                 stackmap_term length,
                                                 stackmap_term value);

// As `stackmap_steps_store`, for a new shape or length: a case on another thread that tests it
// then sees the stores before it.
stackmap_error_kind stackmap_steps_publish(stackmap_steps *steps,
                                           stackmap_term base,
                                           int32_t offset,
                                           stackmap_scalar scalar,
                                           stackmap_term value);

// An effect: adds to the integer at `base + offset`. It is not atomic.
stackmap_error_kind stackmap_steps_add_to(stackmap_steps *steps,
                                          stackmap_term base,
                                          int32_t offset,
                                          stackmap_scalar scalar,
                                          stackmap_term amount);

// A write barrier: stores the byte `mark` at `table + (object >> shift)`.
stackmap_error_kind stackmap_steps_mark_card(stackmap_steps *steps,
                                             stackmap_term table,
                                             stackmap_term object,
                                             uint32_t shift,
                                             uint8_t mark);

// An effect: if the condition holds, calls the leaf function at `address` with two integers. Any
// site can, since every register is saved, but that makes it slow. If the address is in loaded
// code, the case goes with that.
stackmap_error_kind stackmap_steps_call_leaf_if(stackmap_steps *steps,
                                                stackmap_term left,
                                                stackmap_condition condition,
                                                stackmap_term right,
                                                size_t address,
                                                stackmap_term first,
                                                stackmap_term second);

// Ends the case with this as the site's result.
stackmap_error_kind stackmap_steps_give(stackmap_steps *steps, stackmap_term term);

// Ends the case by calling `address` with up to six integers or references. The site must be a
// collecting one. If the address is in loaded code or is a lazy stub, the case goes with that.
stackmap_error_kind stackmap_steps_call(stackmap_steps *steps,
                                        size_t address,
                                        const stackmap_term *arguments,
                                        size_t argument_count);

// As `stackmap_steps_call`, to an address that the case has loaded. Nothing notices if that code
// is unloaded.
stackmap_error_kind stackmap_steps_call_computed(stackmap_steps *steps,
                                                 stackmap_term target,
                                                 const stackmap_term *arguments,
                                                 size_t argument_count);

// Visits the site's cases, as type feedback for a compiler. Those of a table that it shares are
// among them.
stackmap_error_kind stackmap_site_cases(const stackmap_site *site,
                                        void (*visit)(void *data, const stackmap_cached_case *cached),
                                        void *data);

// Starts to count each case's hits from zero, or stops. Counting adds an increment to each hit.
stackmap_error_kind stackmap_site_count_hits(const stackmap_site *site, bool counts_hits);

// Gives the bytes in which a site of this signature holds these cases inline, on this machine,
// whichever registers it gets. Each case's `site` is ignored.
stackmap_error_kind stackmap_case_bytes_for(const stackmap_site_case *cases,
                                            size_t case_count,
                                            const stackmap_value_type *parameters,
                                            size_t parameter_count,
                                            stackmap_value_type result,
                                            uint32_t *bytes);

// Makes a stub that calls `compile` whenever it has no code: once, even if threads race. That may
// collect, so `parameters` must reach as far as the last reference.
stackmap_error_kind stackmap_runtime_lazy_stub(const stackmap_runtime *runtime,
                                               const stackmap_value_type *parameters,
                                               size_t parameter_count,
                                               stackmap_compiler compile,
                                               void *data,
                                               stackmap_release release,
                                               stackmap_lazy_stub **stub);

// Gives the address to call, or to link other code to.
stackmap_error_kind stackmap_lazy_stub_address(const stackmap_lazy_stub *stub, size_t *address);

// Says where calls go now, or gives zero if the next one will compile.
stackmap_error_kind stackmap_lazy_stub_target(const stackmap_lazy_stub *stub, size_t *target);

// Makes calls go to `function`, such as a better version of the code.
stackmap_error_kind stackmap_lazy_stub_set_target(const stackmap_lazy_stub *stub,
                                                  const stackmap_function *function);

// Makes the next call compile again.
stackmap_error_kind stackmap_lazy_stub_reset(const stackmap_lazy_stub *stub);

// Frees the handle. Code that was linked to the stub keeps it alive.
void stackmap_lazy_stub_free(stackmap_lazy_stub *stub);

// From now on, gives `report` the events of every runtime, such as `stackmap::pause` and a sentence.
// It can be set only once. It runs on any thread, often under the runtime's lock, so it must not
// call this library or wait for an attached thread.
stackmap_error_kind stackmap_report_events(stackmap_event_level level,
                                           void (*report)(void *data,
                                                          const char *target,
                                                          const char *message),
                                           void *data);

// Validates a whole `.llvm_stackmaps` section, at any alignment, and then visits each record.
stackmap_error_kind stackmap_section_parse(const void *section,
                                           size_t section_bytes,
                                           stackmap_endian endian,
                                           void (*visit)(void *data, const stackmap_record *record),
                                           void *data);

// Reads a record as a statepoint's. Only its ID can tell whether it is one.
stackmap_error_kind stackmap_record_statepoint(const stackmap_record *record,
                                               stackmap_statepoint *statepoint);

// Visits each live pointer of a statepoint's record, with the base of the object it points into.
stackmap_error_kind stackmap_record_pairs(const stackmap_record *record,
                                          void (*visit)(void *data,
                                                        const stackmap_location *base,
                                                        const stackmap_location *derived),
                                          void *data);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* STACKMAP_H */
