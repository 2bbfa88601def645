#include "vm.h"

static void options_of_an_older_caller(void) {
    stackmap_options options;
    memset(&options, 0xff, sizeof options);
    options.size = offsetof(stackmap_options, data_only_patching);
    options.mapping = STACKMAP_MAPPING_PRIVATE;
    options.barrier = STACKMAP_BARRIER_MEMBARRIER;
    OK(stackmap_runtime_new(&options, &runtime));
    CHECK(status().mapping == STACKMAP_MAPPING_PRIVATE);
    finish();
}

static void options_of_a_newer_caller(void) {
    struct {
        stackmap_options known;
        size_t added;
    } options = {.known.size = sizeof options};
    OK(stackmap_runtime_new(&options.known, &runtime));
    finish();
    options.added = 1;
    FAILS(BAD_ARGUMENT, "newer library", stackmap_runtime_new(&options.known, &runtime));
}

static void sizes_that_were_never_set(void) {
    const size_t sizes[] = {0, 4, 13, SIZE_MAX - 7};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        stackmap_runtime *other;
        FAILS(BAD_ARGUMENT, "`options->size`",
              stackmap_runtime_new(&(stackmap_options){.size = sizes[i]}, &other));
        FAILS(BAD_ARGUMENT, "`status->size`",
              stackmap_runtime_status(runtime, &(stackmap_status){.size = sizes[i]}));
    }
}

static void outputs_stop_where_either_side_does(void) {
    stackmap_status older = {.size = offsetof(stackmap_status, threads), .threads = 77};
    OK(stackmap_runtime_status(runtime, &older));
    CHECK(older.size == offsetof(stackmap_status, threads));
    CHECK(older.modules == 1 && older.threads == 77);

    struct {
        stackmap_status known;
        size_t added;
    } newer = {.known.size = sizeof newer, .added = 77};
    OK(stackmap_runtime_status(runtime, &newer.known));
    CHECK(newer.known.size == sizeof newer.known && newer.known.threads == 1 && newer.added == 77);
}

int main(void) {
    options_of_an_older_caller();
    options_of_a_newer_caller();
    start();
    sizes_that_were_never_set();
    outputs_stop_where_either_side_does();
    finish();
}
