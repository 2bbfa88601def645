# stackmap_target_ir(<target> <file>... [OPTIONS <flag>...])
#
# Compiles files of LLVM IR or bitcode with stackmap-llc, and links the objects into the target. Call
# it in the folder that made the target. A file may be the output of a custom command.
function(stackmap_target_ir target)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "" OPTIONS)
    if(NOT TARGET stackmap::llc)
        message(FATAL_ERROR
            "stackmap was installed without stackmap-llc. Install it again where there is LLVM, or "
            "set STACKMAP_LLC to the path of one.")
    endif()
    if(NOT given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "stackmap_target_ir needs a file to compile for ${target}.")
    endif()
    if(CMAKE_CROSSCOMPILING AND NOT given_OPTIONS MATCHES "(^|;)--target")
        list(APPEND given_OPTIONS --target "${CMAKE_SYSTEM_PROCESSOR}")
    endif()

    foreach(file IN LISTS given_UNPARSED_ARGUMENTS)
        get_filename_component(source "${file}" ABSOLUTE)
        get_filename_component(name "${file}" NAME)
        # Files in different folders may have one name.
        string(MD5 place "${source}")
        set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.ir/${place}")
        set(object "${folder}/${name}.o")
        add_custom_command(
            OUTPUT "${object}"
            COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
            COMMAND stackmap::llc "${source}" ${given_OPTIONS} -o "${object}"
            DEPENDS "${source}" "$<TARGET_FILE:stackmap::llc>"
            COMMENT "Compiling LLVM IR ${name}"
            VERBATIM COMMAND_EXPAND_LISTS)
        target_sources(${target} PRIVATE "${object}")
    endforeach()
endfunction()
