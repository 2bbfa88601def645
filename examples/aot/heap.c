#include "heap.h"

#include <stdlib.h>

// A node with this shape has moved to its `next`.
#define MOVED UINT32_MAX
// Small, so that collections are frequent.
#define SPARE_NODES 64

static node *forward(heap *to, node *old) {
    if (!old)
        return NULL;
    if (old->shape != MOVED) {
        to->nodes[to->used] = *old;
        *old = (node){.shape = MOVED, .next = &to->nodes[to->used++]};
    }
    return old->next;
}

static void forward_root(void *data, uint64_t *root) {
    heap *to = data;
    to->roots_moved += *root != 0;
    *root = (uint64_t)forward(to, (node *)*root);
}

static stackmap_error_kind collect(void *data, const stackmap_world *world) {
    heap *from = data, to = *from;
    to.capacity = from->used + SPARE_NODES;
    to.used = 0;
    to.nodes = calloc(to.capacity, sizeof(node));
    if (!to.nodes)
        return stackmap_fail("the heap is out of memory");

    // After an error no root has been visited, so the old heap is intact.
    stackmap_error_kind error = stackmap_world_for_each_root(world, forward_root, &to);
    if (error) {
        heap_free(&to);
        return error;
    }
    for (size_t scanned = 0; scanned < to.used; scanned++)
        to.nodes[scanned].next = forward(&to, to.nodes[scanned].next);
    to.collections++;
    heap_free(from);
    *from = to;
    return STACKMAP_OK;
}

stackmap_error_kind heap_allocate(heap *heap, const stackmap_mutator *mutator, node **made) {
    if (heap->used == heap->capacity) {
        stackmap_error_kind error = stackmap_mutator_stop_the_world(mutator, collect, heap);
        if (error)
            return error;
    }
    *made = &heap->nodes[heap->used++];
    return STACKMAP_OK;
}

void heap_free(heap *heap) { free(heap->nodes); }
