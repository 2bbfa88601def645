//! The C interface of the stack map runtime.
