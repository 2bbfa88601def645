// A C++ exception passes managed frames, and runs their cleanups.
#include <stackmap.h>

#include <cassert>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

extern "C" int __gxx_personality_v0(...);

static int cleanups;
static size_t middle;

static void clean_up() { cleanups++; }

static uint64_t thrower(uint64_t value) { throw value; }

static uint64_t catcher(uint64_t value) {
    try {
        return reinterpret_cast<uint64_t (*)(uint64_t)>(middle)(value);
    } catch (uint64_t caught) {
        return caught + 1;
    }
}

static void ok(stackmap_error_kind error) {
    if (error)
        std::fprintf(stderr, "%s\n", stackmap_error_message());
    assert(!error);
}

int main() {
    std::ifstream file("throw.o", std::ios::binary);
    const std::string object(std::istreambuf_iterator<char>(file), {});
    stackmap_options settings = {};
    settings.size = sizeof settings;
    stackmap_runtime *runtime;
    stackmap_mutator *mutator;
    ok(stackmap_runtime_new(&settings, &runtime));
    ok(stackmap_runtime_attach(runtime, &mutator));

    const stackmap_symbol symbols[] = {
        {"clean_up", reinterpret_cast<size_t>(clean_up)},
        {"thrower", reinterpret_cast<size_t>(thrower)},
        {"catcher", reinterpret_cast<size_t>(catcher)},
        {"__gxx_personality_v0", reinterpret_cast<size_t>(__gxx_personality_v0)}};
    stackmap_load_options options = {};
    options.size = sizeof options;
    options.symbols = symbols;
    options.symbol_count = std::size(symbols);

    // Each round's code takes the place of the last's.
    for (uint64_t round = 1; round <= 3; round++) {
        stackmap_code *code;
        stackmap_function *outer;
        uint64_t result;
        ok(stackmap_runtime_load(runtime, object.data(), object.size(), &options, &code));
        ok(stackmap_code_symbol(code, "middle", &middle));
        ok(stackmap_code_function(code, "outer", &outer));
        ok(stackmap_mutator_call(mutator, outer, &round, 1, &result));
        std::printf("%d:%d ", static_cast<int>(result), cleanups);
        stackmap_function_free(outer);
        stackmap_code_free(code);
    }
    stackmap_mutator_free(mutator);
    stackmap_runtime_free(runtime);
}
