// A collector that is not attached: its pauses, its handshakes, and the references that code holds.
#include "vm.h"

#include <pthread.h>
#include <stdatomic.h>

static object places[2] = {{1, 10, 200}};
static atomic_int stage;
static uint64_t mutator_number;

static void wait_for(int wanted) {
    while (stage < wanted)
        sched_yield();
}

static void move_thread(void *to, const stackmap_stopped_thread *stopped) {
    uint64_t number;
    size_t thread_data;
    stackmap_roots roots;
    OK(stackmap_stopped_thread_identify(stopped, &number, &thread_data));
    OK(stackmap_stopped_thread_roots(stopped, &roots));
    CHECK(number == mutator_number && thread_data == 77 && roots.count == 1);
    object *from = (object *)*roots.slots[0];
    *(object *)to = *from;
    *from = (object){0};
    *roots.slots[0] = ADDRESS(to);
}

static void *end_pause(void *pause) {
    OK(stackmap_pause_threads(pause, move_thread, &places[1]));
    stackmap_pause_free(pause);
    return NULL;
}

static void *begin_pause(void *unused) {
    stackmap_pause *pause;
    pthread_t other;
    OK(stackmap_runtime_pause(runtime, &pause));
    CHECK(pthread_create(&other, NULL, end_pause, pause) == 0 && pthread_join(other, NULL) == 0);
    return unused;
}

static void note_straggler(void *count, const stackmap_straggler *straggler) {
    CHECK(straggler->thread == mutator_number && straggler->thread_data == 77);
    CHECK(!straggler->is_in_managed_code && strstr(straggler->description, "\"hold\""));
    ++*(int *)count;
}

static stackmap_error_kind ask_for_a_pause(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)reply;
    pthread_t collector;
    CHECK(pthread_create(&collector, NULL, begin_pause, NULL) == 0);
    for (int count = 0; count == 0; sched_yield())
        OK(stackmap_runtime_stragglers(runtime, note_straggler, &count));
    OK(stackmap_mutator_wait_for_pause(call->mutator));
    CHECK(pthread_join(collector, NULL) == 0);
    return STACKMAP_OK;
}

static void shake_hands(void *data, uint64_t thread) { OK(stackmap_runtime_handshake(runtime, thread, move_thread, data)); }

static void *visit_threads(void *unused) {
    wait_for(1);
    OK(stackmap_runtime_threads(runtime, shake_hands, &places[0]));
    stage = 2;
    return unused;
}

static stackmap_error_kind poll_until_visited(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)reply;
    for (stage = 1; stage < 2; sched_yield())
        OK(stackmap_mutator_poll(call->mutator));
    return STACKMAP_OK;
}

static bool promote(void *count, uint64_t *reference, bool *is_old) {
    ++*(int *)count;
    *reference += 8;
    *is_old = true;
    return true;
}

static bool find_dead(void *count, uint64_t *reference, bool *is_old) {
    (void)reference, (void)is_old;
    ++*(int *)count;
    return false;
}

static stackmap_error_kind collect_twice(void *data, const stackmap_world *world) {
    (void)data;
    int strong = 0, weak = 0;
    for (int turn = 0; turn < 2; turn++) {
        OK(stackmap_world_update_references(world, STACKMAP_COLLECTION_MINOR, STACKMAP_STRENGTH_STRONG, promote, &strong));
        OK(stackmap_world_update_references(world, STACKMAP_COLLECTION_MINOR, STACKMAP_STRENGTH_WEAK, find_dead, &weak));
    }
    CHECK(strong == 1 && weak == 1);
    return STACKMAP_OK;
}

static void references(void) {
    stackmap_site *site = find_site(1);
    const stackmap_step steps[] = {
        {.op = STACKMAP_WHEN_SAME, .type = STACKMAP_TYPE_REFERENCE, .bits = 800},
        {.op = STACKMAP_WEAK},
        {.op = STACKMAP_CONSTANT, .type = STACKMAP_TYPE_I64, .bits = 1},
    };
    OK(stackmap_site_add(site, steps, COUNT(steps)));
    OK(stackmap_code_set_reference(code, symbol("answer"), 1600, STACKMAP_STRENGTH_STRONG));
    OK(stackmap_mutator_stop_the_world(mutator, collect_twice, NULL));
    CHECK(*(uint64_t *)symbol("answer") == 1608 && info_of(site).state == STACKMAP_CACHE_EMPTY);
    stackmap_site_free(site);
}

int main(void) {
    start();
    OK(stackmap_current_thread(&mutator_number));
    OK(stackmap_mutator_set_data(mutator, 77));
    stackmap_pause *pause;
    FAILS(WRONG_STATE, "would wait for this thread", stackmap_runtime_pause(runtime, &pause));

    on_callback = ask_for_a_pause;
    CHECK(run("hold", ADDRESS(&places[0]), 16) == 200 && places[0].second == 0);
    CHECK(status().pauses == 1 && status().nanoseconds_to_stop > 0);

    pthread_t visitor;
    CHECK(pthread_create(&visitor, NULL, visit_threads, NULL) == 0);
    on_callback = poll_until_visited;
    CHECK(run("hold", ADDRESS(&places[1]), 16) == 200 && places[1].second == 0);
    CHECK(pthread_join(visitor, NULL) == 0 && status().pauses == 1);

    references();
    finish();
}
