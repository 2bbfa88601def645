// Loads unit.o, with the option that the argument names, and runs it.
#include "host.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static stackmap_code *load_and_run(const char *path, const char *name) {
    const contents *file = read_file(path);
    stackmap_code *code;
    size_t function;
    OK(stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
    OK(stackmap_code_symbol(code, name, &function));
    exercise(function);
    printf("%s is at %zx\n", name, function);
    CHECK(fflush(stdout) == 0);
    return code;
}

static const char *map_path(void) {
    static char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    return path;
}

static void move_map_to(const char *path) {
    const contents *map = read_file(map_path());
    FILE *copy = fopen(path, "w");
    CHECK(copy && fwrite(map->bytes, 1, map->len, copy) == map->len && fclose(copy) == 0);
    CHECK(unlink(map_path()) == 0);
}

static void write_perf_maps(void) {
    unlink(map_path());
    start();
    load_and_run("unit.o", "unit");
    CHECK(access(map_path(), F_OK) != 0);

    stackmap_options settings = {.size = sizeof settings, .perf_map = true};
    CHECK(symlink("/dev/null", map_path()) == 0);
    FAILS(SYSTEM, map_path(), stackmap_runtime_new(&settings, &runtime));
    CHECK(unlink(map_path()) == 0 && mkfifo(map_path(), 0600) == 0);
    FAILS(SYSTEM, map_path(), stackmap_runtime_new(&settings, &runtime));
    CHECK(open(map_path(), O_RDONLY | O_NONBLOCK) >= 0);
    FAILS(SYSTEM, "not a plain file", stackmap_runtime_new(&settings, &runtime));
    CHECK(unlink(map_path()) == 0);

    // Then every case is in a stub.
    settings.data_only_patching = true;
    start_with(settings);
    // perf looks in the map only for anonymous memory.
    stackmap_status now = {.size = sizeof now};
    OK(stackmap_runtime_status(runtime, &now));
    CHECK(now.mapping == STACKMAP_MAPPING_PRIVATE);
    load_and_run("unit.o", "unit");
    stackmap_lazy_stub *stub;
    OK(stackmap_runtime_lazy_stub(runtime, NULL, 0, (void *)abort, NULL, NULL, &stub));
    bool is_child = fork() == 0;
    int status = 0;
    if (is_child)
        load_and_run("forged.o", "a\n1 1 forged");
    else
        CHECK(wait(&status) > 0 && status == 0);
    move_map_to(is_child ? "child.map" : "parent.map");
}

#ifdef WITH_ANOTHER_JIT
typedef struct entry {
    struct entry *next, *previous;
    const char *object;
    uint64_t len;
} entry;

static entry theirs;
static int notifications;

struct {
    uint32_t version, action;
    entry *relevant, *first;
} __jit_debug_descriptor = {1, 0, NULL, &theirs};

void __jit_debug_register_code(void) { notifications++; }

static void share_the_list(void) {
    start_with((stackmap_options){.gdb = true});
    stackmap_code *code = load_and_run("unit.o", "unit");
    const entry *ours = __jit_debug_descriptor.first;
    CHECK(notifications == 1 && ours->next == &theirs && theirs.previous == ours);
    CHECK(!memcmp(ours->object, "\177ELF", 4));
    OK(stackmap_code_unload(code));
    CHECK(notifications == 2 && __jit_debug_descriptor.first == &theirs && !theirs.previous);
}
#endif

static void write_jitdump(void) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/jit-%d.dump", (int)getpid());
    unlink(path);
    start_with((stackmap_options){.jitdump = true});
    load_and_run("unit.o", "unit");
    const contents *dump = read_file(path);
    CHECK(unlink(path) == 0);
    CHECK(!memcmp(dump->bytes, "DTiJ", 4) && memmem(dump->bytes, dump->len, "unit", 5));
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    if (!strcmp(arguments[1], "perf")) {
        write_perf_maps();
    } else if (!strcmp(arguments[1], "jitdump")) {
        write_jitdump();
#ifdef WITH_ANOTHER_JIT
    } else if (!strcmp(arguments[1], "share")) {
        share_the_list();
#endif
    } else {
        start_with((stackmap_options){.gdb = !strcmp(arguments[1], "gdb"),
                                      .mapping = getenv("PRIVATE") != NULL});
        load_and_run("unit.o", "unit");
    }
}
