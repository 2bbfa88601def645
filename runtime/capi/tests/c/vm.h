// A runtime with ir/vm.ll loaded.
#pragma once

#include "check.h"

static stackmap_runtime *runtime;
static _Thread_local stackmap_mutator *mutator;
static stackmap_code *code;

// What the loaded code's calls lead to. A test sets those that it needs.
static stackmap_call_handler on_callback;
static stackmap_miss_handler on_miss;
static stackmap_deopt_handler on_deopt;

static stackmap_error_kind relay_callback(void *data, const stackmap_call *call,
                                          stackmap_reply *reply) {
    return on_callback(data, call, reply);
}

static stackmap_error_kind relay_miss(void *data, const stackmap_miss *miss,
                                      stackmap_reply *reply) {
    return on_miss(data, miss, reply);
}

static stackmap_error_kind relay_deopt(void *data, const stackmap_deopt *deopt,
                                       stackmap_reply *reply) {
    return on_deopt(data, deopt, reply);
}

static inline stackmap_error_kind load(stackmap_load_options options) {
    options.size = sizeof options;
    options.on_miss = relay_miss;
    options.on_deopt = relay_deopt;
    const contents *file = read_file("vm.o");
    stackmap_code_free(code);
    code = NULL;
    return stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code);
}

static inline void start_with(stackmap_options options) {
    options.size = sizeof options;
    OK(stackmap_runtime_new(&options, &runtime));
    OK(stackmap_runtime_attach(runtime, &mutator));
    stackmap_function *callback;
    OK(stackmap_runtime_define(runtime, "callback", (stackmap_value_type[]){STACKMAP_TYPE_I64}, 1,
                               relay_callback, NULL, NULL, &callback));
    stackmap_function_free(callback);
    OK(load((stackmap_load_options){0}));
}

static inline void start(void) { start_with((stackmap_options){0}); }

static inline void finish(void) {
    stackmap_runtime_free(runtime);
    stackmap_mutator_free(mutator);
    stackmap_code_free(code);
    runtime = NULL, mutator = NULL, code = NULL;
}

static inline size_t symbol(const char *name) {
    size_t address;
    OK(stackmap_code_symbol(code, name, &address));
    return address;
}

static inline uint64_t run(const char *name, uint64_t first, uint64_t second) {
    uint64_t result;
    OK(call_address(mutator, symbol(name), first, second, &result));
    return result;
}

typedef struct {
    uint64_t id;
    stackmap_site *site;
} site_search;

static inline void keep_if_wanted(void *data, stackmap_site *site) {
    site_search *search = data;
    if (info_of(site).id == search->id && !search->site)
        search->site = site;
    else
        stackmap_site_free(site);
}

static inline stackmap_site *find_site(uint64_t id) {
    site_search search = {.id = id};
    OK(stackmap_code_sites(code, keep_if_wanted, &search));
    CHECK(search.site != NULL);
    return search.site;
}

static inline stackmap_status status(void) {
    stackmap_status now = {.size = sizeof now};
    OK(stackmap_runtime_status(runtime, &now));
    return now;
}

static inline void count_release(void *count) { ++*(int *)count; }
