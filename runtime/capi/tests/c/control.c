// Exceptions, fibers, interrupts and stack checks, in ir/control.ll: loaded, or with LINKED, linked.
#include "check.h"

#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

static stackmap_runtime *runtime;
static stackmap_mutator *mutator;
static stackmap_code *code;
static stackmap_call_handler on_host;

// The one object, which each collection moves to the other place.
static object places[2] = {{1, 10, 200}};
static int place;
static const stackmap_stack *reachable;

#ifdef LINKED
void attempt(void), relay(void), spin(void), recurse(void);
#define SYMBOL(name) ADDRESS(name)
#else
#define SYMBOL(name) symbol(#name)
static size_t symbol(const char *name) {
    size_t address;
    OK(stackmap_code_symbol(code, name, &address));
    return address;
}
#endif

static uint64_t the_object(void) { return ADDRESS(&places[place]); }

static void move(void *data, uint64_t *root) {
    (void)data;
    CHECK(*root == ADDRESS(&places[!place]));
    *root = the_object();
}

static stackmap_error_kind move_roots(void *data, const stackmap_world *world) {
    places[!place] = places[place];
    places[place] = (object){0};
    place = !place;
    if (reachable)
        OK(stackmap_world_for_each_root_of(world, reachable, move, data));
    return stackmap_world_for_each_root(world, move, data);
}

static void collect(const stackmap_mutator *on) { OK(stackmap_mutator_stop_the_world(on, move_roots, NULL)); }

static uint64_t try(const stackmap_mutator *on, size_t callee) {
    uint64_t result;
    OK(call_address(on, SYMBOL(attempt), the_object(), callee, &result));
    return result;
}

static stackmap_error_kind throw_by_reply(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data;
    collect(call->mutator);
    reply->throws = true;
    reply->value.bits = the_object();
    return STACKMAP_OK;
}

static stackmap_error_kind throw_by_error(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)reply;
    stackmap_error_kind thrown = stackmap_mutator_throw(call->mutator, the_object());
    collect(call->mutator);
    return thrown;
}

static void exceptions(void) {
    const stackmap_call_handler throwers[] = {throw_by_reply, throw_by_error};
    for (size_t i = 0; i < COUNT(throwers); i++) {
        on_host = throwers[i];
        CHECK(try(mutator, SYMBOL(relay)) == 210);
        uint64_t result, thrown;
        FAILS(THROWN, "thrown", call_address(mutator, SYMBOL(relay), the_object(), 0, &result));
        collect(mutator);
        OK(stackmap_catch(&thrown));
        CHECK(thrown == the_object());
        FAILS(WRONG_STATE, "not a throw", stackmap_catch(&thrown));
    }
}

static stackmap_error_kind yield(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data;
    return stackmap_mutator_suspend(call->mutator, 5, &reply->value.bits);
}

static stackmap_error_kind fiber_body(void *ended_with, const stackmap_mutator *on, uint64_t callee, uint64_t *result) {
    return *(stackmap_error_kind *)ended_with = call_address(on, SYMBOL(attempt), the_object(), callee, result);
}

static bool count_frame(void *count, const stackmap_frame *frame) {
    (void)frame;
    ++*(int *)count;
    return false;
}

static void fibers(void) {
    on_host = yield;
    enum { RESUMED, THROWN_INTO, FREED };
    for (int fate = RESUMED; fate <= FREED; fate++) {
        stackmap_fiber *fiber;
        stackmap_error_kind ended_with = STACKMAP_ERROR_HANDLER;
        uint64_t result;
        bool is_finished;
        OK(stackmap_fiber_new(mutator, 0, fiber_body, &ended_with, NULL, &fiber));
        OK(stackmap_fiber_stack(fiber, &reachable));
        OK(stackmap_fiber_resume(fiber, mutator, SYMBOL(relay), false, &result, &is_finished));
        CHECK(result == 5 && !is_finished);
        int frames = 0;
        OK(stackmap_mutator_find_frame_of(mutator, reachable, count_frame, &frames));
        CHECK(frames == 2);
        collect(mutator);
        if (fate != FREED) {
            bool throws = fate == THROWN_INTO;
            OK(stackmap_fiber_resume(fiber, mutator, throws ? the_object() : 3, throws, &result, &is_finished));
            CHECK(is_finished && result == (throws ? 210 : 13));
        }
        reachable = NULL;
        stackmap_fiber_free(fiber);
        CHECK(ended_with == (fate == FREED ? STACKMAP_ERROR_CANCELLED : STACKMAP_OK));
    }
}

// A native `try { throw value } finally { yield }`.
static stackmap_error_kind throw_across_a_yield(void *data, const stackmap_mutator *on,
                                                uint64_t value, uint64_t *result) {
    (void)data;
    stackmap_error_kind thrown = stackmap_mutator_throw(on, value);
    stackmap_error_kind resumed = stackmap_mutator_suspend(on, 0, result);
    return resumed ? resumed : thrown;
}

static void each_fiber_keeps_its_own_exception(void) {
    stackmap_fiber *all[3];
    uint64_t result;
    bool is_finished;
    for (size_t i = 0; i < COUNT(all); i++) {
        OK(stackmap_fiber_new(mutator, 0, throw_across_a_yield, NULL, NULL, &all[i]));
        OK(stackmap_fiber_resume(all[i], mutator, 100 + i, false, &result, &is_finished));
    }
    for (size_t i = 0; i < 2; i++) {
        FAILS(THROWN, "", stackmap_fiber_resume(all[i], mutator, 0, false, &result, &is_finished));
        // The second time, this cancels a fiber while the exception is pending.
        stackmap_fiber_free(all[2 * i]);
        OK(stackmap_catch(&result));
        CHECK(result == 100 + i);
    }
    stackmap_fiber_free(all[1]);
}

static ucontext_t outside, inside;

static stackmap_error_kind swap_out(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)call;
    CHECK(swapcontext(&inside, &outside) == 0);
    reply->value.bits = 4;
    return STACKMAP_OK;
}

static void context_body(void) { CHECK(try(mutator, SYMBOL(relay)) == 14); }

static void contexts(void) {
    static char memory[1 << 20];
    stackmap_stack *stack;
    OK(stackmap_runtime_stack(runtime, ADDRESS(memory), sizeof memory, &stack));
    CHECK(getcontext(&inside) == 0);
    inside.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof memory};
    inside.uc_link = &outside;
    makecontext(&inside, context_body, 0);
    on_host = swap_out;
    reachable = stack;
    for (volatile int turn = 0; turn < 2; turn++) {
        OK(stackmap_mutator_enter_stack(mutator, stack));
        CHECK(swapcontext(&outside, &inside) == 0);
        OK(stackmap_mutator_leave_stack(mutator));
        collect(mutator);
    }
    reachable = NULL;
    stackmap_stack_free(stack);
}

static stackmap_interrupter *timeout;

static stackmap_error_kind throw_timeout(void *data, const stackmap_mutator *on) {
    (void)data;
    collect(on);
    return stackmap_mutator_throw(on, the_object());
}

static void on_alarm(int number) {
    (void)number;
    stackmap_interrupter_request(timeout);
}

static void interrupts(void) {
    OK(stackmap_mutator_interrupter(mutator, throw_timeout, NULL, NULL, &timeout));
    signal(SIGALRM, on_alarm);
    // It repeats, since a request may be answered on entry, before the `try` has begun.
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL) == 0);
    uint64_t result = 0;
    while (call_address(mutator, SYMBOL(attempt), the_object(), SYMBOL(spin), &result))
        OK(stackmap_catch(&result));
    CHECK(result == 210);
    signal(SIGALRM, SIG_IGN);
    stackmap_interrupter_free(timeout);
}

static void overflows(void) {
    CHECK(try(mutator, SYMBOL(recurse)) == 210);
    stackmap_fiber *fiber;
    stackmap_error_kind ended_with;
    uint64_t result;
    bool is_finished;
    OK(stackmap_fiber_new(mutator, 0, fiber_body, &ended_with, NULL, &fiber));
    OK(stackmap_fiber_resume(fiber, mutator, SYMBOL(recurse), false, &result, &is_finished));
    CHECK(is_finished && result == 210);
    stackmap_fiber_free(fiber);
}

static stackmap_error_kind host(void *data, const stackmap_call *call, stackmap_reply *reply) {
    return on_host(data, call, reply);
}

static stackmap_error_kind never(void *data, const stackmap_deopt *deopt, stackmap_reply *reply) {
    (void)data, (void)deopt, (void)reply;
    abort();
}

int main(void) {
    OK(stackmap_runtime_new(&(stackmap_options){.size = sizeof(stackmap_options)}, &runtime));
    OK(stackmap_runtime_attach(runtime, &mutator));
    stackmap_function *function;
    const stackmap_value_type reference = STACKMAP_TYPE_REFERENCE;
    OK(stackmap_runtime_define(runtime, "host", &reference, 1, host, NULL, NULL, &function));
    stackmap_function_free(function);
    const stackmap_load_options options = {.size = sizeof options, .on_deopt = never, .on_stack_overflow = throw_by_reply};
#ifdef LINKED
    OK(stackmap_runtime_register_linked(runtime, SYMBOL(attempt), &options, &code));
#else
    const contents *file = read_file("control.o");
    OK(stackmap_runtime_load(runtime, file->bytes, file->len, &options, &code));
#endif
    exceptions();
    fibers();
    each_fiber_keeps_its_own_exception();
    contexts();
    interrupts();
    overflows();
}
