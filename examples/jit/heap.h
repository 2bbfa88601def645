// A copying collector for one kind of object.
#pragma once

#include <stackmap.h>

#include <vector>

struct Node {
    uint32_t shape;
    Node *next;
    // The shape says which of these is the value.
    uint64_t slots[2];
};

class Heap {
  public:
    // It may collect, which moves every node.
    Node *allocate(const stackmap_mutator *mutator, uint64_t value, Node *next);

    size_t collections = 0, roots_moved = 0;

  private:
    void collect(const stackmap_world *world);
    Node *forward(Node *old);

    // It never outgrows its capacity, so only a collection moves its nodes.
    std::vector<Node> nodes;
    // The one reference that C++ holds across a collection.
    Node *handle = nullptr;
};
