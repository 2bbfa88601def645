// Assertions, and a function to build in.
#pragma once

#include <llvm-c/Core.h>
#include <stackmap-llvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == STACKMAP_LLVM_OK)
#define FAILS(kind, message, call)                                                                 \
    check((call) == STACKMAP_LLVM_ERROR_##kind && strstr(stackmap_llvm_error_message(), message),  \
          #call, __FILE__, __LINE__)
#define OPTIONS(...) (&(stackmap_llvm_options){.size = sizeof(stackmap_llvm_options), __VA_ARGS__})
#define BUILD(what, ...) build((stackmap_llvm_site){.kind = STACKMAP_LLVM_##what, __VA_ARGS__})

static inline void check(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, what,
                stackmap_llvm_error_message());
        _Exit(1);
    }
}

static stackmap_llvm_compiler *compiler;
static stackmap_llvm_emitter *emitter;
static LLVMContextRef context;
static LLVMModuleRef module;
static LLVMBuilderRef builder;
static LLVMTypeRef word, reference;
// i64 function(reference object, i64 number, i1 flag), and the last site that was built in it.
static LLVMValueRef function, object, number, flag, built;

static inline void start(void) {
    OK(stackmap_llvm_compiler_new(OPTIONS(.host_llvm = LLVMGetVersion, .target = "x86_64"),
                                  &compiler));
    context = LLVMContextCreate();
    module = LLVMModuleCreateWithNameInContext("test", context);
    builder = LLVMCreateBuilderInContext(context);
    OK(stackmap_llvm_emitter_new(compiler, module, &emitter));
    OK(stackmap_llvm_emitter_reference_type(emitter, &reference));
    word = LLVMInt64TypeInContext(context);
    LLVMTypeRef parameters[] = {reference, word, LLVMInt1TypeInContext(context)};
    function = LLVMAddFunction(module, "function", LLVMFunctionType(word, parameters, 3, false));
    object = LLVMGetParam(function, 0);
    number = LLVMGetParam(function, 1);
    flag = LLVMGetParam(function, 2);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, "entry"));
}

static inline stackmap_llvm_error_kind build(stackmap_llvm_site site) {
    site.size = sizeof site;
    return stackmap_llvm_emitter_build(emitter, builder, &site, &built);
}
