#include "check.h"

static void check_pair(void *count, const stackmap_location *base,
                       const stackmap_location *derived) {
    CHECK(base->kind == STACKMAP_LOCATION_INDIRECT && derived->kind == STACKMAP_LOCATION_INDIRECT);
    CHECK(base->bytes == 8 && base->operand != derived->operand);
    ++*(int *)count;
}

static void check_record(void *data, const stackmap_record *record) {
    size_t seen = (*(size_t *)data)++;
    CHECK(record->size == sizeof *record && !record->is_overflow);
    CHECK(record->table == seen / 2 && record->id == 10 + seen % 2);
    CHECK(record->function_address == 0 && record->offset > 0 && record->stack_size < 100);
    stackmap_statepoint statepoint = {.size = sizeof statepoint};
    if (record->id == 10) {
        CHECK(record->location_count == 3);
        const stackmap_location *result = &record->locations[0], *constant = &record->locations[2];
        CHECK(result->kind == STACKMAP_LOCATION_REGISTER);
        CHECK(constant->kind == STACKMAP_LOCATION_CONSTANT && constant->operand == -5000000000);
        bool is_live = false;
        for (size_t i = 0; i < record->live_out_count; i++)
            is_live |= record->live_outs[i].dwarf_register == result->dwarf_register &&
                       record->live_outs[i].bytes == 8;
        CHECK(is_live);
        FAILS(BAD_CODE, "statepoint", stackmap_record_statepoint(record, &statepoint));
        return;
    }
    OK(stackmap_record_statepoint(record, &statepoint));
    CHECK(statepoint.deopt_value_count == 1 && statepoint.deopt_values[0].operand == 7);
    CHECK(statepoint.alloca_count == 1 && statepoint.allocas[0].kind == STACKMAP_LOCATION_DIRECT);
    int pairs = 0;
    OK(stackmap_record_pairs(record, check_pair, &pairs));
    CHECK(pairs == 1);
}

int main(void) {
    // Two tables, as after linking, at an odd address.
    const contents *table = read_file("records.section");
    unsigned char *buffer = malloc(1 + 2 * table->len), *section = buffer + 1;
    memcpy(section, table->bytes, table->len);
    memcpy(section + table->len, table->bytes, table->len);
    size_t seen = 0, len = 2 * table->len;

    FAILS(BAD_CODE, "",
          stackmap_section_parse(section, len - 16, STACKMAP_ENDIAN_LITTLE, check_record, &seen));
    FAILS(BAD_CODE, "",
          stackmap_section_parse(section, len, STACKMAP_ENDIAN_BIG, check_record, &seen));
    FAILS(BAD_ARGUMENT, "`endian` is 2",
          stackmap_section_parse(section, len, 2, check_record, &seen));
    FAILS(BAD_ARGUMENT, "cannot have",
          stackmap_section_parse(section, SIZE_MAX, STACKMAP_ENDIAN_LITTLE, check_record, &seen));
    CHECK(seen == 0);
    OK(stackmap_section_parse(section, len, STACKMAP_ENDIAN_LITTLE, check_record, &seen));
    CHECK(seen == 4);
    free(buffer);
}
