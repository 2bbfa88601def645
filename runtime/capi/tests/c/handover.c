// Loaded code shares a thread-local variable with the host, and hands its references over to it.
#include "vm.h"

static _Thread_local uint64_t seen;

static stackmap_error_kind interpret(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data;
    reply->value.bits = bits(call->arguments, 0);
    OK(stackmap_call_release_arguments(call->arguments));
    CHECK(bits(call->arguments, 0) == 0);
    return STACKMAP_OK;
}

static stackmap_error_kind resume(void *data, const stackmap_deopt *deopt, stackmap_reply *reply) {
    (void)data;
    reply->value.bits = bits(deopt->values, 0);
    FAILS(BAD_ARGUMENT, "not those of a call", stackmap_call_release_arguments(deopt->values));
    OK(stackmap_deopt_release_values(deopt));
    CHECK(bits(deopt->values, 0) == 0);
    return STACKMAP_OK;
}

int main(void) {
    start();
    stackmap_function *function;
    const stackmap_value_type parameter = STACKMAP_TYPE_REFERENCE;
    OK(stackmap_runtime_define(runtime, "interpret", &parameter, 1, interpret, NULL, NULL, &function));
    stackmap_function_free(function);
    stackmap_code_free(code);

    const contents *file = read_file("handover.o");
    stackmap_load_options options = {.size = sizeof options, .on_deopt = resume};
    FAILS(SYMBOL, "`stackmap_load_options.thread_locals`",
          stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
    const stackmap_symbol variable = {"seen", (size_t)&seen};
    options.thread_locals = &variable;
    options.thread_local_count = 1;
    OK(stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
    CHECK(run("by_call", 64, 0) == 64 && seen == 7);
    CHECK(run("by_deopt", 72, 0) == 72);
    finish();
}
