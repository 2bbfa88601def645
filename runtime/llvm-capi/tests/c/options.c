// Compiles its input with each option, and prints the objects in hexadecimal.
#include "check.h"

int main(void) {
    static char ir[4096];
    size_t bytes = fread(ir, 1, sizeof ir, stdin);
    stackmap_llvm_options each[] = {
        {0},
        {.target = "aarch64-linux-gnu"},
        {.cpu = "haswell"},
        {.pipeline = ""},
        {.level = STACKMAP_LLVM_O0},
        {.codegen_level = STACKMAP_LLVM_O0},
        {.tier = STACKMAP_LLVM_TIER_QUICK},
        {.polls = true},
        {.stack_checks = true},
        {.omit_frame_pointers = true},
        {.roots_in_registers = true},
        {.compact = true},
    };
    for (size_t index = 0; index < sizeof each / sizeof each[0]; index++) {
        stackmap_llvm_options *options = &each[index];
        options->size = sizeof *options;
        options->target = options->target ? options->target : "x86_64";
        const stackmap_llvm_object *made;
        OK(stackmap_llvm_compiler_new(options, &compiler));
        OK(stackmap_llvm_compiler_compile_text(compiler, ir, bytes, "options", &made));
        stackmap_llvm_compiler_free(compiler);
        for (size_t at = 0; at < made->byte_count; at++)
            printf("%02x", made->bytes[at]);
        puts("");
        stackmap_llvm_object_free(made);
    }
}
