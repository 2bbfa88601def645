// Builds each kind of site with each of its fields, and reads the IR back.
#include "check.h"

#define SHOWS(text) CHECK(shows(LLVMPrintValueToString(built), text))

static bool shows(char *printed, const char *text) {
    bool is_there = strstr(printed, text);
    if (!is_there)
        fprintf(stderr, "%s\n", printed);
    LLVMDisposeMessage(printed);
    return is_there;
}

static bool has_attribute(const char *key, const char *value) {
    LLVMAttributeRef found =
        LLVMGetCallSiteStringAttribute(built, LLVMAttributeFunctionIndex, key, strlen(key));
    unsigned length = 0;
    const char *text = found ? LLVMGetStringAttributeValue(found, &length) : NULL;
    return found && length == strlen(value) && (!length || !memcmp(text, value, length));
}

static void build_patchable_sites(LLVMValueRef leaf) {
    OK(BUILD(STACKMAP, .id = 1, .live = &number, .live_count = 1));
    SHOWS("stackmap(i64 1, i32 0, i64 %1)");
    OK(BUILD(PATCHPOINT, .id = 2, .arguments = &object, .argument_count = 1, .returns = word));
    SHOWS("anyregcc i64");
    SHOWS("(i64 2, i32 18, ptr null, i32 1, ptr addrspace(1) %0)");
    OK(BUILD(PATCHPOINT, .target = leaf, .arguments = &number, .argument_count = 1));
    SHOWS("(i64 0, i32 18, ptr @leaf, i32 1, i64 %1)");

    const char *conventions[] = {"call void", "anyregcc", "preserve_mostcc", "preserve_allcc"};
    for (int index = 0; index < 4; index++) {
        OK(BUILD(PATCHPOINT, .convention = STACKMAP_LLVM_CONVENTION_C + index,
                 .returns = LLVMVoidTypeInContext(context)));
        SHOWS(conventions[index]);
    }
    const char *sizes[] = {"389", "389", "589", "507", "20"};
    for (int index = 0; index < 5; index++) {
        OK(BUILD(COLLECTING_SITE, .id = 3, .holds = STACKMAP_LLVM_HOLDS_LOADS + index,
                 .holds_count = 20));
        CHECK(has_attribute("statepoint-num-patch-bytes", sizes[index]));
        CHECK(has_attribute("statepoint-id", "3"));
    }
}

static void build_calls(LLVMValueRef leaf, LLVMValueRef runtime, LLVMTypeRef signature) {
    OK(BUILD(LEAF_CALL, .target = leaf, .arguments = &number, .argument_count = 1));
    CHECK(has_attribute("gc-leaf-function", ""));
    OK(BUILD(CALL, .target = runtime, .arguments = &number, .argument_count = 1, .id = 4,
             .live = &object, .live_count = 1));
    SHOWS("@runtime(i64 %1)");
    CHECK(has_attribute("statepoint-id", "4") && has_attribute("stackmap-live-values", ""));
    LLVMValueRef pointer = LLVMBuildIntToPtr(builder, number, LLVMTypeOf(leaf), "pointer");
    OK(BUILD(CALL, .target = pointer, .signature = signature, .arguments = &number,
             .argument_count = 1, .state = &number));
    SHOWS("%pointer(i64 %1) [ \"deopt\"() ]");
    OK(BUILD(POLL, .id = 0));
    SHOWS("@stackmap.poll()");
    CHECK(!has_attribute("statepoint-id", "0"));
}

static void build_ways_out(void) {
    const stackmap_llvm_frame frames[] = {{7, &number, 1}, {8, NULL, 0}};
    OK(BUILD(INVALIDATION_POINT, .id = 5, .frames = frames, .frame_count = 2));
    SHOWS("@stackmap.invalidation_point()");
    SHOWS("(i64 -2445736068343922681, i64 %1, i64 -2445736072638889976)");
    OK(BUILD(GUARD, .id = 6, .condition = flag, .state = &object, .state_count = 1));
    SHOWS("\"deopt\"(ptr addrspace(1) %0)");
    CHECK(LLVMGetInsertBlock(builder) != LLVMGetEntryBasicBlock(function));

    LLVMBasicBlockRef pad = LLVMAppendBasicBlockInContext(context, function, "pad");
    OK(BUILD(THROW, .arguments = &object, .argument_count = 1, .unwinds_to = pad));
    SHOWS("invoke void @stackmap.throw(ptr addrspace(1) %0)");
    LLVMBuildUnreachable(builder);
    LLVMPositionBuilderAtEnd(builder, pad);
    LLVMValueRef thrown;
    OK(stackmap_llvm_emitter_landing_pad(emitter, builder, &thrown));
    OK(BUILD(DEOPTIMIZE, .id = 7, .state = &thrown, .state_count = 1));
    SHOWS("\"deopt\"(ptr addrspace(1) %thrown)");
}

int main(void) {
    CHECK(stackmap_llvm_abi_version() == STACKMAP_LLVM_ABI_VERSION);
    start();
    LLVMTypeRef signature = LLVMFunctionType(word, &word, 1, false);
    LLVMValueRef leaf, runtime;
    OK(stackmap_llvm_emitter_leaf_function(emitter, "leaf", signature, &leaf));
    OK(stackmap_llvm_emitter_runtime_function(emitter, "runtime", signature, &runtime));
    OK(stackmap_llvm_emitter_heap_constants(emitter, "constants", 3, &built));
    SHOWS("externally_initialized global [3 x ptr addrspace(1)]");
    OK(stackmap_llvm_emitter_manage(emitter, function));
    CHECK(!strcmp(LLVMGetGC(function), "statepoint-example"));
    build_patchable_sites(leaf);
    build_calls(leaf, runtime, signature);
    build_ways_out();

    char *before = LLVMPrintModuleToString(module);
    const stackmap_llvm_object *made;
    OK(stackmap_llvm_compiler_compile(compiler, module, &made));
    CHECK(made->byte_count > 1000 && !memcmp(made->bytes, "\177ELF", 4));
    CHECK(shows(LLVMPrintModuleToString(module), before));

    LLVMDisposeMessage(before);
    LLVMDisposeBuilder(builder);
    LLVMDisposeModule(module);
    stackmap_llvm_compiler_free(compiler);
    stackmap_llvm_emitter_free(emitter);
    stackmap_llvm_object_free(made);
    LLVMContextDispose(context);
}
