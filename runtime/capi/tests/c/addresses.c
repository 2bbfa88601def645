// Whatever is given a managed function's address keeps that code, or is cleared when it goes.
#include "vm.h"

enum { SEND = 2, CALLED = 11, MISSED = 99 };

static stackmap_error_kind miss(void *data, const stackmap_miss *it, stackmap_reply *reply) {
    (void)data, (void)it;
    reply->value.bits = MISSED;
    return STACKMAP_OK;
}

static stackmap_code *load_caller(size_t other) {
    const stackmap_load_options options = {
        .size = sizeof options, .symbols = &(stackmap_symbol){"other", other}, .symbol_count = 1};
    const contents *file = read_file("caller.o");
    stackmap_code *loaded;
    OK(stackmap_runtime_load(runtime, file->bytes, file->len, &options, &loaded));
    return loaded;
}

static size_t address_in(const stackmap_code *loaded, const char *name) {
    size_t address;
    OK(stackmap_code_symbol(loaded, name, &address));
    return address;
}

static void add_call(const stackmap_site *site, size_t address) {
    OK(stackmap_site_add(site, &(stackmap_step){.op = STACKMAP_CALL, .bits = address}, 1));
}

static void add_program(const stackmap_site *site, stackmap_steps *program) {
    const stackmap_step step = {.op = STACKMAP_THEN, .bits = ADDRESS(program)};
    OK(stackmap_site_add(site, &step, 1));
    stackmap_steps_free(program);
}

static void add_calling_program(const stackmap_site *site, size_t address) {
    stackmap_steps *program;
    OK(stackmap_steps_new(&program));
    OK(stackmap_steps_call(program, address, NULL, 0));
    add_program(site, program);
}

static void add_leaf_call(const stackmap_site *site, size_t address) {
    const stackmap_term number = {STACKMAP_TERM_ARGUMENT, 1};
    stackmap_steps *program;
    OK(stackmap_steps_new(&program));
    OK(stackmap_steps_call_leaf_if(program, number, STACKMAP_EQUAL, number, address,
                                   number, number));
    OK(stackmap_steps_give(program, number));
    add_program(site, program);
}

static void redirect(const stackmap_site *site, size_t address) {
    OK(stackmap_site_redirect(site, address));
}

static void check_case(void (*add)(const stackmap_site *, size_t), bool invalidates) {
    stackmap_site *site = find_site(SEND);
    stackmap_code *callee = load_caller(ADDRESS(abort));
    OK(stackmap_site_reset(site));
    add(site, address_in(callee, "eleven"));
    CHECK(run("send", 0, CALLED) == CALLED);
    if (invalidates) {
        OK(stackmap_code_invalidate(callee));
        CHECK(run("send", 0, CALLED) == MISSED);
    }
    stackmap_code_free(callee);
    CHECK(status().modules == 1 && run("send", 0, CALLED) == MISSED);
    stackmap_site_free(site);
}

static stackmap_error_kind compile(void *address, const stackmap_call *call,
                                   stackmap_function **function) {
    (void)call;
    if (!*(size_t *)address)
        return stackmap_fail("asked to compile");
    return stackmap_function_from_address(*(size_t *)address, function);
}

static void check_stub(void) {
    stackmap_code *callee = load_caller(ADDRESS(abort));
    size_t target = address_in(callee, "eleven"), address;
    stackmap_lazy_stub *stub;
    OK(stackmap_runtime_lazy_stub(runtime, NULL, 0, compile, &target, NULL, &stub));
    OK(stackmap_lazy_stub_address(stub, &address));
    stackmap_site *site = find_site(SEND);
    OK(stackmap_site_reset(site));
    add_call(site, address);
    CHECK(run("send", 0, 0) == CALLED);

    uint64_t result;
    target = 0;
    stackmap_code_free(callee);
    FAILS(HANDLER, "asked to compile", call_address(mutator, address, 0, 0, &result));
    stackmap_lazy_stub_free(stub);
    CHECK(run("send", 0, 0) == MISSED);
    stackmap_site_free(site);
}

static void check_link(void) {
    stackmap_code *callee = load_caller(ADDRESS(abort));
    stackmap_code *caller = load_caller(address_in(callee, "eleven"));
    stackmap_code_free(callee);
    uint64_t result;
    OK(call_address(mutator, address_in(caller, "linked"), 0, 0, &result));
    CHECK(result == CALLED && status().modules == 3);
    stackmap_code_free(caller);
    CHECK(status().modules == 1);
}

int main(void) {
    start();
    on_miss = miss;
    for (int invalidates = 0; invalidates < 2; invalidates++) {
        check_case(add_call, invalidates);
        check_case(add_calling_program, invalidates);
        check_case(redirect, invalidates);
        check_case(add_leaf_call, invalidates);
    }
    check_stub();
    check_link();
    finish();
}
