// Everything that C ABI 1 has released. It compiles only against a header that still has it all.
// Lines are added here with each release, and never changed or removed.

#include <stackmap.h>

#define HAS_TYPE(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)
#define CONSTANT(name, value) _Static_assert(name == value, #name " has changed")
#define TYPE(name, ...) _Static_assert(HAS_TYPE(name, __VA_ARGS__), #name " has changed")
#define FIXED_STRUCT(name, bytes) _Static_assert(sizeof(name) == bytes, #name " has changed size")
#define GROWING_STRUCT(name, bytes) _Static_assert(sizeof(name) >= bytes, #name " has shrunk")
#define FIELD(type, name, offset, ...)                                                       \
    _Static_assert(offsetof(type, name) == offset && HAS_TYPE(((type *)0)->name, __VA_ARGS__), \
                   #type "." #name " has changed")
#define FUNCTION TYPE

CONSTANT(STACKMAP_ABI_VERSION, 1);

TYPE(stackmap_error_kind, uint32_t);
CONSTANT(STACKMAP_OK, 0);
CONSTANT(STACKMAP_ERROR_BAD_ARGUMENT, 1);
CONSTANT(STACKMAP_ERROR_BAD_CODE, 2);
CONSTANT(STACKMAP_ERROR_SYMBOL, 3);
CONSTANT(STACKMAP_ERROR_BAD_SITE, 4);
CONSTANT(STACKMAP_ERROR_BAD_CASE, 5);
CONSTANT(STACKMAP_ERROR_DOES_NOT_FIT, 6);
CONSTANT(STACKMAP_ERROR_OUT_OF_MEMORY, 7);
CONSTANT(STACKMAP_ERROR_UNKNOWN_FRAME, 8);
CONSTANT(STACKMAP_ERROR_MAY_NOT_COLLECT, 9);
CONSTANT(STACKMAP_ERROR_INVALIDATED, 10);
CONSTANT(STACKMAP_ERROR_WRONG_STATE, 11);
CONSTANT(STACKMAP_ERROR_HANDLER, 12);
CONSTANT(STACKMAP_ERROR_SYSTEM, 13);
CONSTANT(STACKMAP_ERROR_PANIC, 14);

TYPE(stackmap_mapping, uint32_t);
CONSTANT(STACKMAP_MAPPING_DUAL, 0);
CONSTANT(STACKMAP_MAPPING_PRIVATE, 1);

TYPE(stackmap_barrier, uint32_t);
CONSTANT(STACKMAP_BARRIER_MEMBARRIER, 0);
CONSTANT(STACKMAP_BARRIER_MIGRATION, 1);

TYPE(stackmap_value_type, uint32_t);
CONSTANT(STACKMAP_TYPE_NONE, 0);
CONSTANT(STACKMAP_TYPE_I1, 1);
CONSTANT(STACKMAP_TYPE_I8, 2);
CONSTANT(STACKMAP_TYPE_I16, 3);
CONSTANT(STACKMAP_TYPE_I32, 4);
CONSTANT(STACKMAP_TYPE_I64, 5);
CONSTANT(STACKMAP_TYPE_F32, 6);
CONSTANT(STACKMAP_TYPE_F64, 7);
CONSTANT(STACKMAP_TYPE_POINTER, 8);
CONSTANT(STACKMAP_TYPE_REFERENCE, 9);
CONSTANT(STACKMAP_TYPE_FRAME_START, 10);
CONSTANT(STACKMAP_TYPE_OPAQUE, 11);
CONSTANT(STACKMAP_TYPE_VECTOR8, 16);
CONSTANT(STACKMAP_TYPE_VECTOR16, 17);
CONSTANT(STACKMAP_TYPE_VECTOR32, 18);
CONSTANT(STACKMAP_TYPE_VECTOR64, 19);
CONSTANT(STACKMAP_TYPE_REFERENCES2, 25);
CONSTANT(STACKMAP_TYPE_REFERENCES4, 26);
CONSTANT(STACKMAP_TYPE_REFERENCES8, 27);

TYPE(stackmap_deopt_reason, uint32_t);
CONSTANT(STACKMAP_DEOPT_GUARD, 0);
CONSTANT(STACKMAP_DEOPT_INVALIDATION_POINT, 1);
CONSTANT(STACKMAP_DEOPT_RETURN, 2);

TYPE(stackmap_site_kind, uint32_t);
CONSTANT(STACKMAP_SITE_STACKMAP, 0);
CONSTANT(STACKMAP_SITE_PATCHPOINT, 1);
CONSTANT(STACKMAP_SITE_STATEPOINT, 2);

TYPE(stackmap_op, uint32_t);
CONSTANT(STACKMAP_WHEN_TAG, 1);
CONSTANT(STACKMAP_WHEN_SAME, 2);
CONSTANT(STACKMAP_WHEN_FIELD, 3);
CONSTANT(STACKMAP_LOAD, 4);
CONSTANT(STACKMAP_LOAD_THROUGH, 5);
CONSTANT(STACKMAP_STORE, 6);
CONSTANT(STACKMAP_STORE_THROUGH, 7);
CONSTANT(STACKMAP_TRANSITION, 8);
CONSTANT(STACKMAP_CONSTANT, 9);
CONSTANT(STACKMAP_CALL, 10);
CONSTANT(STACKMAP_DEPENDS_ON, 11);
CONSTANT(STACKMAP_SHARED_BY, 12);

TYPE(stackmap_cache_state, uint32_t);
CONSTANT(STACKMAP_CACHE_NONE, 0);
CONSTANT(STACKMAP_CACHE_EMPTY, 1);
CONSTANT(STACKMAP_CACHE_MONOMORPHIC, 2);
CONSTANT(STACKMAP_CACHE_POLYMORPHIC, 3);
CONSTANT(STACKMAP_CACHE_MEGAMORPHIC, 4);
CONSTANT(STACKMAP_CACHE_BACKING_OFF, 5);
CONSTANT(STACKMAP_CACHE_CUSTOM, 6);

TYPE(stackmap_endian, uint32_t);
CONSTANT(STACKMAP_ENDIAN_LITTLE, 0);
CONSTANT(STACKMAP_ENDIAN_BIG, 1);

TYPE(stackmap_location_kind, uint32_t);
CONSTANT(STACKMAP_LOCATION_REGISTER, 1);
CONSTANT(STACKMAP_LOCATION_DIRECT, 2);
CONSTANT(STACKMAP_LOCATION_INDIRECT, 3);
CONSTANT(STACKMAP_LOCATION_CONSTANT, 4);

TYPE(stackmap_assumption, struct stackmap_assumption);
TYPE(stackmap_code, struct stackmap_code);
TYPE(stackmap_function, struct stackmap_function);
TYPE(stackmap_lazy_stub, struct stackmap_lazy_stub);
TYPE(stackmap_mutator, struct stackmap_mutator);
TYPE(stackmap_runtime, struct stackmap_runtime);
TYPE(stackmap_site, struct stackmap_site);
TYPE(stackmap_values, struct stackmap_values);
TYPE(stackmap_world, struct stackmap_world);

TYPE(stackmap_miss_handler, stackmap_error_kind (*)(void *, const stackmap_miss *,
    stackmap_reply *));
TYPE(stackmap_deopt_handler, stackmap_error_kind (*)(void *, const stackmap_deopt *,
    stackmap_reply *));
TYPE(stackmap_release, void (*)(void *));
TYPE(stackmap_call_handler, stackmap_error_kind (*)(void *, const stackmap_call *,
    stackmap_reply *));
TYPE(stackmap_frame_visitor, void (*)(void *, const stackmap_frame *));
TYPE(stackmap_compiler, stackmap_error_kind (*)(void *, const stackmap_call *,
    stackmap_function **));

GROWING_STRUCT(stackmap_options, 40);
FIELD(stackmap_options, size, 0, size_t);
FIELD(stackmap_options, mapping, 8, stackmap_mapping);
FIELD(stackmap_options, barrier, 12, stackmap_barrier);
FIELD(stackmap_options, data_only_patching, 16, bool);
FIELD(stackmap_options, perf_map, 17, bool);
FIELD(stackmap_options, gdb, 18, bool);
FIELD(stackmap_options, polymorphic_limit, 24, size_t);
FIELD(stackmap_options, code_limit, 32, size_t);

GROWING_STRUCT(stackmap_status, 48);
FIELD(stackmap_status, size, 0, size_t);
FIELD(stackmap_status, mapping, 8, stackmap_mapping);
FIELD(stackmap_status, barrier, 12, stackmap_barrier);
FIELD(stackmap_status, code_bytes, 16, size_t);
FIELD(stackmap_status, modules, 24, size_t);
FIELD(stackmap_status, retired_modules, 32, size_t);
FIELD(stackmap_status, threads, 40, size_t);

FIXED_STRUCT(stackmap_symbol, 16);
FIELD(stackmap_symbol, name, 0, const char *);
FIELD(stackmap_symbol, address, 8, size_t);

GROWING_STRUCT(stackmap_miss, 48);
FIELD(stackmap_miss, size, 0, size_t);
FIELD(stackmap_miss, internal, 8, const void *);
FIELD(stackmap_miss, mutator, 16, const stackmap_mutator *);
FIELD(stackmap_miss, arguments, 24, const stackmap_values *);
FIELD(stackmap_miss, values, 32, const stackmap_values *);
FIELD(stackmap_miss, site_id, 40, uint64_t);

FIXED_STRUCT(stackmap_value, 72);
FIELD(stackmap_value, type, 0, stackmap_value_type);
FIELD(stackmap_value, bits, 8, uint64_t);
FIELD(stackmap_value, more_bits, 16, uint64_t [7]);

GROWING_STRUCT(stackmap_reply, 88);
FIELD(stackmap_reply, size, 0, size_t);
FIELD(stackmap_reply, value, 8, stackmap_value);
FIELD(stackmap_reply, forward, 80, size_t);

GROWING_STRUCT(stackmap_deopt, 56);
FIELD(stackmap_deopt, size, 0, size_t);
FIELD(stackmap_deopt, internal, 8, const void *);
FIELD(stackmap_deopt, mutator, 16, const stackmap_mutator *);
FIELD(stackmap_deopt, values, 24, const stackmap_values *);
FIELD(stackmap_deopt, site, 32, const stackmap_site *);
FIELD(stackmap_deopt, reason, 40, stackmap_deopt_reason);
FIELD(stackmap_deopt, site_id, 48, uint64_t);

GROWING_STRUCT(stackmap_site_description, 80);
FIELD(stackmap_site_description, size, 0, size_t);
FIELD(stackmap_site_description, kind, 8, stackmap_site_kind);
FIELD(stackmap_site_description, bytes, 12, uint32_t);
FIELD(stackmap_site_description, anyreg, 16, bool);
FIELD(stackmap_site_description, guard, 17, bool);
FIELD(stackmap_site_description, invalidation_point, 18, bool);
FIELD(stackmap_site_description, deopt_state, 19, bool);
FIELD(stackmap_site_description, returns, 20, stackmap_value_type);
FIELD(stackmap_site_description, arguments, 24, const stackmap_value_type *);
FIELD(stackmap_site_description, argument_count, 32, size_t);
FIELD(stackmap_site_description, values, 40, const stackmap_value_type *);
FIELD(stackmap_site_description, value_count, 48, size_t);
FIELD(stackmap_site_description, allocas, 56, const uint32_t *);
FIELD(stackmap_site_description, alloca_count, 64, size_t);
FIELD(stackmap_site_description, target, 72, size_t);

GROWING_STRUCT(stackmap_load_options, 80);
FIELD(stackmap_load_options, size, 0, size_t);
FIELD(stackmap_load_options, symbols, 8, const stackmap_symbol *);
FIELD(stackmap_load_options, symbol_count, 16, size_t);
FIELD(stackmap_load_options, assumptions, 24, const stackmap_assumption *const *);
FIELD(stackmap_load_options, assumption_count, 32, size_t);
FIELD(stackmap_load_options, on_miss, 40, stackmap_miss_handler);
FIELD(stackmap_load_options, on_deopt, 48, stackmap_deopt_handler);
FIELD(stackmap_load_options, describe, 56, const stackmap_site_description *(*)(void *, uint64_t));
FIELD(stackmap_load_options, data, 64, void *);
FIELD(stackmap_load_options, release, 72, stackmap_release);

GROWING_STRUCT(stackmap_call, 24);
FIELD(stackmap_call, size, 0, size_t);
FIELD(stackmap_call, mutator, 8, const stackmap_mutator *);
FIELD(stackmap_call, arguments, 16, const stackmap_values *);

FIXED_STRUCT(stackmap_step, 40);
FIELD(stackmap_step, op, 0, stackmap_op);
FIELD(stackmap_step, argument, 4, uint8_t);
FIELD(stackmap_step, source, 5, uint8_t);
FIELD(stackmap_step, pointer, 8, int32_t);
FIELD(stackmap_step, offset, 12, int32_t);
FIELD(stackmap_step, type, 16, stackmap_value_type);
FIELD(stackmap_step, bits, 24, uint64_t);
FIELD(stackmap_step, mask, 32, uint64_t);

GROWING_STRUCT(stackmap_frame, 64);
FIELD(stackmap_frame, size, 0, size_t);
FIELD(stackmap_frame, thread, 8, uint64_t);
FIELD(stackmap_frame, activation, 16, size_t);
FIELD(stackmap_frame, return_address, 24, size_t);
FIELD(stackmap_frame, function_address, 32, size_t);
FIELD(stackmap_frame, function_name, 40, const char *);
FIELD(stackmap_frame, site_id, 48, const uint64_t *);
FIELD(stackmap_frame, values, 56, const stackmap_values *);

GROWING_STRUCT(stackmap_site_info, 56);
FIELD(stackmap_site_info, size, 0, size_t);
FIELD(stackmap_site_info, id, 8, uint64_t);
FIELD(stackmap_site_info, address, 16, size_t);
FIELD(stackmap_site_info, bytes, 24, size_t);
FIELD(stackmap_site_info, kind, 32, stackmap_site_kind);
FIELD(stackmap_site_info, state, 36, stackmap_cache_state);
FIELD(stackmap_site_info, count, 40, uint64_t);
FIELD(stackmap_site_info, miss_address, 48, size_t);

FIXED_STRUCT(stackmap_site_case, 24);
FIELD(stackmap_site_case, site, 0, const stackmap_site *);
FIELD(stackmap_site_case, steps, 8, const stackmap_step *);
FIELD(stackmap_site_case, step_count, 16, size_t);

FIXED_STRUCT(stackmap_location, 16);
FIELD(stackmap_location, kind, 0, stackmap_location_kind);
FIELD(stackmap_location, bytes, 4, uint16_t);
FIELD(stackmap_location, dwarf_register, 6, uint16_t);
FIELD(stackmap_location, operand, 8, int64_t);

FIXED_STRUCT(stackmap_live_out, 4);
FIELD(stackmap_live_out, dwarf_register, 0, uint16_t);
FIELD(stackmap_live_out, bytes, 2, uint8_t);

GROWING_STRUCT(stackmap_record, 88);
FIELD(stackmap_record, size, 0, size_t);
FIELD(stackmap_record, internal, 8, const void *);
FIELD(stackmap_record, table, 16, size_t);
FIELD(stackmap_record, function_address, 24, uint64_t);
FIELD(stackmap_record, stack_size, 32, uint64_t);
FIELD(stackmap_record, id, 40, uint64_t);
FIELD(stackmap_record, offset, 48, uint32_t);
FIELD(stackmap_record, is_overflow, 52, bool);
FIELD(stackmap_record, locations, 56, const stackmap_location *);
FIELD(stackmap_record, location_count, 64, size_t);
FIELD(stackmap_record, live_outs, 72, const stackmap_live_out *);
FIELD(stackmap_record, live_out_count, 80, size_t);

GROWING_STRUCT(stackmap_statepoint, 56);
FIELD(stackmap_statepoint, size, 0, size_t);
FIELD(stackmap_statepoint, convention, 8, uint32_t);
FIELD(stackmap_statepoint, flags, 16, uint64_t);
FIELD(stackmap_statepoint, deopt_values, 24, const stackmap_location *);
FIELD(stackmap_statepoint, deopt_value_count, 32, size_t);
FIELD(stackmap_statepoint, allocas, 40, const stackmap_location *);
FIELD(stackmap_statepoint, alloca_count, 48, size_t);

FUNCTION(stackmap_abi_version, uint32_t(void));
FUNCTION(stackmap_error_message, const char *(void));
FUNCTION(stackmap_fail, stackmap_error_kind(const char *));
FUNCTION(stackmap_runtime_new, stackmap_error_kind(const stackmap_options *, stackmap_runtime **));
FUNCTION(stackmap_runtime_free, void(stackmap_runtime *));
FUNCTION(stackmap_runtime_status, stackmap_error_kind(const stackmap_runtime *, stackmap_status *));
FUNCTION(stackmap_runtime_assumption, stackmap_error_kind(const stackmap_runtime *,
    stackmap_assumption **));
FUNCTION(stackmap_assumption_is_valid, stackmap_error_kind(const stackmap_assumption *, bool *));
FUNCTION(stackmap_assumption_invalidate, stackmap_error_kind(const stackmap_assumption *));
FUNCTION(stackmap_assumption_free, void(stackmap_assumption *));
FUNCTION(stackmap_runtime_load, stackmap_error_kind(const stackmap_runtime *, const void *, size_t,
    const stackmap_load_options *, stackmap_code **));
FUNCTION(stackmap_runtime_register_linked, stackmap_error_kind(const stackmap_runtime *, size_t,
    const stackmap_load_options *, stackmap_code **));
FUNCTION(stackmap_runtime_register_process, stackmap_error_kind(const stackmap_runtime *,
    const stackmap_load_options *, void (*)(void *, stackmap_code *), void *));
FUNCTION(stackmap_runtime_register_jit, stackmap_error_kind(const stackmap_runtime *, size_t,
    size_t, size_t, const stackmap_load_options *, stackmap_code **));
FUNCTION(stackmap_code_function, stackmap_error_kind(const stackmap_code *, const char *,
    stackmap_function **));
FUNCTION(stackmap_code_symbol, stackmap_error_kind(const stackmap_code *, const char *, size_t *));
FUNCTION(stackmap_code_sites, stackmap_error_kind(const stackmap_code *, void (*)(void *,
    stackmap_site *), void *));
FUNCTION(stackmap_code_is_valid, stackmap_error_kind(const stackmap_code *, bool *));
FUNCTION(stackmap_code_prepare_frames, stackmap_error_kind(const stackmap_code *));
FUNCTION(stackmap_code_invalidate, stackmap_error_kind(const stackmap_code *));
FUNCTION(stackmap_code_unload, stackmap_error_kind(const stackmap_code *));
FUNCTION(stackmap_code_free, void(stackmap_code *));
FUNCTION(stackmap_function_from_address, stackmap_error_kind(size_t, stackmap_function **));
FUNCTION(stackmap_function_address, stackmap_error_kind(const stackmap_function *, size_t *));
FUNCTION(stackmap_function_free, void(stackmap_function *));
FUNCTION(stackmap_runtime_attach, stackmap_error_kind(const stackmap_runtime *,
    stackmap_mutator **));
FUNCTION(stackmap_mutator_free, void(stackmap_mutator *));
FUNCTION(stackmap_mutator_call, stackmap_error_kind(const stackmap_mutator *,
    const stackmap_function *, const uint64_t *, size_t, uint64_t *));
FUNCTION(stackmap_mutator_call_typed, stackmap_error_kind(const stackmap_mutator *,
    const stackmap_function *, const stackmap_value *, size_t, stackmap_value_type,
    stackmap_value *));
FUNCTION(stackmap_mutator_poll, stackmap_error_kind(const stackmap_mutator *));
FUNCTION(stackmap_mutator_blocking, stackmap_error_kind(const stackmap_mutator *, void (*)(void *),
    void *));
FUNCTION(stackmap_runtime_define, stackmap_error_kind(const stackmap_runtime *, const char *,
    const stackmap_value_type *, size_t, stackmap_call_handler, void *, stackmap_release,
    stackmap_function **));
FUNCTION(stackmap_miss_add, stackmap_error_kind(const stackmap_miss *, const stackmap_step *,
    size_t));
FUNCTION(stackmap_miss_site, stackmap_error_kind(const stackmap_miss *, stackmap_site **));
FUNCTION(stackmap_deopt_pending_result, stackmap_error_kind(const stackmap_deopt *,
    stackmap_value *));
FUNCTION(stackmap_values_len, stackmap_error_kind(const stackmap_values *, size_t *));
FUNCTION(stackmap_values_get, stackmap_error_kind(const stackmap_values *, size_t,
    stackmap_value *));
FUNCTION(stackmap_values_bits, stackmap_error_kind(const stackmap_values *, size_t, uint64_t *));
FUNCTION(stackmap_values_frames, stackmap_error_kind(const stackmap_values *, void (*)(void *,
    uint32_t, const stackmap_values *), void *));
FUNCTION(stackmap_current_thread, stackmap_error_kind(uint64_t *));
FUNCTION(stackmap_mutator_for_each_frame, stackmap_error_kind(const stackmap_mutator *,
    stackmap_frame_visitor, void *));
FUNCTION(stackmap_mutator_stop_the_world, stackmap_error_kind(const stackmap_mutator *,
    stackmap_error_kind (*)(void *, const stackmap_world *), void *));
FUNCTION(stackmap_world_for_each_root, stackmap_error_kind(const stackmap_world *, void (*)(void *,
    uint64_t *), void *));
FUNCTION(stackmap_world_root_set, stackmap_error_kind(const stackmap_world *, void (*)(void *,
    uint64_t *const *, size_t), void *));
FUNCTION(stackmap_world_for_each_frame, stackmap_error_kind(const stackmap_world *,
    stackmap_frame_visitor, void *));
FUNCTION(stackmap_world_update_cache_references, stackmap_error_kind(const stackmap_world *,
    bool (*)(void *, uint64_t *), void *));
FUNCTION(stackmap_site_get_info, stackmap_error_kind(const stackmap_site *, stackmap_site_info *));
FUNCTION(stackmap_site_add, stackmap_error_kind(const stackmap_site *, const stackmap_step *,
    size_t));
FUNCTION(stackmap_runtime_add_cases, stackmap_error_kind(const stackmap_runtime *,
    const stackmap_site_case *, size_t));
FUNCTION(stackmap_runtime_clear_caches, stackmap_error_kind(const stackmap_runtime *, uint64_t));
FUNCTION(stackmap_site_redirect, stackmap_error_kind(const stackmap_site *, size_t));
FUNCTION(stackmap_site_install_bytes, stackmap_error_kind(const stackmap_site *, const void *,
    size_t));
FUNCTION(stackmap_site_reset, stackmap_error_kind(const stackmap_site *));
FUNCTION(stackmap_site_argument_register, stackmap_error_kind(const stackmap_site *, size_t,
    int32_t *));
FUNCTION(stackmap_site_result_register, stackmap_error_kind(const stackmap_site *, int32_t *));
FUNCTION(stackmap_site_machine_code, stackmap_error_kind(const stackmap_site *, uint8_t *, size_t));
FUNCTION(stackmap_site_free, void(stackmap_site *));
FUNCTION(stackmap_runtime_lazy_stub, stackmap_error_kind(const stackmap_runtime *,
    const stackmap_value_type *, size_t, stackmap_compiler, void *, stackmap_release,
    stackmap_lazy_stub **));
FUNCTION(stackmap_lazy_stub_address, stackmap_error_kind(const stackmap_lazy_stub *, size_t *));
FUNCTION(stackmap_lazy_stub_target, stackmap_error_kind(const stackmap_lazy_stub *, size_t *));
FUNCTION(stackmap_lazy_stub_set_target, stackmap_error_kind(const stackmap_lazy_stub *,
    const stackmap_function *));
FUNCTION(stackmap_lazy_stub_reset, stackmap_error_kind(const stackmap_lazy_stub *));
FUNCTION(stackmap_lazy_stub_free, void(stackmap_lazy_stub *));
FUNCTION(stackmap_section_parse, stackmap_error_kind(const void *, size_t, stackmap_endian,
    void (*)(void *, const stackmap_record *), void *));
FUNCTION(stackmap_record_statepoint, stackmap_error_kind(const stackmap_record *,
    stackmap_statepoint *));
FUNCTION(stackmap_record_pairs, stackmap_error_kind(const stackmap_record *, void (*)(void *,
    const stackmap_location *, const stackmap_location *), void *));
