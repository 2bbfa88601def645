// Runs program.ll, which is linked in, with a moving collector and an inline cache.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "heap.h"

// Managed code: only stackmap_mutator_call may call it.
extern uint64_t total(uint64_t count);

static void check(stackmap_error_kind error) {
    if (error) {
        fprintf(stderr, "error: %s\n", stackmap_error_message());
        exit(EXIT_FAILURE);
    }
}

static stackmap_error_kind new_node(void *heap, const stackmap_call *call, stackmap_reply *reply) {
    uint64_t value;
    node *made;
    check(stackmap_values_bits(call->arguments, 0, &value));
    stackmap_error_kind error = heap_allocate(heap, call->mutator, &made);
    if (error)
        return error;
    made->shape = value % 2;
    made->slots[made->shape] = value;
    reply->value.bits = (uint64_t)made;
    return STACKMAP_OK;
}

// Looks the value up the slow way, and teaches the site to do it for this shape.
static stackmap_error_kind get_value(void *misses, const stackmap_miss *miss,
                                     stackmap_reply *reply) {
    ++*(int *)misses;
    uint64_t address;
    check(stackmap_values_bits(miss->arguments, 0, &address));
    const node *receiver = (const node *)address;
    reply->value.bits = receiver->slots[receiver->shape];
    const stackmap_step steps[] = {
        {.op = STACKMAP_WHEN_FIELD,
         .offset = offsetof(node, shape),
         .type = STACKMAP_TYPE_I32,
         .bits = receiver->shape},
        {.op = STACKMAP_LOAD, .offset = offsetof(node, slots) + sizeof(uint64_t) * receiver->shape},
    };
    return stackmap_miss_add(miss, steps, 2);
}

int main(void) {
    heap heap = {0};
    int misses = 0;

    stackmap_runtime *runtime;
    check(stackmap_runtime_new(&(stackmap_options){.size = sizeof(stackmap_options)}, &runtime));
    stackmap_function *allocator;
    const stackmap_value_type parameter = STACKMAP_TYPE_I64;
    check(stackmap_runtime_define(runtime, "new_node", &parameter, 1, new_node, &heap, NULL,
                                  &allocator));
    stackmap_code *code;
    const stackmap_load_options options = {
        .size = sizeof options, .on_miss = get_value, .data = &misses};
    check(stackmap_runtime_register_linked(runtime, (size_t)total, &options, &code));

    stackmap_mutator *mutator;
    stackmap_function *function;
    uint64_t count = 1000, sum;
    check(stackmap_runtime_attach(runtime, &mutator));
    check(stackmap_function_from_address((size_t)total, &function));
    check(stackmap_mutator_call(mutator, function, &count, 1, &sum));
    printf("the sum of %" PRIu64 " nodes is %" PRIu64 "\n", count, sum);
    printf("%zu collections moved %zu roots\n", heap.collections, heap.roots_moved);
    printf("the cache missed %d times\n", misses);

    stackmap_function_free(function);
    stackmap_function_free(allocator);
    stackmap_mutator_free(mutator);
    stackmap_code_free(code);
    stackmap_runtime_free(runtime);
    heap_free(&heap);
    return sum == count * (count + 1) / 2 && heap.roots_moved > 0 && misses == 2 ? 0 : 1;
}
