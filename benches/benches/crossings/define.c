// Managed code calls a runtime function that is defined in C.
#include "timed.h"

#include <stackmap.h>

static stackmap_mutator *mutator;
static stackmap_function *run;

static stackmap_error_kind next(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data;
    uint64_t argument;
    stackmap_error_kind outcome = stackmap_values_bits(call->arguments, 0, &argument);
    reply->value.bits = argument + 1;
    return outcome;
}

static uint64_t sum(uint64_t times) {
    uint64_t result = 0;
    stackmap_mutator_call(mutator, run, &times, 1, &result);
    return result;
}

int main(int argc, char **argv) {
    static char object[1 << 16];
    FILE *file = fopen("run.o", "rb");
    if (!file)
        return 1;
    size_t bytes = fread(object, 1, sizeof object, file);
    fclose(file);

    const stackmap_options options = {.size = sizeof options};
    const stackmap_load_options load_options = {.size = sizeof load_options};
    const stackmap_value_type parameter = STACKMAP_TYPE_I64;
    stackmap_runtime *runtime;
    stackmap_function *host;
    stackmap_code *code;
    if (argc != 2 || stackmap_runtime_new(&options, &runtime) ||
        stackmap_runtime_attach(runtime, &mutator) ||
        stackmap_runtime_define(runtime, "host", &parameter, 1, next, NULL, NULL, &host) ||
        stackmap_runtime_load(runtime, object, bytes, &load_options, &code) ||
        stackmap_code_function(code, "run", &run))
        return 1;
    return report(sum, argv[1]);
}
