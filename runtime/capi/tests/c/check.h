// Assertions, and short ways to call the library.
#pragma once

#include <stackmap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ADDRESS(thing) ((size_t)(thing))

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == STACKMAP_OK)
#define FAILS(kind, message, call)                                                                 \
    check((call) == STACKMAP_ERROR_##kind && strstr(stackmap_error_message(), message), #call,     \
          __FILE__, __LINE__)

static inline void check(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, what, stackmap_error_message());
        _Exit(1);
    }
}

typedef struct {
    uint32_t shape;
    uint64_t first, second;
} object;

typedef struct {
    size_t len;
    unsigned char bytes[1 << 16];
} contents;

// The result lasts until the next call.
static inline const contents *read_file(const char *path) {
    static contents read;
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    read.len = fread(read.bytes, 1, sizeof read.bytes, file);
    int is_whole = feof(file);
    CHECK(fclose(file) == 0 && is_whole);
    return &read;
}

static inline uint64_t bits(const stackmap_values *values, size_t index) {
    uint64_t result;
    OK(stackmap_values_bits(values, index, &result));
    return result;
}

static inline stackmap_site_info info_of(const stackmap_site *site) {
    stackmap_site_info info = {.size = sizeof info};
    OK(stackmap_site_get_info(site, &info));
    return info;
}

static inline stackmap_error_kind call_address(const stackmap_mutator *mutator, size_t address,
                                               uint64_t first, uint64_t second, uint64_t *result) {
    stackmap_function *function;
    OK(stackmap_function_from_address(address, &function));
    stackmap_error_kind outcome =
        stackmap_mutator_call(mutator, function, (uint64_t[]){first, second}, 2, result);
    stackmap_function_free(function);
    return outcome;
}
