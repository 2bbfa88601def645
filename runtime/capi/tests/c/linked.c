// Registers the process and runs each of FUNCTIONS, or prints why the process was refused.
#include "host.h"

typedef void managed(void);
extern managed FUNCTIONS;

int main(void) {
    start();
    size_t count = 0;
    if (stackmap_runtime_register_process(runtime, &options, count_code, &count)) {
        stackmap_status status = {.size = sizeof status};
        OK(stackmap_runtime_status(runtime, &status));
        CHECK(count == 0 && status.modules == 0);
        return puts(stackmap_error_message()) < 0;
    }
    managed *const functions[] = {FUNCTIONS};
    for (size_t i = 0; count > 0 && i < COUNT(functions); i++)
        exercise(ADDRESS(functions[i]));
    printf("registered %zu\n", count);
}
