# find_package(stackmap [COMPONENTS llvm llc]). It finds everything from its own place, so the
# prefix can be moved.
#
#   stackmap::stackmap, stackmap::stackmap_static   the runtime
#   stackmap::llvm, stackmap::llvm_static           the compiler library: the component llvm
#   stackmap::llc, stackmap_target_ir()             stackmap-llc: the component llc
#   stackmap::inspector                             the stackmap command
#   stackmap_LLVM_VERSION, stackmap_LLVM_DIR        the major version and CMake folder of its LLVM

if(CMAKE_VERSION VERSION_LESS 3.16)
    set(stackmap_FOUND FALSE)
    set(stackmap_NOT_FOUND_MESSAGE "stackmap needs CMake 3.16 or later")
    return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.16...3.25)

# Through any link, such as /lib to /usr/lib.
get_filename_component(_stackmap_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_stackmap_prefix "${_stackmap_prefix}/../../.." ABSOLUTE)

function(_stackmap_import_libraries target name)
    if(TARGET ${target})
        return()
    endif()
    set(library "${_stackmap_prefix}/lib/lib${name}")
    get_filename_component(shared "${library}.so" REALPATH)
    get_filename_component(soname "${shared}" NAME)
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
        IMPORTED_LOCATION "${shared}"
        IMPORTED_SONAME "${soname}")
    add_library(${target}_static STATIC IMPORTED)
    set_target_properties(${target}_static PROPERTIES
        IMPORTED_LOCATION "${library}.a"
        INTERFACE_LINK_LIBRARIES "pthread;dl;m"
        # Unwind tables are found through this header, which GCC leaves out of a fully static link.
        INTERFACE_LINK_OPTIONS "LINKER:--eh-frame-hdr")
    set_target_properties(${target} ${target}_static PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_stackmap_prefix}/include")
endfunction()

function(_stackmap_import_program target path)
    if(EXISTS "${path}" AND NOT TARGET ${target})
        add_executable(${target} IMPORTED)
        set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${path}")
    endif()
endfunction()

_stackmap_import_libraries(stackmap::stackmap stackmap)
_stackmap_import_program(stackmap::inspector "${_stackmap_prefix}/bin/stackmap")
# STACKMAP_LLC names another, as for the machine that runs a cross build.
_stackmap_import_program(stackmap::llc "${STACKMAP_LLC}")
_stackmap_import_program(stackmap::llc "${_stackmap_prefix}/bin/stackmap-llc")
include("${CMAKE_CURRENT_LIST_DIR}/stackmap-target-ir.cmake")

set(_stackmap_why_no_llc "it was installed without LLVM")
set(stackmap_llc_FOUND FALSE)
if(TARGET stackmap::llc)
    set(stackmap_llc_FOUND TRUE)
endif()

set(_stackmap_why_no_llvm "it was installed without LLVM")
set(stackmap_llvm_FOUND FALSE)
include("${CMAKE_CURRENT_LIST_DIR}/stackmap-llvm.cmake" OPTIONAL RESULT_VARIABLE _stackmap_has_llvm)
if(_stackmap_has_llvm AND LLVM_VERSION_MAJOR AND NOT LLVM_VERSION_MAJOR EQUAL stackmap_LLVM_VERSION)
    string(CONCAT _stackmap_why_no_llvm
        "it was built for LLVM ${stackmap_LLVM_VERSION}, but this project has found LLVM "
        "${LLVM_VERSION_MAJOR}. Install it again with STACKMAP_LLVM=${LLVM_VERSION_MAJOR}")
elseif(_stackmap_has_llvm)
    _stackmap_import_libraries(stackmap::llvm stackmap-llvm)
    set(stackmap_llvm_FOUND TRUE)
endif()

foreach(_stackmap_component IN LISTS stackmap_FIND_COMPONENTS)
    if(stackmap_FIND_REQUIRED_${_stackmap_component} AND NOT stackmap_${_stackmap_component}_FOUND)
        set(_stackmap_why "${_stackmap_why_no_${_stackmap_component}}")
        if(NOT _stackmap_why)
            set(_stackmap_why "the components are llvm and llc")
        endif()
        set(stackmap_FOUND FALSE)
        set(stackmap_NOT_FOUND_MESSAGE
            "stackmap has no component ${_stackmap_component}: ${_stackmap_why}.")
    endif()
endforeach()

cmake_policy(POP)
