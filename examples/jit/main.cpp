// A JIT that builds IR with IRBuilder, and runs it with inline caches, a moving collector and an
// exception: first from the quick tier, then from LLVM's optimiser.

#include <cinttypes>
#include <iterator>

#include "check.h"
#include "front_end.h"
#include "heap.h"

static Heap heap;
static stackmap_mutator *mutator;

// An ordinary function of the VM. Compiled code calls it as it is, and it may collect.
extern "C" Node *new_node(uint64_t value, Node *next) { return heap.allocate(mutator, value, next); }

static void define_new_node(const stackmap_runtime *runtime) {
    const stackmap_value_type parameters[] = {STACKMAP_TYPE_I64, STACKMAP_TYPE_REFERENCE};
    auto native = sized<stackmap_native_function>();
    native.address = reinterpret_cast<size_t>(new_node);
    native.parameters = parameters;
    native.parameter_count = std::size(parameters);
    native.returns = STACKMAP_TYPE_REFERENCE;
    stackmap_function *function;
    check(stackmap_runtime_define_native(runtime, "new_node", &native, &function));
    stackmap_function_free(function);
}

// Looks the value up the slow way, and teaches the site to do it for this shape.
static stackmap_error_kind get_value(void *misses, const stackmap_miss *miss,
                                     stackmap_reply *reply) {
    ++*static_cast<int *>(misses);
    uint64_t address;
    check(stackmap_values_bits(miss->arguments, 0, &address));
    const Node *node = reinterpret_cast<const Node *>(address);
    reply->value.bits = node->slots[node->shape];

    stackmap_step has_shape{}, load{};
    has_shape.op = STACKMAP_WHEN_FIELD;
    has_shape.offset = offsetof(Node, shape);
    has_shape.type = STACKMAP_TYPE_I32;
    has_shape.bits = node->shape;
    load.op = STACKMAP_LOAD;
    load.offset = offsetof(Node, slots) + sizeof(uint64_t) * node->shape;
    const stackmap_step steps[] = {has_shape, load};
    return stackmap_miss_add(miss, steps, std::size(steps));
}

// Returns whether everything went as it should.
static bool run(const stackmap_runtime *runtime, const char *name, stackmap_llvm_tier tier) {
    int misses = 0;
    auto options = sized<stackmap_load_options>();
    options.on_miss = get_value;
    options.data = &misses;
    const stackmap_llvm_object *object = compile_program(tier);
    stackmap_code *code;
    check(stackmap_runtime_load(runtime, object->bytes, object->byte_count, &options, &code));
    stackmap_llvm_object_free(object);

    heap = Heap();
    stackmap_function *total;
    uint64_t count = 1000, sum;
    check(stackmap_code_function(code, "total", &total));
    check(stackmap_mutator_call(mutator, total, &count, 1, &sum));
    std::printf("%s: the total is %" PRIu64 ", %zu collections moved %zu roots, %d misses\n", name,
                sum, heap.collections, heap.roots_moved, misses);
    stackmap_function_free(total);
    stackmap_code_free(code);

    // A site misses once for each shape that it meets: two in the loop, and the exception's. The
    // optimiser may copy a site, and each copy misses.
    bool has_cached = misses >= 3 && misses < 10;
    return sum == count * (count + 1) / 2 + end_of_list && heap.roots_moved > 0 && has_cached;
}

int main() {
    auto options = sized<stackmap_options>();
    stackmap_runtime *runtime;
    check(stackmap_runtime_new(&options, &runtime));
    check(stackmap_runtime_attach(runtime, &mutator));
    define_new_node(runtime);

    bool is_right = run(runtime, "quick tier", STACKMAP_LLVM_TIER_QUICK_ONLY) &&
                    run(runtime, "LLVM", STACKMAP_LLVM_TIER_LLVM);
    stackmap_mutator_free(mutator);
    stackmap_runtime_free(runtime);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
