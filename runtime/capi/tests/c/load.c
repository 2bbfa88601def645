#include "vm.h"

static void options_take_effect(void) {
    start_with((stackmap_options){.mapping = STACKMAP_MAPPING_PRIVATE,
                                  .barrier = STACKMAP_BARRIER_MIGRATION});
    stackmap_status now = status();
    CHECK(now.mapping == STACKMAP_MAPPING_PRIVATE && now.barrier == STACKMAP_BARRIER_MIGRATION);
    CHECK(now.modules == 1 && now.threads == 1 && now.code_bytes > 0);
    finish();
    stackmap_options options = {.size = sizeof options, .code_limit = 16};
    FAILS(OUT_OF_MEMORY, "16", stackmap_runtime_new(&options, &runtime));
    options.mapping = 9;
    FAILS(BAD_ARGUMENT, "`mapping` is 9", stackmap_runtime_new(&options, &runtime));
    CHECK(runtime == NULL);
}

static void floats_and_vectors_are_passed(void) {
    stackmap_function *scale;
    OK(stackmap_code_function(code, "scale", &scale));
    stackmap_value values[] = {{.type = STACKMAP_TYPE_VECTOR16}, {.type = STACKMAP_TYPE_F64}};
    memcpy(&values[0].bits, &(double){1.5}, 8);
    memcpy(values[0].more_bits, &(double){-4}, 8);
    memcpy(&values[1].bits, &(double){2}, 8);
    OK(stackmap_mutator_call_typed(mutator, scale, values, 2, STACKMAP_TYPE_VECTOR16, values));
    CHECK(values[0].type == STACKMAP_TYPE_VECTOR16);
    CHECK(!memcmp(&values[0].bits, &(double){3}, 8));
    CHECK(!memcmp(values[0].more_bits, &(double){-8}, 8));
    stackmap_function_free(scale);
}

static stackmap_error_kind fail(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data;
    uint64_t result;
    switch (bits(call->arguments, 0)) {
    case 0:
        return stackmap_fail("no such field");
    case 1:
        return call_address(call->mutator, symbol("returned_to"), 0, 0, &result);
    case 2:
        return stackmap_values_bits(call->arguments, 1, &result);
    case 3:
        return stackmap_code_symbol(code, "absent", &result);
    case 4:
        reply->value.type = 200;
        return STACKMAP_OK;
    default:
        return (stackmap_error_kind)bits(call->arguments, 0);
    }
}

static void handlers_errors_come_out_of_the_call(void) {
    on_callback = fail;
    uint64_t result = 9;
    size_t function = symbol("returned_to");
    FAILS(HANDLER, "no such field", call_address(mutator, function, 0, 0, &result));
    // An earlier error of the same kind is not mistaken for the handler's.
    FAILS(HANDLER, "returned 12", call_address(mutator, function, 12, 0, &result));
    FAILS(HANDLER, "no such field", call_address(mutator, function, 1, 0, &result));
    FAILS(BAD_ARGUMENT, "no value 1", call_address(mutator, function, 2, 0, &result));
    FAILS(SYMBOL, "absent", call_address(mutator, function, 3, 0, &result));
    FAILS(BAD_ARGUMENT, "`type` is 200", call_address(mutator, function, 4, 0, &result));
    FAILS(HANDLER, "returned 999", call_address(mutator, function, 999, 0, &result));
    CHECK(result == 9);
}

static void data_is_released_once(void) {
    int released = 0;
    OK(load((stackmap_load_options){.data = &released, .release = count_release}));
    stackmap_function *function, *again;
    OK(stackmap_code_function(code, "second", &function));
    size_t address;
    OK(stackmap_function_address(function, &address));
    CHECK(address == symbol("second") && released == 0);
    OK(stackmap_code_unload(code));
    CHECK(released == 1 && status().modules == 0);
    FAILS(INVALIDATED, "freed", stackmap_mutator_call(mutator, function, NULL, 0, &address));
    stackmap_function_free(function);

    stackmap_load_options options = {
        .size = sizeof options, .data = &released, .release = count_release};
    FAILS(BAD_CODE, "", stackmap_runtime_load(runtime, "text", 4, &options, &code));
    FAILS(BAD_ARGUMENT, "null", stackmap_runtime_load(NULL, "text", 4, &options, &code));
    FAILS(SYMBOL, "already defined",
          stackmap_runtime_define(runtime, "callback", NULL, 0, fail, &released, count_release,
                                  &again));
    FAILS(BAD_ARGUMENT, "UTF-8",
          stackmap_runtime_define(runtime, "\xff", NULL, 0, fail, &released, count_release, &again));
    CHECK(released == 5);
}

static const stackmap_site_description *describe(void *patchpoint, uint64_t id) {
    static const uint32_t one = 1;
    static const stackmap_site_description statepoint = {.size = sizeof statepoint,
                                                         .kind = STACKMAP_SITE_STATEPOINT,
                                                         .allocas = &one,
                                                         .alloca_count = 1};
    return id == 10 ? patchpoint : &statepoint;
}

static stackmap_error_kind add_values(void *data, const stackmap_miss *miss,
                                      stackmap_reply *reply) {
    (void)data;
    reply->value.bits = bits(miss->arguments, 0) + bits(miss->values, 0);
    return STACKMAP_OK;
}

static int work_done;
static void work(void) { work_done++; }

static void code_without_a_site_table_is_described(void) {
    const stackmap_value_type i64 = STACKMAP_TYPE_I64;
    stackmap_site_description patchpoint = {.size = sizeof patchpoint,
                                            .kind = STACKMAP_SITE_PATCHPOINT,
                                            .bytes = 32,
                                            .anyreg = true,
                                            .guard = true,
                                            .returns = i64,
                                            .arguments = &i64,
                                            .argument_count = 1};
    stackmap_load_options options = {.size = sizeof options,
                                     .symbols = &(stackmap_symbol){"work", ADDRESS(work)},
                                     .symbol_count = 1,
                                     .on_miss = add_values,
                                     .describe = describe};
    const contents *file = read_file("records.o");
    stackmap_code_free(code);
    FAILS(BAD_SITE, "not described",
          stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
    options.data = &patchpoint;
    FAILS(BAD_ARGUMENT, "a guard is a statepoint",
          stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
    patchpoint.guard = false;
    OK(stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
    OK(stackmap_code_prepare_frames(code));
    CHECK(run("cached", 5000000001, 0) == 1);
    CHECK(run("collecting", 8, 0) == 4104 && work_done == 1);
}

int main(void) {
    CHECK(!strcmp(stackmap_error_message(), ""));
    options_take_effect();
    start();
    CHECK(run("second", 1, 2) == 2 && *(uint64_t *)symbol("answer") == 42);
    floats_and_vectors_are_passed();
    handlers_errors_come_out_of_the_call();
    data_is_released_once();
    code_without_a_site_table_is_described();
    finish();
}
