//! The `server` target of `src/server/`, under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| dv_fuzz::server::fuzz(bytes));
