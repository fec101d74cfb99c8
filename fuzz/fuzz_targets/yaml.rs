//! The `yaml` target of `src/targets/`, under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| dv_fuzz::targets::fuzz("yaml", bytes));
