#include "vm.h"

enum { KEY = 500, MISSED = 999 };

static stackmap_step has_shape(uint32_t shape) {
    return (stackmap_step){.op = STACKMAP_WHEN_FIELD, .type = STACKMAP_TYPE_I32, .bits = shape};
}

static stackmap_error_kind cache_first(void *data, const stackmap_miss *miss,
                                       stackmap_reply *reply) {
    (void)data;
    const object *receiver = (object *)bits(miss->arguments, 0);
    stackmap_site *site;
    OK(stackmap_miss_site(miss, &site));
    CHECK(miss->site_id == 1 && info_of(site).id == 1);
    stackmap_site_free(site);
    reply->value.bits = receiver->first;
    stackmap_step steps[] = {has_shape(receiver->shape),
                             {.op = STACKMAP_LOAD, .offset = offsetof(object, first)},
                             {.op = STACKMAP_DEPENDS_ON, .bits = KEY},
                             {.op = STACKMAP_SHARED_BY, .bits = 1}};
    return stackmap_miss_add(miss, steps, COUNT(steps));
}

static void a_site_goes_through_its_states(bool data_only) {
    start_with((stackmap_options){.polymorphic_limit = 2, .data_only_patching = data_only});
    on_miss = cache_first;
    stackmap_site *site = find_site(1);
    stackmap_site_info info = info_of(site);
    CHECK(info.kind == STACKMAP_SITE_PATCHPOINT && info.state == STACKMAP_CACHE_EMPTY);
    CHECK(info.bytes == 48 && info.address - symbol("get") < 100 && info.miss_address != 0);
    unsigned char before[48];
    FAILS(BAD_ARGUMENT, "48 bytes", stackmap_site_machine_code(site, before, 47));
    OK(stackmap_site_machine_code(site, before, sizeof before));

    const stackmap_cache_state states[] = {STACKMAP_CACHE_MONOMORPHIC, STACKMAP_CACHE_POLYMORPHIC,
                                           STACKMAP_CACHE_MEGAMORPHIC};
    for (uint32_t shape = 0; shape < COUNT(states); shape++) {
        for (uint64_t field = 10; field < 13; field++)
            CHECK(run("get", ADDRESS(&((object){shape, field, 0})), 0) == field);
        CHECK(info_of(site).state == states[shape] && info_of(site).count == shape + 1);
    }
    CHECK(!memcmp(before, (void *)info.address, sizeof before) == data_only);
    OK(stackmap_runtime_clear_caches(runtime, KEY));
    CHECK(run("get", ADDRESS(&((object){0, 5, 0})), 0) == 5 && info_of(site).count == 4);
    finish();
    CHECK(info_of(site).state == STACKMAP_CACHE_NONE);
    FAILS(INVALIDATED, "unloaded", stackmap_site_reset(site));
    FAILS(INVALIDATED, "unloaded", stackmap_site_machine_code(site, before, sizeof before));
    stackmap_site_free(site);
}

static stackmap_error_kind only_reply(void *data, const stackmap_miss *miss,
                                      stackmap_reply *reply) {
    (void)data;
    CHECK(miss->site_id == 1 || bits(miss->values, 0) == 77);
    reply->value.bits = MISSED;
    return STACKMAP_OK;
}

static stackmap_error_kind forward(void *data, const stackmap_miss *miss, stackmap_reply *reply) {
    (void)data, (void)miss;
    reply->forward = symbol("second");
    return STACKMAP_OK;
}

#define ONLY(site, ...)                                                                            \
    (OK(stackmap_site_reset(site)),                                                                \
     OK(stackmap_site_add(site, (stackmap_step[]){__VA_ARGS__},                                    \
                          COUNT(((stackmap_step[]){__VA_ARGS__})))))

static void each_step_does_what_it_says(const stackmap_site *send) {
    object inner = {0, 30, 40}, outer = {1, 20, ADDRESS(&inner)};
    const stackmap_step seven = {.op = STACKMAP_CONSTANT, .type = STACKMAP_TYPE_I64, .bits = 7};
    const size_t at = ADDRESS(&outer);

    ONLY(send, {.op = STACKMAP_WHEN_TAG, .argument = 1, .mask = 3, .bits = 2}, seven);
    CHECK(run("send", at, 6) == 7 && run("send", at, 7) == MISSED);
    ONLY(send, {.op = STACKMAP_WHEN_SAME, .argument = 1, .type = STACKMAP_TYPE_I64, .bits = 6},
         {.op = STACKMAP_LOAD_THROUGH, .pointer = 16, .offset = 8});
    CHECK(run("send", at, 6) == 30 && run("send", at, 2) == MISSED);
    ONLY(send, {.op = STACKMAP_STORE_THROUGH, .pointer = 16, .offset = 8, .source = 1}, seven);
    CHECK(run("send", at, 31) == 7 && inner.first == 31);
    ONLY(send, has_shape(1), {.op = STACKMAP_STORE, .offset = 8, .source = 1},
         {.op = STACKMAP_TRANSITION, .type = STACKMAP_TYPE_I32, .bits = 2}, seven);
    CHECK(run("send", at, 21) == 7 && run("send", at, 22) == MISSED);
    CHECK(outer.shape == 2 && outer.first == 21);
    ONLY(send, {.op = STACKMAP_CALL, .bits = symbol("second")});
    CHECK(run("send", at, 8) == 8);

    FAILS(BAD_ARGUMENT, "`op` is 0", stackmap_site_add(send, &(stackmap_step){0}, 1));
    FAILS(BAD_ARGUMENT, "`type` is not set",
          stackmap_site_add(send, &(stackmap_step){.op = STACKMAP_CONSTANT}, 1));
    FAILS(BAD_CASE, "at most one", stackmap_site_add(send, (stackmap_step[]){seven, seven}, 2));
}

static uint64_t subtract(uint64_t first, uint64_t second) { return first - second; }

static void a_site_is_replaced_whole(const stackmap_site *send) {
    OK(stackmap_site_redirect(send, ADDRESS(subtract)));
    CHECK(run("send", 10, 3) == 7);

    int32_t argument, result;
    OK(stackmap_site_argument_register(send, 2, &argument));
    CHECK(argument == -1);
    OK(stackmap_site_argument_register(send, 1, &argument));
    OK(stackmap_site_result_register(send, &result));
#ifdef __x86_64__
    const unsigned char copy[64] = {0x90, 0x48, 0x89, 0xf0}; // nop; mov rax, rsi
    CHECK(argument == 4 && result == 0);
#else
    const unsigned char copy[64] = {0xe0, 0x03, 0x01, 0xaa}; // mov x0, x1
    CHECK(argument == 1 && result == 0);
#endif
    FAILS(DOES_NOT_FIT, "64", stackmap_site_install_bytes(send, copy, sizeof copy));
    OK(stackmap_site_install_bytes(send, copy, 4));
    CHECK(run("send", 10, 3) == 3 && info_of(send).state == STACKMAP_CACHE_CUSTOM);
    OK(stackmap_site_reset(send));
}

int main(void) {
    a_site_goes_through_its_states(false);
    a_site_goes_through_its_states(true);

    start();
    stackmap_site *get = find_site(1), *send = find_site(2);
    on_miss = forward;
    CHECK(run("send", 1, 2) == 2);
    on_miss = only_reply;
    each_step_does_what_it_says(send);
    a_site_is_replaced_whole(send);

    stackmap_step first = {.op = STACKMAP_LOAD, .offset = 8};
    stackmap_step second = {.op = STACKMAP_LOAD, .offset = 16};
    OK(stackmap_runtime_add_cases(
        runtime, (stackmap_site_case[]){{get, &first, 1}, {send, &second, 1}}, 2));
    object both = {0, 1, 2};
    CHECK(run("get", ADDRESS(&both), 0) == 1 && run("send", ADDRESS(&both), 0) == 2);
    stackmap_site_free(get);
    stackmap_site_free(send);
    finish();
}
