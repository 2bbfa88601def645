#include "vm.h"

#define OWN_TEXT "see `Mutator::call`, and keep its `Code`"

static stackmap_error_kind fail(void *data, const stackmap_call *call, stackmap_reply *reply) {
    (void)data, (void)call, (void)reply;
    return stackmap_fail(OWN_TEXT);
}

static stackmap_error_kind pause_wrongly(void *data, const stackmap_call *call,
                                         stackmap_reply *reply) {
    (void)data, (void)call, (void)reply;
    stackmap_pause *pause;
    return stackmap_runtime_pause(runtime, &pause);
}

static stackmap_error_kind load_bare(const stackmap_runtime *into, const char *path) {
    const stackmap_load_options options = {.size = sizeof options};
    const contents *file = read_file(path);
    stackmap_code *loaded;
    return stackmap_runtime_load(into, file->bytes, file->len, &options, &loaded);
}

int main(void) {
    start();
    FAILS(SYMBOL, "`stackmap_load_options.symbols`", load_bare(runtime, "caller.o"));
    FAILS(BAD_SITE, "`stackmap_load_options.on_deopt`", load_bare(runtime, "vm.o"));

    stackmap_site *site = find_site(1);
    const stackmap_step weak = {.op = STACKMAP_WEAK};
    FAILS(BAD_CASE, "`STACKMAP_WEAK` must follow", stackmap_site_add(site, &weak, 1));
    stackmap_site_free(site);

    // These two come out through managed code.
    uint64_t result;
    on_callback = pause_wrongly;
    FAILS(WRONG_STATE, "use `stackmap_mutator_stop_the_world`",
          call_address(mutator, symbol("returned_to"), 0, 0, &result));
    on_callback = fail;
    FAILS(HANDLER, OWN_TEXT, call_address(mutator, symbol("returned_to"), 0, 0, &result));

    stackmap_function *function;
    OK(stackmap_code_function(code, "second", &function));
    OK(stackmap_code_invalidate(code));
    FAILS(INVALIDATED, "its `stackmap_code` freed",
          stackmap_mutator_call(mutator, function, NULL, 0, &result));
    stackmap_function_free(function);
    finish();
}
