// A copying collector for one kind of object.
#pragma once

#include <stackmap.h>

typedef struct node {
    uint32_t shape;
    struct node *next;
    // The shape says which of these is the value.
    uint64_t slots[2];
} node;

typedef struct {
    node *nodes;
    size_t used, capacity;
    size_t collections, roots_moved;
} heap;

// Outputs a zeroed node. It may collect, which moves all the others.
stackmap_error_kind heap_allocate(heap *heap, const stackmap_mutator *mutator, node **made);

void heap_free(heap *heap);
