#include "vm.h"

enum { GIVE_NOTHING = 1, FAIL, SUCCEED };
static int compilations;

static stackmap_error_kind compile(void *data, const stackmap_call *call,
                                   stackmap_function **function) {
    (void)data;
    if (bits(call->arguments, 0) == GIVE_NOTHING)
        return STACKMAP_OK;
    if (bits(call->arguments, 0) == FAIL)
        return stackmap_fail("syntax error");
    compilations++;
    OK(load((stackmap_load_options){0}));
    return stackmap_code_function(code, "second", function);
}

static size_t target(const stackmap_lazy_stub *stub) {
    size_t address;
    OK(stackmap_lazy_stub_target(stub, &address));
    return address;
}

static uint64_t call(size_t stub) {
    uint64_t result;
    OK(call_address(mutator, stub, SUCCEED, 50, &result));
    return result;
}

int main(void) {
    start();
    int released = 0;
    stackmap_lazy_stub *stub;
    OK(stackmap_runtime_lazy_stub(runtime, (stackmap_value_type[]){STACKMAP_TYPE_I64}, 1, compile,
                                  &released, count_release, &stub));
    size_t address;
    OK(stackmap_lazy_stub_address(stub, &address));

    uint64_t result;
    FAILS(BAD_ARGUMENT, "no function", call_address(mutator, address, GIVE_NOTHING, 0, &result));
    FAILS(HANDLER, "syntax error", call_address(mutator, address, FAIL, 0, &result));
    CHECK(target(stub) == 0);
    CHECK(call(address) == 50 && call(address) == 50 && compilations == 1);
    CHECK(target(stub) == symbol("second"));
    OK(stackmap_code_invalidate(code));
    CHECK(call(address) == 50 && compilations == 2);

    stackmap_function *first;
    OK(stackmap_code_function(code, "guarded", &first));
    OK(stackmap_lazy_stub_set_target(stub, first));
    stackmap_function_free(first);
    CHECK(call(address) == SUCCEED);
    OK(stackmap_lazy_stub_reset(stub));
    CHECK(call(address) == 50 && compilations == 3 && released == 0);
    stackmap_lazy_stub_free(stub);
    CHECK(released == 1);
    finish();
}
