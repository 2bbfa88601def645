#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::compact_table(bytes));
