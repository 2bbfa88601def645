// Opens, registers, unloads and closes libone.so and libtwo.so.
#include "host.h"
#include <dlfcn.h>
#include <unistd.h>

static stackmap_code *code;

static void keep(void *count, stackmap_code *registered) {
    code = registered;
    ++*(int *)count;
}

static int register_new(void) {
    int count = 0;
    OK(stackmap_runtime_register_process(runtime, &options, keep, &count));
    return count;
}

static void unload_too_soon(void) { FAILS(WRONG_STATE, "on a stack", stackmap_code_unload(code)); }

static void keep_patchpoint(void *data, stackmap_site *site) {
    if (info_of(site).kind == STACKMAP_SITE_PATCHPOINT)
        *(size_t *)data = info_of(site).address;
    stackmap_site_free(site);
}

static void check_is_read_only_text_of(size_t address, const char *library) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4200];
    size_t start = 0, end = 0;
    while (address < start || address >= end)
        CHECK(fgets(line, sizeof line, maps) && sscanf(line, "%zx-%zx", &start, &end) == 2);
    CHECK(strstr(line, " r-xp ") && strstr(line, library + 1));
    fclose(maps);
}

static void use(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library != NULL);
    size_t function = ADDRESS(dlsym(library, name)), found, site = 0;
    CHECK(register_new() == 1 && register_new() == 0);
    stackmap_code *again;
    FAILS(WRONG_STATE, "already", stackmap_runtime_register_linked(runtime, function, &options, &again));
    OK(stackmap_code_symbol(code, name, &found));
    CHECK(found == function);
    OK(stackmap_code_sites(code, keep_patchpoint, &site));
    OK(stackmap_code_unload(code));
    stackmap_code_free(code);

    // Unloading gave the site its own bytes back, or this would be refused.
    unsigned char original[32];
    memcpy(original, (void *)site, sizeof original);
    OK(stackmap_runtime_register_linked(runtime, function, &options, &code));
    exercise(function);
    CHECK(memcmp(original, (void *)site, sizeof original) != 0);
    check_is_read_only_text_of(site, path);

    during_call = unload_too_soon;
    OK(call_address(mutator, function, ADDRESS(&before), 0, &found));
    during_call = NULL;
    OK(stackmap_code_unload(code));
    CHECK(memcmp(original, (void *)site, sizeof original) == 0);
    stackmap_code_free(code);
    CHECK(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    // A pause writes every poll word that the runtime knows of.
    OK(stackmap_mutator_stop_the_world(mutator, move_roots, NULL));
}

int main(void) {
    start();
    CHECK(register_new() == 0);
    FAILS(BAD_CODE, "no stack maps",
          stackmap_runtime_register_linked(runtime, ADDRESS(main), &options, &code));
    FAILS(BAD_CODE, "not in", stackmap_runtime_register_linked(runtime, 8, &options, &code));
    // Each is likely to get the addresses that the last had.
    for (int round = 0; round < 2; round++) {
        use("./libone.so", "one");
        use("./libtwo.so", "two");
    }

    // The path that it was opened by now leads nowhere.
    void *library = dlopen("./libplain.so", RTLD_NOW);
    CHECK(library && chdir("/") == 0 && register_new() == 1);
    exercise(ADDRESS(dlsym(library, "plain")));
}
