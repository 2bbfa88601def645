// The `main` of a contender: it prints the nanoseconds that `sum` takes for the count that it is given.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline int report(uint64_t (*sum)(uint64_t times), const char *count) {
    uint64_t times = strtoull(count, NULL, 10);
    // The first call fills whatever caches there are.
    sum(1);
    long long start = now();
    uint64_t result = sum(times);
    printf("%lld\n", now() - start);
    return result != times * (times + 1) / 2;
}
