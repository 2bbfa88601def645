// Nests callbacks until it has one of every handle, then makes the calls in null_calls.h, which
// the test writes from the header.
#include "vm.h"

static struct {
    const stackmap_runtime *runtime;
    const stackmap_mutator *mutator;
    const stackmap_code *code;
    stackmap_function *function;
    stackmap_assumption *assumption;
    stackmap_lazy_stub *stub;
    const stackmap_site *site;
    const stackmap_deopt *deopt;
    const stackmap_miss *miss;
    const stackmap_values *values;
    const stackmap_world *world;
    const stackmap_record *record;
    stackmap_interrupter *interrupter;
    stackmap_fiber *fiber;
    const stackmap_stack *stack;
    stackmap_pause *pause;
    const stackmap_stopped_thread *stopped_thread;
    stackmap_steps *steps;
} valid;

// It serves as an output, a string, a list of one type, and a struct with only its size.
static void *anything(void) {
    static size_t words[32];
    words[0] = sizeof(size_t);
    return words;
}

static void in_record(void *calls, const stackmap_record *record) {
    valid.record = record;
#include "null_calls.h"
    ++*(int *)calls;
}

static stackmap_error_kind in_pause(void *calls, const stackmap_world *world) {
    valid.world = world;
    // One function, with one record that is a statepoint's: three constants that are zero.
    const uint32_t section[] = {3, 1, 0, 1, 0, 0, 8, 0, 1, 0, 1, 0, 0, 3 << 16,
                                0x80004, 0, 0, 0x80004, 0, 0, 0x80004, 0, 0, 0, 0, 0};
    return stackmap_section_parse(section, sizeof section, STACKMAP_ENDIAN_LITTLE, in_record, calls);
}

static stackmap_error_kind in_miss(void *data, const stackmap_miss *miss, stackmap_reply *reply) {
    (void)data;
    valid.miss = miss, valid.values = miss->values;
    int calls = 0;
    OK(stackmap_mutator_stop_the_world(mutator, in_pause, &calls));
    reply->value.bits = calls;
    return STACKMAP_OK;
}

static stackmap_error_kind in_deopt(void *data, const stackmap_deopt *deopt,
                                    stackmap_reply *reply) {
    (void)data;
    valid.deopt = deopt, valid.site = deopt->site;
    reply->value.bits = run("send", 0, 0);
    return STACKMAP_OK;
}

static void keep_thread(void *data, const stackmap_stopped_thread *stopped) {
    (void)data;
    valid.stopped_thread = stopped;
}

// The pause is another runtime's, and the thread is blocked there throughout.
static void in_blocking(void *other) {
    OK(stackmap_runtime_pause(other, &valid.pause));
    OK(stackmap_pause_threads(valid.pause, keep_thread, NULL));
    CHECK(run("guarded", 200, 0) == 1);
    stackmap_pause_free(valid.pause);
}

int main(void) {
    start();
    valid.runtime = runtime, valid.mutator = mutator, valid.code = code;
    OK(stackmap_code_function(code, "second", &valid.function));
    OK(stackmap_runtime_assumption(runtime, &valid.assumption));
    OK(stackmap_runtime_lazy_stub(runtime, NULL, 0, (void *)abort, NULL, NULL, &valid.stub));
    OK(stackmap_mutator_interrupter(mutator, (void *)abort, NULL, NULL, &valid.interrupter));
    OK(stackmap_fiber_new(mutator, 0, (void *)abort, NULL, NULL, &valid.fiber));
    OK(stackmap_fiber_stack(valid.fiber, &valid.stack));
    OK(stackmap_steps_new(&valid.steps));
    on_deopt = in_deopt;
    on_miss = in_miss;
    stackmap_runtime *other;
    stackmap_mutator *in_other;
    OK(stackmap_runtime_new(&(stackmap_options){.size = sizeof(stackmap_options)}, &other));
    OK(stackmap_runtime_attach(other, &in_other));
    OK(stackmap_mutator_blocking(in_other, in_blocking, other));
    stackmap_mutator_free(in_other);
    stackmap_runtime_free(other);
    stackmap_function_free(valid.function);
    stackmap_assumption_free(valid.assumption);
    stackmap_lazy_stub_free(valid.stub);
    stackmap_interrupter_free(valid.interrupter);
    stackmap_fiber_free(valid.fiber);
    stackmap_steps_free(valid.steps);
    finish();
}
