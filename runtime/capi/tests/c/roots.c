#include "vm.h"
#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 3 };

// An object moves from `old` to the same place in `new`, and leaves zeros behind.
static object old[THREADS], new[THREADS];

static void move(void *count, uint64_t *root) {
    size_t index = (object *)*root - old;
    CHECK(index < THREADS);
    new[index] = old[index];
    old[index] = (object){0};
    *root = ADDRESS(&new[index]);
    ++*(int *)count;
}

static void reenter(void *world, uint64_t *root) {
    (void)root;
    FAILS(WRONG_STATE, "visitor", stackmap_world_for_each_root(world, reenter, world));
}

static stackmap_error_kind move_each(void *count, const stackmap_world *world) {
    OK(stackmap_world_for_each_root(world, reenter, (void *)world));
    return stackmap_world_for_each_root(world, move, count);
}

static void check_frame(void *count, const stackmap_frame *frame) {
    uint64_t thread;
    OK(stackmap_current_thread(&thread));
    CHECK(frame->thread == thread && !strcmp(frame->function_name, "hold"));
    CHECK(frame->function_address == symbol("hold") && frame->return_address > symbol("hold"));
    CHECK(*frame->site_id == 3 && bits(frame->values, 0) == offsetof(object, second));
    ++*(int *)count;
}

static void read_while_blocked(void *values) {
    uint64_t value;
    FAILS(PANIC, "blocking", stackmap_values_bits(values, 0, &value));
}

static stackmap_error_kind collect(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)reply;
    int frames = 0, roots = 0;
    OK(stackmap_mutator_blocking(call->mutator, read_while_blocked, (void *)call->arguments));
    OK(stackmap_mutator_for_each_frame(call->mutator, check_frame, &frames));
    OK(stackmap_mutator_stop_the_world(call->mutator, move_each, &roots));
    CHECK(frames == 1 && roots == 1);
    return STACKMAP_OK;
}

static stackmap_error_kind collect_on_miss(void *data, const stackmap_miss *miss,
                                           stackmap_reply *reply) {
    (void)reply;
    return stackmap_mutator_stop_the_world(miss->mutator, move_each, data);
}

static void count_by_activation(void *counts, const stackmap_frame *frame) {
    ((int *)counts)[frame->activation]++;
}

static stackmap_error_kind nest(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data;
    int counts[2] = {0};
    if (bits(call->arguments, 0) > 0)
        reply->value.bits = run("returned_to", 0, 0);
    else
        OK(stackmap_mutator_for_each_frame(call->mutator, count_by_activation, counts));
    reply->value.bits += 10 * counts[0] + counts[1];
    return STACKMAP_OK;
}

static sem_t started;

static stackmap_error_kind announce(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)reply;
    sem_post(&started);
    return stackmap_mutator_poll(call->mutator);
}

static void *spin(void *held) {
    OK(stackmap_runtime_attach(runtime, &mutator));
    uint64_t field = run("spin", ADDRESS(held), 0);
    stackmap_mutator_free(mutator);
    return (void *)field;
}

static void await_start(void *data) {
    (void)data;
    CHECK(sem_wait(&started) == 0);
}

static void move_all(void *count, uint64_t *const *roots, size_t root_count) {
    for (size_t i = 0; i < root_count; i++)
        move(count, roots[i]);
}

static void note_thread(void *data, const stackmap_frame *frame) {
    uint64_t *next = data;
    for (; *next; next++)
        CHECK(*next != frame->thread);
    *next = frame->thread;
}

static stackmap_error_kind move_and_end_spins(void *count, const stackmap_world *world) {
    uint64_t threads[THREADS + 1] = {0};
    OK(stackmap_world_for_each_frame(world, note_thread, threads));
    CHECK(threads[THREADS - 1] != 0 && status().threads == THREADS + 1);
    OK(stackmap_world_root_set(world, move_all, count));
    for (int i = 0; i < THREADS; i++)
        new[i].shape = 0;
    return stackmap_fail("done");
}

static void running_threads_stop_and_see_the_move(void) {
    on_callback = announce;
    sem_init(&started, 0, 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        old[i] = (object){1, 100 + i, 0};
        CHECK(pthread_create(&threads[i], NULL, spin, &old[i]) == 0);
        OK(stackmap_mutator_blocking(mutator, await_start, NULL));
    }
    int roots = 0;
    FAILS(HANDLER, "done", stackmap_mutator_stop_the_world(mutator, move_and_end_spins, &roots));
    CHECK(roots == THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        void *field;
        CHECK(pthread_join(threads[i], &field) == 0 && ADDRESS(field) == 100 + i);
    }
}

static bool update(void *is_alive, uint64_t *reference) {
    *reference += 8;
    return is_alive != NULL;
}

static stackmap_error_kind update_caches(void *is_alive, const stackmap_world *world) {
    return stackmap_world_update_cache_references(world, update, is_alive);
}

static void references_in_caches_move_and_die(void) {
    stackmap_site *site = find_site(2);
    stackmap_step step = {.op = STACKMAP_CONSTANT, .type = STACKMAP_TYPE_REFERENCE, .bits = 800};
    OK(stackmap_site_add(site, &step, 1));
    OK(stackmap_mutator_stop_the_world(mutator, update_caches, site));
    CHECK(run("send", 0, 0) == 808);
    OK(stackmap_mutator_stop_the_world(mutator, update_caches, NULL));
    CHECK(info_of(site).state == STACKMAP_CACHE_EMPTY);
    stackmap_site_free(site);
}

int main(void) {
    start();
    on_callback = collect;
    old[0] = (object){1, 2, 3};
    CHECK(run("hold", ADDRESS(old), offsetof(object, second)) == 3 && old[0].second == 0);

    on_callback = nest;
    CHECK(run("returned_to", 1, 0) == 11);

    on_miss = collect_on_miss;
    uint64_t result;
    FAILS(MAY_NOT_COLLECT, "patchpoint", call_address(mutator, symbol("get"), 0, 0, &result));

    running_threads_stop_and_see_the_move();
    references_in_caches_move_and_die();
    finish();
}
