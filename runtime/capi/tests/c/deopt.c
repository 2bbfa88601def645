#include "vm.h"

static stackmap_assumption *assumption;

static void check_frame(void *count, uint32_t id, const stackmap_values *values) {
    size_t len;
    stackmap_value last;
    OK(stackmap_values_len(values, &len));
    OK(stackmap_values_get(values, len - 1, &last));
    if ((*(int *)count)++ == 0) {
        CHECK(id == 8 && len == 1 && last.type == STACKMAP_TYPE_I64 && last.bits == 200);
    } else {
        CHECK(id == 9 && len == 2 && bits(values, 0) == 5);
        CHECK(last.type == STACKMAP_TYPE_F64 && !memcmp(&last.bits, &(double){2}, 8));
    }
}

static stackmap_error_kind finish_frame(void *data, const stackmap_deopt *deopt,
                                        stackmap_reply *reply) {
    (void)data;
    stackmap_value pending;
    OK(stackmap_deopt_pending_result(deopt, &pending));
    int frames = 0;
    switch (deopt->reason) {
    case STACKMAP_DEOPT_GUARD:
        OK(stackmap_values_frames(deopt->values, check_frame, &frames));
        CHECK(frames == 2 && deopt->site_id == 4 && info_of(deopt->site).count == 1);
        CHECK(pending.type == STACKMAP_TYPE_NONE);
        reply->value.bits = 1000;
        break;
    case STACKMAP_DEOPT_RETURN:
        CHECK(deopt->site_id == 5 && pending.type == STACKMAP_TYPE_I64);
        reply->value.bits = 2000 + bits(deopt->values, 0) + pending.bits;
        break;
    case STACKMAP_DEOPT_INVALIDATION_POINT:
        CHECK(deopt->site_id == 6);
        reply->value.bits = 3000 + bits(deopt->values, 0);
        break;
    }
    return STACKMAP_OK;
}

static stackmap_error_kind invalidate(void *data, const stackmap_call *call,
                                      stackmap_reply *reply) {
    (void)data, (void)call;
    reply->value.bits = 30;
    OK(assumption ? stackmap_assumption_invalidate(assumption) : stackmap_code_invalidate(code));
    CHECK(status().retired_modules == 1);
    return STACKMAP_OK;
}

static bool is_valid(void) {
    bool of_code, of_assumption;
    OK(stackmap_code_is_valid(code, &of_code));
    OK(stackmap_assumption_is_valid(assumption, &of_assumption));
    CHECK(of_code == of_assumption);
    return of_code;
}

int main(void) {
    start();
    on_deopt = finish_frame;
    on_callback = invalidate;
    CHECK(run("guarded", 99, 0) == 99 && run("guarded", 200, 0) == 1000);
    CHECK(run("at_point", 4, 0) == 3004);

    OK(stackmap_runtime_assumption(runtime, &assumption));
    const stackmap_assumption *assumed[] = {assumption};
    stackmap_load_options options = {.assumptions = assumed, .assumption_count = 1};
    OK(load(options));
    CHECK(is_valid() && run("returned_to", 4, 0) == 2034 && !is_valid());
    FAILS(INVALIDATED, "assumption", load(options));
    assumed[0] = NULL;
    FAILS(BAD_ARGUMENT, "null", load(options));
    stackmap_assumption_free(assumption);
    finish();
}
