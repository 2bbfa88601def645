#include "check.h"

#define IS_NULL(name, call) FAILS(BAD_ARGUMENT, "`" name "` is null", stackmap_llvm_##call)

static const stackmap_llvm_object *made;

static stackmap_llvm_error_kind compile(const stackmap_llvm_options *options, const char *ir) {
    stackmap_llvm_compiler *own = NULL;
    stackmap_llvm_error_kind outcome = stackmap_llvm_compiler_new(options, &own);
    if (!outcome)
        outcome = stackmap_llvm_compiler_compile_text(own, ir, strlen(ir), "input.ll", &made);
    stackmap_llvm_compiler_free(own);
    return outcome;
}

static void refuse_nulls(void) {
    LLVMTypeRef signature = LLVMGlobalGetValueType(function);
    const stackmap_llvm_site poll = {.size = sizeof poll, .kind = STACKMAP_LLVM_POLL};
    IS_NULL("options", compiler_new(NULL, &compiler));
    IS_NULL("compiler", compiler_new(OPTIONS(.polls = true), NULL));
    IS_NULL("compiler", compiler_compile(NULL, module, &made));
    IS_NULL("module", compiler_compile(compiler, NULL, &made));
    IS_NULL("object", compiler_compile(compiler, module, NULL));
    IS_NULL("ir", compiler_compile_text(compiler, NULL, 1, "name", &made));
    IS_NULL("name", compiler_compile_text(compiler, "", 0, NULL, &made));
    IS_NULL("module", emitter_new(compiler, NULL, &emitter));
    IS_NULL("reference", emitter_reference_type(emitter, NULL));
    IS_NULL("function", emitter_manage(emitter, NULL));
    IS_NULL("name", emitter_heap_constants(emitter, NULL, 1, &built));
    IS_NULL("signature", emitter_runtime_function(emitter, "f", NULL, &built));
    IS_NULL("emitter", emitter_leaf_function(NULL, "f", signature, &built));
    IS_NULL("builder", emitter_landing_pad(emitter, NULL, &built));
    IS_NULL("builder", emitter_build(emitter, NULL, &poll, &built));
    IS_NULL("site", emitter_build(emitter, builder, NULL, &built));
    IS_NULL("call", emitter_build(emitter, builder, &poll, NULL));
    stackmap_llvm_compiler_free(NULL);
    stackmap_llvm_emitter_free(NULL);
    stackmap_llvm_object_free(NULL);
}

static void refuse_options_and_text(void) {
    FAILS(BAD_ARGUMENT, "`options->size` is 0", compile(&(stackmap_llvm_options){0}, ""));
    FAILS(BAD_ARGUMENT, "`level` is 2", compile(OPTIONS(.level = 2), ""));
    FAILS(INVALID_OPTION, "riscv64", compile(OPTIONS(.target = "riscv64"), ""));
    FAILS(INVALID_OPTION, "no-such-pass", compile(OPTIONS(.pipeline = "no-such-pass"), ""));
    FAILS(INVALID_IR, "input.ll:2", compile(OPTIONS(.polls = true), "\nnonsense"));
    FAILS(INVALID_IR, "LLVMParseBitcodeInContext2", compile(OPTIONS(.polls = true), "BC\xc0\xde"));

    const char *assembly = "define void @f() { call void asm sideeffect \"nop\", \"\"() ret void }";
    FAILS(NEEDS_LLVM, "assembly", compile(OPTIONS(.tier = STACKMAP_LLVM_TIER_QUICK_ONLY), assembly));
    const char *interior = "declare void @g(ptr addrspace(1))\n"
                           "define void @f(ptr addrspace(1) %p) gc \"statepoint-example\" {\n"
                           "  %inside = getelementptr i8, ptr addrspace(1) %p, i64 16\n"
                           "  call void @g(ptr addrspace(1) %inside) ret void }";
    FAILS(UNTRACKED_REFERENCE, "`f`", compile(OPTIONS(.verify_roots = true), interior));
    CHECK(made == NULL);
    OK(compile(OPTIONS(.tier = STACKMAP_LLVM_TIER_QUICK), assembly));
    OK(compile(OPTIONS(.verify_roots = false), interior));

    stackmap_llvm_compiler *for_text;
    OK(stackmap_llvm_compiler_new(OPTIONS(.host_llvm = NULL), &for_text));
    FAILS(BAD_ARGUMENT, "`host_llvm`", stackmap_llvm_compiler_compile(for_text, module, &made));
    FAILS(BAD_ARGUMENT, "`host_llvm`", stackmap_llvm_emitter_new(for_text, module, &emitter));
    stackmap_llvm_compiler_free(for_text);
}

static void refuse_sites(void) {
    LLVMTypeRef signature = LLVMGlobalGetValueType(function);
    LLVMValueRef label = LLVMBasicBlockAsValue(LLVMGetInsertBlock(builder)), missing = NULL;
    const stackmap_llvm_frame frame = {1, &number, 1};
    FAILS(BAD_ARGUMENT, "`kind` is 0", build((stackmap_llvm_site){0}));
    FAILS(BAD_ARGUMENT, "`target` is null", BUILD(CALL, .id = 1));
    FAILS(BAD_ARGUMENT, "`target` is not a function", BUILD(PATCHPOINT, .target = number));
    FAILS(BAD_ARGUMENT, "not a pointer", BUILD(CALL, .target = number, .signature = signature));
    FAILS(BAD_ARGUMENT, "not a function type", BUILD(CALL, .target = function, .signature = word));
    FAILS(BAD_ARGUMENT, "has a `signature`", BUILD(POLL, .signature = signature));
    FAILS(BAD_ARGUMENT, "has a `condition`", BUILD(DEOPTIMIZE, .condition = flag));
    FAILS(BAD_ARGUMENT, "not an `i1`", BUILD(GUARD, .condition = object));
    FAILS(BAD_ARGUMENT, "`live[]` is null", BUILD(STACKMAP, .live = &missing, .live_count = 1));
    FAILS(BAD_ARGUMENT, "`state` is null", BUILD(POLL, .state_count = 1));
    FAILS(BAD_ARGUMENT, "`live[]` is not", BUILD(STACKMAP, .live = &label, .live_count = 1));
    FAILS(BAD_ARGUMENT, "`returns` is not", BUILD(PATCHPOINT, .returns = signature));
    FAILS(BAD_ARGUMENT, "one reference", BUILD(THROW, .arguments = &number, .argument_count = 1));
    FAILS(BAD_ARGUMENT, "needs `holds`", BUILD(PATCHPOINT, .holds_count = 2));
    FAILS(BAD_ARGUMENT, "255",
          BUILD(PATCHPOINT, .holds = STACKMAP_LLVM_HOLDS_LOADS, .holds_count = 256));
    FAILS(INVALID_SITE, "no use for `target`", BUILD(POLL, .target = function));
    FAILS(INVALID_SITE, "its callee has the type", BUILD(CALL, .target = function));
    FAILS(INVALID_SITE, "`state` or `frames`",
          BUILD(POLL, .state = &number, .frames = &frame, .frame_count = 1));
    FAILS(BAD_ARGUMENT, "not a function", stackmap_llvm_emitter_manage(emitter, number));
    FAILS(BAD_ARGUMENT, "taken", stackmap_llvm_emitter_heap_constants(emitter, "function", 1, &built));
    CHECK(built == NULL && LLVMGetFirstInstruction(LLVMGetInsertBlock(builder)) == NULL);

    FAILS(INVALID_IR, "terminator", stackmap_llvm_compiler_compile(compiler, module, &made));
    OK(stackmap_llvm_emitter_new(compiler, LLVMModuleCreateWithNameInContext("", context), &emitter));
    FAILS(INVALID_SITE, "another module", BUILD(POLL, .id = 1));
    FAILS(BAD_ARGUMENT, "another module", stackmap_llvm_emitter_landing_pad(emitter, builder, &built));
    LLVMClearInsertionPosition(builder);
    FAILS(INVALID_SITE, "position it", BUILD(POLL, .id = 1));
    FAILS(INVALID_SITE, "position it", stackmap_llvm_emitter_landing_pad(emitter, builder, &built));
}

int main(void) {
    start();
    refuse_nulls();
    refuse_options_and_text();
    refuse_sites();
}
