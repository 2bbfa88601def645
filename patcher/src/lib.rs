//! Executable memory and safe patching of code that other threads are running.
