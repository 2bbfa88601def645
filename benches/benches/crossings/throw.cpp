// Throws a number through ten frames.
#include "timed.h"

static volatile bool throws = true;

template <int depth> [[gnu::noinline]] uint64_t frame(uint64_t x) {
    if constexpr (depth > 1)
        return frame<depth - 1>(x) + x;
    if (throws)
        throw x + 1;
    return 0;
}

static uint64_t sum(uint64_t times) {
    uint64_t total = 0;
    for (uint64_t i = 0; i < times; i++) {
        try {
            total += frame<10>(i);
        } catch (uint64_t thrown) {
            total += thrown;
        }
    }
    return total;
}

int main(int argc, char **argv) { return argc != 2 || report(sum, argv[1]); }
