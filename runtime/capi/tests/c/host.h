// A VM for ir/unit.ll and ir/plain.ll.
#pragma once

#include "check.h"

static stackmap_runtime *runtime;
static stackmap_mutator *mutator;
static size_t collect_address;
static object before, after;
static int misses;
// Runs with managed frames on the stack.
static void (*during_call)(void);

static void move(void *data, uint64_t *root) {
    (void)data;
    CHECK(*root == ADDRESS(&before));
    *root = ADDRESS(&after);
}

static stackmap_error_kind move_roots(void *data, const stackmap_world *world) {
    after = before;
    memset(&before, 0, sizeof before);
    return stackmap_world_for_each_root(world, move, data);
}

static stackmap_error_kind collect(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)reply;
    if (during_call)
        during_call();
    return stackmap_mutator_stop_the_world(call->mutator, move_roots, data);
}

static stackmap_error_kind cache_first(void *data, const stackmap_miss *miss,
                                       stackmap_reply *reply) {
    (void)data;
    misses++;
    reply->value.bits = ((object *)bits(miss->arguments, 0))->first;
    return stackmap_miss_add(miss, &(stackmap_step){.op = STACKMAP_LOAD, .offset = 8}, 1);
}

static const stackmap_site_description *describe(void *data, uint64_t id) {
    (void)data;
    static const stackmap_value_type reference = STACKMAP_TYPE_REFERENCE;
    static const stackmap_site_description get = {.size = sizeof get,
                                                  .kind = STACKMAP_SITE_PATCHPOINT,
                                                  .bytes = 32,
                                                  .anyreg = true,
                                                  .returns = STACKMAP_TYPE_I64,
                                                  .arguments = &reference,
                                                  .argument_count = 1};
    return id == 1 ? &get : NULL;
}

static const stackmap_load_options options = {
    .size = sizeof options, .on_miss = cache_first, .describe = describe};

static inline void start_with(stackmap_options settings) {
    settings.size = sizeof settings;
    OK(stackmap_runtime_new(&settings, &runtime));
    OK(stackmap_runtime_attach(runtime, &mutator));
    stackmap_function *function;
    OK(stackmap_runtime_define(runtime, "collect", NULL, 0, collect, NULL, NULL, &function));
    OK(stackmap_function_address(function, &collect_address));
    stackmap_function_free(function);
}

static inline void start(void) { start_with((stackmap_options){0}); }

// Checks that a new function's roots move, and that its cache misses once and then hits.
static inline void exercise(size_t function) {
    misses = 0;
    for (uint64_t round = 0, sum; round < 3; round++) {
        before = (object){1, 10 + round, 200};
        OK(call_address(mutator, function, ADDRESS(&before), collect_address, &sum));
        CHECK(sum == 210 + round && misses == 1);
    }
}

static inline void count_code(void *count, stackmap_code *code) {
    static stackmap_code *volatile kept[8];
    CHECK(*(size_t *)count < COUNT(kept));
    kept[(*(size_t *)count)++] = code;
}
