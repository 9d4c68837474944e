//! Any files, separated by form feeds, give a message or a scenario that loads.

#![no_main]

use std::path::Path;

use libfuzzer_sys::fuzz_target;
use rollcast_scenario::{ImportOptions, Scenario, Source, import_sources};

fuzz_target!(|bytes: &[u8]| {
    let files = bytes.split(|byte| *byte == b'\x0c').map(|file| Source::decode("fuzz", file));
    let options =
        ImportOptions { gap: Some(std::time::Duration::from_secs(60)), ..ImportOptions::default() };
    match import_sources(files.collect(), &options) {
        Ok(imported) => {
            let source = Source::new("imported", &imported.scenario);
            if let Err(error) = Scenario::from_source(source, Path::new(""), &[]) {
                panic!("{error}\n{}", imported.scenario);
            }
        }
        Err(error) => drop(error.to_string()),
    }
});
