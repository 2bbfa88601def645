// The half of orc.cpp that uses the runtime.
#include "host.h"

void register_and_run(size_t stack_maps, size_t eh_frame, size_t site_table, size_t function) {
    start();
    stackmap_code *code;
    FAILS(BAD_CODE, "nothing is mapped",
          stackmap_runtime_register_jit(runtime, stack_maps, 8, site_table, &options, &code));
    FAILS(BAD_CODE, "stack maps cannot be read",
          stackmap_runtime_register_jit(runtime, eh_frame, stack_maps, 0, &options, &code));
    OK(stackmap_runtime_register_jit(runtime, stack_maps, eh_frame, site_table, &options, &code));
    exercise(function);
    OK(stackmap_code_unload(code));
    printf("ran %s a site table\n", site_table ? "with" : "without");
}
