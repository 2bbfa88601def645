//! A Lox virtual machine on the stack map runtime.
