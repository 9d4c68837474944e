//! Any bytes give a valid scenario or a message.

#![no_main]

use std::path::Path;

use libfuzzer_sys::fuzz_target;
use rollcast_scenario::{Scenario, Source};

fuzz_target!(|bytes: &[u8]| {
    let source = Source::decode("fuzz", bytes);
    // `from` would open whichever file the fuzzer happens to name.
    if !source.text().contains("from") {
        _ = Scenario::from_source(source, Path::new(""), &[]).map_err(|error| error.to_string());
    }
});
