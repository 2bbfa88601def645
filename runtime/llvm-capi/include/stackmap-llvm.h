// Builds sites in LLVM IR, and compiles it to objects that libstackmap loads.
//
// Errors    A function returns STACKMAP_LLVM_OK, or the kind of error, which
//           stackmap_llvm_error_message explains. After an error its outputs are untouched.
// Pointers  Null is an error, except for an array whose count is zero, the argument of a function
//           that frees, and a field that says what null means.
// Structs   Zero a struct that starts with `size`, and set that to its sizeof. Zero is the default
//           of each field.
// Handles   One of this library's that a function outputs is yours to free, once. LLVM's stay with
//           their owners. In C++, llvm::wrap and llvm::unwrap convert them.
// Threads   One thread at a time may use a compiler. LLVM's rule holds for the rest: one thread at
//           a time in each context.

#ifndef STACKMAP_LLVM_H
#define STACKMAP_LLVM_H

// Made by cbindgen. To update it: UPDATE_HEADER=1 cargo test -p stackmap-llvm-capi header

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// As in <llvm-c/Types.h>, which a program that compiles only text need not have.
typedef struct LLVMOpaqueBasicBlock *LLVMBasicBlockRef;
typedef struct LLVMOpaqueBuilder *LLVMBuilderRef;
typedef struct LLVMOpaqueModule *LLVMModuleRef;
typedef struct LLVMOpaqueType *LLVMTypeRef;
typedef struct LLVMOpaqueValue *LLVMValueRef;

// Changes only if a program that was built against an older header would stop working.
#define STACKMAP_LLVM_ABI_VERSION 1

// What kind of thing went wrong. Later releases may add kinds.
enum stackmap_llvm_error_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_LLVM_OK = 0,
    // An argument is null or out of range, or a struct has the wrong size.
    STACKMAP_LLVM_ERROR_BAD_ARGUMENT = 1,
    // The program and this library do not share one LLVM.
    STACKMAP_LLVM_ERROR_OTHER_LLVM = 2,
    // The input does not parse, or LLVM's verifier rejects it.
    STACKMAP_LLVM_ERROR_INVALID_IR = 3,
    // The target, processor or pipeline cannot be used.
    STACKMAP_LLVM_ERROR_INVALID_OPTION = 4,
    // A site's ID, size, target or attributes are wrong.
    STACKMAP_LLVM_ERROR_INVALID_SITE = 5,
    // A site has a value or result that LLVM cannot record faithfully.
    STACKMAP_LLVM_ERROR_UNSUPPORTED_TYPE = 6,
    // The collector would miss a reference.
    STACKMAP_LLVM_ERROR_UNTRACKED_REFERENCE = 7,
    // The runtime could not deoptimize or walk a frame.
    STACKMAP_LLVM_ERROR_UNSUPPORTED_FRAME = 8,
    // A documented size limit is exceeded.
    STACKMAP_LLVM_ERROR_TOO_LARGE = 9,
    // LLVM reported an error, or made an object that does not match the IR.
    STACKMAP_LLVM_ERROR_CODE_GENERATION = 10,
    // The quick tier does not cover something in the module. LLVM may well compile it.
    STACKMAP_LLVM_ERROR_NEEDS_LLVM = 11,
    // One of the library's own checks failed. It has also written to standard error.
    STACKMAP_LLVM_ERROR_PANIC = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_llvm_error_kind stackmap_llvm_error_kind;
#else
typedef uint32_t stackmap_llvm_error_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How hard LLVM works. The numbers are not the levels', so that zero can be the default.
enum stackmap_llvm_level
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_LLVM_LEVEL_DEFAULT = 0,
    STACKMAP_LLVM_O0 = 10,
    STACKMAP_LLVM_O1 = 11,
    STACKMAP_LLVM_O2 = 12,
    STACKMAP_LLVM_O3 = 13,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_llvm_level stackmap_llvm_level;
#else
typedef uint32_t stackmap_llvm_level;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What makes the machine code.
enum stackmap_llvm_tier
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    STACKMAP_LLVM_TIER_LLVM = 0,
    // The quick tier, which takes a small part of LLVM's time and makes slower code. LLVM compiles
    // the modules that it does not cover.
    STACKMAP_LLVM_TIER_QUICK = 1,
    // The quick tier alone. What it does not cover is `STACKMAP_LLVM_ERROR_NEEDS_LLVM`.
    STACKMAP_LLVM_TIER_QUICK_ONLY = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_llvm_tier stackmap_llvm_tier;
#else
typedef uint32_t stackmap_llvm_tier;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a site is.
enum stackmap_llvm_site_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Records where its `live` values are, and runs no code.
    STACKMAP_LLVM_STACKMAP = 1,
    // A patchable site that never collects, and so spills the least.
    STACKMAP_LLVM_PATCHPOINT = 2,
    // A patchable site that may collect and deoptimize.
    STACKMAP_LLVM_COLLECTING_SITE = 3,
    // A call of `target` that may collect. With state it may deoptimize too.
    STACKMAP_LLVM_CALL = 4,
    // A call of `target` that never collects, so references stay in registers across it.
    STACKMAP_LLVM_LEAF_CALL = 5,
    // Deoptimizes unless `condition` holds. It ends the builder's block, and leaves the builder in
    // a new one.
    STACKMAP_LLVM_GUARD = 6,
    // A guard that always fails. It ends the builder's block.
    STACKMAP_LLVM_DEOPTIMIZE = 7,
    // Deoptimizes once the code has been invalidated, and does nothing until then.
    STACKMAP_LLVM_INVALIDATION_POINT = 8,
    // Stops if another thread is waiting to collect.
    STACKMAP_LLVM_POLL = 9,
    // Throws its one argument, a reference. Follow it with `unreachable`.
    STACKMAP_LLVM_THROW = 10,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_llvm_site_kind stackmap_llvm_site_kind;
#else
typedef uint32_t stackmap_llvm_site_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a site gets its arguments, and which registers it must preserve.
enum stackmap_llvm_convention
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // That of `target`. Without one, any register for a patchpoint, and otherwise C's.
    STACKMAP_LLVM_CONVENTION_DEFAULT = 0,
    STACKMAP_LLVM_CONVENTION_C = 1,
    // Arguments stay in whichever registers they are in, and all are preserved. Patchpoints only.
    STACKMAP_LLVM_CONVENTION_ANY_REG = 2,
    // C's arguments, with nearly all general registers preserved.
    STACKMAP_LLVM_CONVENTION_PRESERVE_MOST = 3,
    // C's arguments, with vector registers preserved too.
    STACKMAP_LLVM_CONVENTION_PRESERVE_ALL = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_llvm_convention stackmap_llvm_convention;
#else
typedef uint32_t stackmap_llvm_convention;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a patchable site has room for. Further cases still work, from slower stubs.
enum stackmap_llvm_holds
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A call that can be pointed at any address. For a stackmap, nothing.
    STACKMAP_LLVM_HOLDS_DEFAULT = 0,
    // `holds_count` guarded loads.
    STACKMAP_LLVM_HOLDS_LOADS = 1,
    // `holds_count` guarded stores.
    STACKMAP_LLVM_HOLDS_STORES = 2,
    // `holds_count` guarded stores that also change the object's shape.
    STACKMAP_LLVM_HOLDS_TRANSITIONS = 3,
    // `holds_count` guarded calls.
    STACKMAP_LLVM_HOLDS_METHOD_CALLS = 4,
    // `holds_count` bytes, such as `stackmap_case_bytes_for` gives.
    STACKMAP_LLVM_HOLDS_BYTES = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum stackmap_llvm_holds stackmap_llvm_holds;
#else
typedef uint32_t stackmap_llvm_holds;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Checks modules and compiles them. Making one costs more than compiling a small module, so keep
// it, and give each compiling thread its own.
typedef struct stackmap_llvm_compiler stackmap_llvm_compiler;

// Adds sites to one module.
typedef struct stackmap_llvm_emitter stackmap_llvm_emitter;

// The settings of a compiler.
typedef struct {
    size_t size;
    // Set it to `LLVMGetVersion`, by which the library makes sure that it shares your LLVM. If it
    // is null, the compiler takes only text.
    void (*host_llvm)(unsigned int *major, unsigned int *minor, unsigned int *patch);
    // `x86_64`, `aarch64` or a Linux triple. Null is this machine's architecture.
    const char *target;
    // A processor that LLVM knows, or `native`. Null is any of the architecture.
    const char *cpu;
    // Replaces the optimiser's passes, in the syntax of `opt -passes`. Null is those of `level`.
    const char *pipeline;
    // O2 by default.
    stackmap_llvm_level level;
    // The code generator's own level. By default it is `level`.
    stackmap_llvm_level codegen_level;
    stackmap_llvm_tier tier;
    // Add a poll on entry and on each loop's back edge, in functions that have the collector.
    bool polls;
    // Check the stack's depth on entry to each function that has the collector and makes calls.
    bool stack_checks;
    // Free the frame-pointer register.
    bool omit_frame_pointers;
    // Let references stay in callee-saved registers across calls.
    bool roots_in_registers;
    // Refuse a module in which anything derived from a reference could go stale.
    bool verify_roots;
    // Write a compact table in place of LLVM's stack maps. It is far smaller, but only this
    // project's runtime and tools know it.
    bool compact;
} stackmap_llvm_options;

// A position-independent ELF object with a site table, to load or to link.
typedef struct {
    const uint8_t *bytes;
    size_t byte_count;
} stackmap_llvm_object;

// A named frame of deoptimization state.
typedef struct {
    uint32_t name;
    const LLVMValueRef *values;
    size_t value_count;
} stackmap_llvm_frame;

// A site to build. Fields that its kind has no use for must be zero.
typedef struct {
    size_t size;
    stackmap_llvm_site_kind kind;
    stackmap_llvm_convention convention;
    // Yours to choose, and the runtime hands it back. For a call, a poll or a throw, zero is none.
    uint64_t id;
    // What a call calls, or the function that a patchable site calls until it is patched. If that
    // has none, it calls the miss handler.
    LLVMValueRef target;
    // For a call through a pointer, the function type of `target`.
    LLVMTypeRef signature;
    // A guard's `i1`.
    LLVMValueRef condition;
    const LLVMValueRef *arguments;
    size_t argument_count;
    // The result type of a patchable site. Null is its target's, or `void`.
    LLVMTypeRef returns;
    stackmap_llvm_holds holds;
    uint32_t holds_count;
    // Values that the VM can read at the site. They do not let it deoptimize.
    const LLVMValueRef *live;
    size_t live_count;
    // Deoptimization state, as one unnamed frame. Unless it is null the site has state, even with
    // no values. A function with such state is never inlined.
    const LLVMValueRef *state;
    size_t state_count;
    // Deoptimization state that allows inlining, outermost first.
    const stackmap_llvm_frame *frames;
    size_t frame_count;
    // A landing pad, which makes the site an `invoke`. That ends the builder's block, and leaves
    // the builder in a new one.
    LLVMBasicBlockRef unwinds_to;
} stackmap_llvm_site;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Explains this thread's last error from this library, in UTF-8. It is valid until the next, and
// never null.
const char *stackmap_llvm_error_message(void);

// The `STACKMAP_LLVM_ABI_VERSION` of the library.
uint32_t stackmap_llvm_abi_version(void);

// Makes a compiler. It refuses another LLVM than its own, and an unknown processor or pipeline.
stackmap_llvm_error_kind stackmap_llvm_compiler_new(const stackmap_llvm_options *options,
                                                    stackmap_llvm_compiler **compiler);

// Frees the compiler. Its emitters and objects stay as they are.
void stackmap_llvm_compiler_free(stackmap_llvm_compiler *compiler);

// Compiles a module, which stays yours and is left as it was.
stackmap_llvm_error_kind stackmap_llvm_compiler_compile(const stackmap_llvm_compiler *compiler,
                                                        LLVMModuleRef module,
                                                        const stackmap_llvm_object **object);

// Compiles textual IR, which need not end in a zero. `name` labels its syntax errors.
stackmap_llvm_error_kind stackmap_llvm_compiler_compile_text(const stackmap_llvm_compiler *compiler,
                                                             const char *ir,
                                                             size_t ir_bytes,
                                                             const char *name,
                                                             const stackmap_llvm_object **object);

// Frees the object. Code that was loaded from it does not need it.
void stackmap_llvm_object_free(const stackmap_llvm_object *object);

// Makes an emitter that sizes sites for the compiler's target. Once the module is gone, it can
// only be freed.
stackmap_llvm_error_kind stackmap_llvm_emitter_new(const stackmap_llvm_compiler *compiler,
                                                   LLVMModuleRef module,
                                                   stackmap_llvm_emitter **emitter);

// Frees the emitter, and not its module.
void stackmap_llvm_emitter_free(stackmap_llvm_emitter *emitter);

// Gives the type of a reference: a pointer that the collector finds and may move.
stackmap_llvm_error_kind stackmap_llvm_emitter_reference_type(const stackmap_llvm_emitter *emitter,
                                                              LLVMTypeRef *reference);

// Gives a function the collector: each of its calls, except to a leaf, records the live
// references. Every function that holds a reference across a call needs this.
stackmap_llvm_error_kind stackmap_llvm_emitter_manage(const stackmap_llvm_emitter *emitter,
                                                      LLVMValueRef function);

// Adds an exported variable for `count` heap constants, which start as null. Code loads them, and
// the VM stores them with `stackmap_code_set_reference`.
stackmap_llvm_error_kind stackmap_llvm_emitter_heap_constants(const stackmap_llvm_emitter *emitter,
                                                              const char *name,
                                                              uint32_t count,
                                                              LLVMValueRef *variable);

// Declares a function of the VM that may collect or deoptimize. Calls to it go through the
// runtime, which finds it by this name.
stackmap_llvm_error_kind stackmap_llvm_emitter_runtime_function(const stackmap_llvm_emitter *emitter,
                                                                const char *name,
                                                                LLVMTypeRef signature,
                                                                LLVMValueRef *function);

// Declares a function that never collects, deoptimizes or calls back into compiled code.
stackmap_llvm_error_kind stackmap_llvm_emitter_leaf_function(const stackmap_llvm_emitter *emitter,
                                                             const char *name,
                                                             LLVMTypeRef signature,
                                                             LLVMValueRef *function);

// Makes the builder's block, which must be empty but for phis, a landing pad, and gives the thrown
// reference. Every throw lands there. A cleanup, or a catch that does not want it, throws it on.
stackmap_llvm_error_kind stackmap_llvm_emitter_landing_pad(const stackmap_llvm_emitter *emitter,
                                                           LLVMBuilderRef builder,
                                                           LLVMValueRef *thrown);

// Adds a site at the builder's position, and gives its call, whose value is the result. A site
// that may collect gives its function the collector.
//
// After an error the function is as it was. What depends on the rest of it is checked when the
// module is compiled.
stackmap_llvm_error_kind stackmap_llvm_emitter_build(const stackmap_llvm_emitter *emitter,
                                                     LLVMBuilderRef builder,
                                                     const stackmap_llvm_site *site,
                                                     LLVMValueRef *call);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* STACKMAP_LLVM_H */
