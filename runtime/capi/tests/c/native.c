// Functions that were written with no thought of the runtime, one of them libc's.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "check.h"

static stackmap_runtime *runtime;
static object before, after;
static int roots, ends[2];

static void move(void *data, uint64_t *root) {
    (void)data;
    CHECK(*root == ADDRESS(&before));
    *root = ADDRESS(&after);
    after = before;
    roots++;
}

static stackmap_error_kind move_roots(void *data, const stackmap_world *world) {
    OK(stackmap_world_for_each_root(world, move, data));
    if (roots)
        before.first = 0;
    return STACKMAP_OK;
}

static void collect(void) {
    stackmap_mutator *mutator;
    OK(stackmap_runtime_attach(runtime, &mutator));
    OK(stackmap_mutator_stop_the_world(mutator, move_roots, NULL));
    stackmap_mutator_free(mutator);
}

static double weigh(const object *it, float scale, long a, long b, long c, long d, long e, long f,
                    long g, int h) {
    CHECK(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == -8);
    double weight = scale * it->second;
    collect();
    return weight;
}

// Only a pause that goes ahead without the reader can find its root, and so let it finish.
static void *collect_then_write(void *unused) {
    while (!roots) {
        collect();
        sched_yield();
    }
    CHECK(write(ends[1], "\5", 1) == 1);
    return unused;
}

static stackmap_error_kind define(const char *name, stackmap_native_function native) {
    native.size = sizeof native;
    stackmap_function *function = NULL;
    stackmap_error_kind outcome = stackmap_runtime_define_native(runtime, name, &native, &function);
    stackmap_function_free(function);
    return outcome;
}

static stackmap_code *load(void) {
    const stackmap_load_options options = {.size = sizeof options};
    stackmap_code *code;
#ifdef LINKED
    OK(stackmap_runtime_register_linked(runtime, ADDRESS(load), &options, &code));
#else
    const contents *file = read_file("native.o");
    OK(stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
#endif
    return code;
}

#ifdef LINKED
void weighed(void), read_byte(void);
#define FIND(code, name) ADDRESS(name)
#else
#define FIND(code, name) find(code, #name)
static size_t find(const stackmap_code *code, const char *name) {
    size_t address;
    OK(stackmap_code_symbol(code, name, &address));
    return address;
}
#endif

int main(void) {
    const stackmap_value_type word = STACKMAP_TYPE_I64, half = STACKMAP_TYPE_I32;
    const stackmap_value_type of_read[] = {half, STACKMAP_TYPE_POINTER, word};
    const stackmap_value_type of_weigh[] = {
        STACKMAP_TYPE_REFERENCE, STACKMAP_TYPE_F32, word, word, word, word, word, word, word, half};
    stackmap_native_function weigher = {.address = ADDRESS(weigh),
                                        .parameters = of_weigh,
                                        .parameter_count = COUNT(of_weigh),
                                        .returns = STACKMAP_TYPE_F64};
    OK(stackmap_runtime_new(&(stackmap_options){.size = sizeof(stackmap_options)}, &runtime));
    OK(define("weigh", weigher));
    OK(define("read", (stackmap_native_function){.address = ADDRESS(read),
                                                 .parameters = of_read,
                                                 .parameter_count = COUNT(of_read),
                                                 .returns = word,
                                                 .blocking = true}));
    FAILS(SYMBOL, "already defined", define("weigh", weigher));
    FAILS(BAD_ARGUMENT, "`address` is null", define("other", (stackmap_native_function){0}));
    weigher.blocking = true;
    FAILS(BAD_CASE, "could move", define("other", weigher));

    stackmap_code *code = load();
    stackmap_mutator *mutator;
    OK(stackmap_runtime_attach(runtime, &mutator));
    uint64_t sum;
    before = (object){1, 100, 40};
    OK(call_address(mutator, FIND(code, weighed), ADDRESS(&before), 0, &sum));
    CHECK(sum == 120 && roots == 2);

    pthread_t writer;
    before = (object){1, 200, 0};
    roots = 0;
    CHECK(pipe(ends) == 0 && pthread_create(&writer, NULL, collect_then_write, NULL) == 0);
    OK(call_address(mutator, FIND(code, read_byte), ADDRESS(&before), ends[0], &sum));
    stackmap_mutator_free(mutator);
    CHECK(pthread_join(writer, NULL) == 0 && sum == 205 && roots == 1);
    stackmap_code_free(code);
    stackmap_runtime_free(runtime);
}
