//! Any bytes give a tree or a message, a printed tree reads back the same, and any override applies
//! or is refused.

#![no_main]

use std::sync::Arc;

use libfuzzer_sys::fuzz_target;
use rollcast_document::{Duplicates, Layout, Override, Source, parse_all, parse_one};

const LAYOUT: Layout = Layout { native_maps: &[&["a", "b"]], override_maps: &[&["c", "*"]] };

fuzz_target!(|bytes: &[u8]| {
    let source = Arc::new(Source::decode("fuzz", bytes));
    let documents = match parse_all(&source, Duplicates::LastWins) {
        Ok(documents) => documents,
        Err(error) => return assert!(error.to_string().contains("hint")),
    };
    for mut tree in documents {
        let printed = tree.to_string();
        if !printed.contains("<<") {
            let again = parse_one(&Arc::new(Source::new("printed", &printed))).expect(&printed);
            assert_eq!(again.to_string(), printed);
        }
        let comments = source.text().lines().filter_map(|line| line.strip_prefix('#'));
        for change in comments.take(4).filter_map(|line| Override::parse(line).ok()) {
            _ = LAYOUT.apply(&mut tree, &change).map_err(|error| error.to_string());
            _ = LAYOUT.nearest(&tree, &change.path);
        }
    }
});
