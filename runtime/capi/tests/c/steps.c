#include "vm.h"

enum { MISSED = 999 };

static const stackmap_term first = {STACKMAP_TERM_ARGUMENT, 0};
static const stackmap_term second = {STACKMAP_TERM_ARGUMENT, 1};

static stackmap_site *send;
static stackmap_steps *steps;

static stackmap_term integer(uint64_t bits) { return (stackmap_term){.bits = bits}; }

static stackmap_error_kind only_reply(void *data, const stackmap_miss *miss,
                                      stackmap_reply *reply) {
    (void)data, (void)miss;
    reply->value.bits = MISSED;
    return STACKMAP_OK;
}

// Makes the steps the site's only case, and starts new ones.
static stackmap_error_kind install(void) {
    const stackmap_step whole[] = {{.op = STACKMAP_THEN, .bits = ADDRESS(steps)},
                                   {.op = STACKMAP_LABELLED, .bits = 42}};
    OK(stackmap_site_reset(send));
    stackmap_error_kind outcome = stackmap_site_add(send, whole, COUNT(whole));
    stackmap_steps_free(steps);
    OK(stackmap_steps_new(&steps));
    return outcome;
}

static void install_giving(stackmap_term result) {
    OK(stackmap_steps_give(steps, result));
    OK(install());
}

static void elements_are_checked_and_converted(void) {
    int16_t shorts[] = {2, -3, 0};
    stackmap_term length, element, real, whole, sum;
    OK(stackmap_steps_load(steps, first, 0, STACKMAP_SCALAR_I16, &length));
    OK(stackmap_steps_load_element(steps, first, 2, STACKMAP_SCALAR_I16, second, length, &element));
    OK(stackmap_steps_convert(steps, element, STACKMAP_INTEGER_TO_FLOAT, &real));
    OK(stackmap_steps_convert(steps, real, STACKMAP_FLOAT_TO_INTEGER, &whole));
    OK(stackmap_steps_compute(steps, whole, STACKMAP_CHECKED_ADD, integer(10), &sum));
    OK(stackmap_steps_store_element(steps, first, 4, STACKMAP_SCALAR_I16, second, length, sum));
    install_giving(sum);
    CHECK(run("send", ADDRESS(shorts), 0) == 7 && shorts[2] == 7);
    CHECK(run("send", ADDRESS(shorts), 2) == MISSED);
}

static void guards_miss(void) {
    const stackmap_term choices[] = {integer(1), integer(2), integer(5), integer(9)};
    stackmap_term is_less;
    OK(stackmap_steps_require_tag(steps, second, 1, 1));
    OK(stackmap_steps_require_one_of(steps, second, choices, COUNT(choices)));
    OK(stackmap_steps_require(steps, second, STACKMAP_BELOW, integer(9)));
    OK(stackmap_steps_compare(steps, second, STACKMAP_LESS, integer(5), &is_less));
    install_giving(is_less);
    CHECK(run("send", 0, 1) == 1 && run("send", 0, 5) == 0);
    CHECK(run("send", 0, 2) == MISSED && run("send", 0, 3) == MISSED);
    CHECK(run("send", 0, 9) == MISSED);
}

static uint64_t remembered;

static void remember(uint64_t one, uint64_t other) { remembered = one - other; }

static void effects_happen(void) {
    object target = {1, 0, 100};
    uint8_t card = 0;
    OK(stackmap_steps_store(steps, first, 8, STACKMAP_SCALAR_I64, second));
    OK(stackmap_steps_add_to(steps, first, 16, STACKMAP_SCALAR_I64, second));
    OK(stackmap_steps_publish(steps, first, 0, STACKMAP_SCALAR_U32, integer(2)));
    OK(stackmap_steps_mark_card(steps, integer(ADDRESS(&card) - (ADDRESS(&target) >> 9)), first, 9, 3));
    OK(stackmap_steps_call_leaf_if(steps, second, STACKMAP_EQUAL, integer(6), ADDRESS(remember),
                                   second, integer(1)));
    install_giving(integer(0));
    CHECK(run("send", ADDRESS(&target), 6) == 0 && run("send", ADDRESS(&target), 20) == 0);
    CHECK(target.shape == 2 && target.first == 20 && target.second == 126);
    CHECK(card == 3 && remembered == 5);
}

static void calls_take_their_own_arguments(void) {
    OK(stackmap_steps_call(steps, symbol("second"), (stackmap_term[]){second, integer(8)}, 2));
    OK(install());
    CHECK(run("send", 1, 2) == 8);
    OK(stackmap_steps_call_computed(steps, second, (stackmap_term[]){second, first}, 2));
    OK(install());
    CHECK(run("send", 16, symbol("second")) == 16);
}

static void check_feedback(void *visits, const stackmap_cached_case *cached) {
    CHECK(cached->label == 42 && cached->has_hits && cached->hits == 2);
    CHECK(strstr(cached->text, "give a1") && cached->machine_code_bytes > 0);
    ++*(int *)visits;
}

static void cases_are_sized_and_read_back(void) {
    const stackmap_step load = {.op = STACKMAP_LOAD, .offset = 8};
    uint32_t bytes;
    OK(stackmap_case_bytes_for(&(stackmap_site_case){NULL, &load, 1}, 1,
                               (stackmap_value_type[]){STACKMAP_TYPE_REFERENCE}, 1,
                               STACKMAP_TYPE_I64, &bytes));
    CHECK(bytes >= 12 && bytes <= 32);

    install_giving(second);
    OK(stackmap_site_count_hits(send, true));
    CHECK(run("send", 0, 1) + run("send", 0, 2) == 3);
    int visits = 0;
    OK(stackmap_site_cases(send, check_feedback, &visits));
    CHECK(visits == 1 && info_of(send).lost_cases == 0);
}

static void mistakes_are_refused(void) {
    FAILS(BAD_ARGUMENT, "no argument or result 3",
          stackmap_steps_give(steps, (stackmap_term){STACKMAP_TERM_RESULT, 3}));
    FAILS(BAD_ARGUMENT, "has failed for these steps", install());
    OK(stackmap_steps_give(steps, (stackmap_term){STACKMAP_TERM_FLOAT, 0}));
    FAILS(BAD_CASE, "wrong type", install());
    FAILS(BAD_ARGUMENT, "`bits` is null",
          stackmap_site_add(send, &(stackmap_step){.op = STACKMAP_THEN}, 1));
}

int main(void) {
    start();
    on_miss = only_reply;
    send = find_site(2);
    OK(stackmap_steps_new(&steps));
    elements_are_checked_and_converted();
    guards_miss();
    effects_happen();
    calls_take_their_own_arguments();
    cases_are_sized_and_read_back();
    mistakes_are_refused();
    stackmap_steps_free(steps);
    stackmap_site_free(send);
    finish();
}
