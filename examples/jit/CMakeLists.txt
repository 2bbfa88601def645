cmake_minimum_required(VERSION 3.16)
# LLVM's package needs C too.
project(jit C CXX)
enable_testing()

find_package(stackmap REQUIRED COMPONENTS llvm)
find_package(LLVM REQUIRED CONFIG HINTS "${stackmap_LLVM_DIR}")

add_library(jit-objects OBJECT front_end.cpp heap.cpp main.cpp)
target_compile_features(jit-objects PRIVATE cxx_std_17)
target_include_directories(jit-objects SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(jit-objects PRIVATE stackmap::stackmap stackmap::llvm)

add_executable(jit $<TARGET_OBJECTS:jit-objects>)
target_link_libraries(jit PRIVATE stackmap::stackmap stackmap::llvm LLVM)
add_test(NAME jit COMMAND jit)

add_executable(jit-static $<TARGET_OBJECTS:jit-objects>)
target_link_libraries(jit-static PRIVATE stackmap::stackmap_static stackmap::llvm_static LLVM)
add_test(NAME jit-static COMMAND jit-static)
