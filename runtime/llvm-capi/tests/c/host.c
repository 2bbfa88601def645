// With an argument, it claims to have an LLVM of its own with that major version.
#include <llvm-c/Core.h>
#include <stackmap-llvm.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned claimed;

static void claim(unsigned *major, unsigned *minor, unsigned *patch) {
    *major = claimed, *minor = 1, *patch = 0;
}

#ifdef OVERRIDE
// As a static LLVM would be, when the linker exports it for the shared library's sake.
int LLVMGetNumOperands(LLVMValueRef value) { return value != NULL; }
#endif

int main(int count, char **arguments) {
    claimed = count > 1 ? atoi(arguments[1]) : 0;
    stackmap_llvm_options options = {.size = sizeof options,
                                     .host_llvm = claimed ? claim : LLVMGetVersion};
    stackmap_llvm_compiler *compiler = NULL;
    stackmap_llvm_error_kind outcome = stackmap_llvm_compiler_new(&options, &compiler);
    puts(outcome ? stackmap_llvm_error_message() : "shared");
    stackmap_llvm_compiler_free(compiler);
    return outcome != STACKMAP_LLVM_OK && outcome != STACKMAP_LLVM_ERROR_OTHER_LLVM;
}
