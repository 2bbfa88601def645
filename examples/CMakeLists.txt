# The C and C++ examples, against an installed prefix. Each folder is also a project by itself.
cmake_minimum_required(VERSION 3.16)
project(stackmap-examples NONE)
enable_testing()

add_subdirectory(aot)
add_subdirectory(jit)
