//! A scenario file. One that parses is also run.

#![no_main]

libfuzzer_sys::fuzz_target!(|yaml: &str| {
    // Errors are the expected result; only a panic is a finding.
    yaml.parse::<fencepost::Scenario>().and_then(|scenario| scenario.run()).ok();
});
