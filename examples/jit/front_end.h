#pragma once

#include <stackmap-llvm.h>

constexpr uint64_t end_of_list = 1'000'000;

// Builds and compiles this program:
//
//   next(node):
//       if node.next is nil: throw new_node(end_of_list, nil)
//       return node.next
//
//   total(count):
//       list = nil
//       for i in 1..count: list = new_node(i, list)
//       try:
//           loop: sum += list.value; list = next(list)
//       catch error:
//           return sum + error.value
const stackmap_llvm_object *compile_program(stackmap_llvm_tier tier);
