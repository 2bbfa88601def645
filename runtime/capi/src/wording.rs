//! The runtime's messages, with C's names in place of Rust's.

/// A short name comes with the words around it, so that a function of the VM's with that name is
/// left alone.
const IN_C: [(&str, &str); 19] = [
    ("`LoadOptions::symbol`", "`stackmap_load_options.symbols`"),
    ("`LoadOptions::thread_local`", "`stackmap_load_options.thread_locals`"),
    ("`LoadOptions::on_miss`", "`stackmap_load_options.on_miss`"),
    ("`LoadOptions::on_deopt`", "`stackmap_load_options.on_deopt`"),
    ("`LoadOptions::describe`", "`stackmap_load_options.describe`"),
    ("`Runtime::define`", "`stackmap_runtime_define` or `stackmap_runtime_define_native`"),
    ("`Mutator::call`", "`stackmap_mutator_call`"),
    ("`Mutator::stop_the_world`", "`stackmap_mutator_stop_the_world`"),
    ("`Mutator::blocking`", "`stackmap_mutator_blocking`"),
    ("`Fiber::move_to`", "`stackmap_fiber_move_to`"),
    ("use `register_linked`", "use `stackmap_runtime_register_linked`"),
    ("its `Code` dropped", "its `stackmap_code` freed"),
    ("keep its `Code`", "keep its `stackmap_code`"),
    ("at most one `then`", "at most one `STACKMAP_THEN`"),
    ("`then` runs before", "`STACKMAP_THEN` runs before"),
    ("a guard after `then`", "a guard after `STACKMAP_THEN`"),
    ("`weak` must follow", "`STACKMAP_WEAK` must follow"),
    ("compile it with stackmap-llvm,", "compile it with stackmap-llc or libstackmap-llvm,"),
    ("the polymorphic limit is", "`stackmap_options.polymorphic_limit` is"),
];

pub(crate) fn in_terms_of_c(message: String) -> String {
    let reword = |message: String, (rust, c): &(&str, &str)| {
        if message.contains(rust) { message.replace(rust, c) } else { message }
    };
    IN_C.iter().fold(message, reword)
}
