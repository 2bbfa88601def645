#include "heap.h"

#include "check.h"

// A node with this shape has moved to its `next`.
constexpr uint32_t moved = UINT32_MAX;
// Small, so that collections are frequent.
constexpr size_t spare_nodes = 64;

Node *Heap::allocate(const stackmap_mutator *mutator, uint64_t value, Node *next) {
    if (nodes.size() == nodes.capacity()) {
        auto in_pause = [](void *heap, const stackmap_world *world) -> stackmap_error_kind {
            static_cast<Heap *>(heap)->collect(world);
            return STACKMAP_OK;
        };
        // `next` is a copy of the caller's reference, which no stack map knows of.
        handle = next;
        check(stackmap_mutator_stop_the_world(mutator, in_pause, this));
        next = handle;
    }
    Node &node = nodes.emplace_back(Node{uint32_t(value % 2), next, {}});
    node.slots[node.shape] = value;
    return &node;
}

void Heap::collect(const stackmap_world *world) {
    std::vector<Node> from;
    from.swap(nodes);
    nodes.reserve(from.size() + spare_nodes);

    auto forward_root = [](void *data, uint64_t *root) {
        Heap &heap = *static_cast<Heap *>(data);
        heap.roots_moved += *root != 0;
        *root = reinterpret_cast<uint64_t>(heap.forward(reinterpret_cast<Node *>(*root)));
    };
    check(stackmap_world_for_each_root(world, forward_root, this));
    handle = forward(handle);
    for (size_t scanned = 0; scanned < nodes.size(); scanned++)
        nodes[scanned].next = forward(nodes[scanned].next);
    collections++;
}

Node *Heap::forward(Node *old) {
    if (!old)
        return nullptr;
    if (old->shape != moved)
        *old = Node{moved, &nodes.emplace_back(*old), {}};
    return old->next;
}
