#include "vm.h"

static void count_loads(void *count, const char *target, const char *message) {
    CHECK(strcmp(target, "stackmap::patch") != 0);
    *(int *)count += !strcmp(target, "stackmap::load") && strstr(message, "module");
}

int main(void) {
    static int loads;
    OK(stackmap_report_events(STACKMAP_EVENT_DEBUG, count_loads, &loads));
    FAILS(BAD_ARGUMENT, "already", stackmap_report_events(STACKMAP_EVENT_TRACE, count_loads, NULL));
    start();
    CHECK(loads == 1);
    finish();
}
