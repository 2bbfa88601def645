cmake_minimum_required(VERSION 3.16)
project(aot C)
enable_testing()

find_package(stackmap REQUIRED COMPONENTS llc)

# Arguments after the library are flags for stackmap-llc.
function(add_variant name library)
    add_executable(${name} main.c heap.c)
    stackmap_target_ir(${name} program.ll OPTIONS ${ARGN})
    target_link_libraries(${name} PRIVATE ${library})
    add_test(NAME ${name} COMMAND ${name})
endfunction()

add_variant(aot-shared stackmap::stackmap)
add_variant(aot-compact stackmap::stackmap --compact)
add_variant(aot-static stackmap::stackmap_static)
target_link_options(aot-static PRIVATE -static)
