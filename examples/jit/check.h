#pragma once

#include <stackmap-llvm.h>
#include <stackmap.h>

#include <cstdio>
#include <cstdlib>

// No C++ exception may leave a function that managed code has called, so errors end the program.
[[noreturn]] inline void fail(const char *message) {
    std::fprintf(stderr, "error: %s\n", message);
    std::exit(EXIT_FAILURE);
}

inline void check(stackmap_error_kind error) {
    if (error)
        fail(stackmap_error_message());
}

inline void check(stackmap_llvm_error_kind error) {
    if (error)
        fail(stackmap_llvm_error_message());
}

// A struct of either library, with its defaults.
template <typename Struct> Struct sized() {
    Struct zeroed{};
    zeroed.size = sizeof zeroed;
    return zeroed;
}
