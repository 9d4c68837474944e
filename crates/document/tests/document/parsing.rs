use std::io::Read;
use std::sync::Arc;

use rollcast_document::{Duplicates, Fault, Source, Value, limits, parse_all, parse_one};

use crate::{assert_says, parse};

#[test]
fn values_keep_their_spelling_and_line() {
    let root = parse("# note\npulsar:\n  release: 2.10\n  conf:\n  leader: ~\n").unwrap();
    let release = root.at("pulsar.release").unwrap();
    assert_eq!(release.text(), Some("2.10"));
    assert_eq!(release.origin.to_string(), "test.yaml:3");
    let pulsar = root.get("pulsar").unwrap();
    assert!(matches!(pulsar.entry("conf").unwrap().value, Value::Empty));
    assert!(matches!(pulsar.entry("leader").unwrap().value, Value::Null));
}

#[test]
fn byte_order_marks_and_windows_line_ends_change_nothing() {
    let text = "\u{feff}name: größe\r\nruns: 3\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let root = parse_one(&Arc::new(Source::decode("a", bytes))).unwrap();
        assert_eq!(root.to_string(), "{name: \"größe\", runs: 3}");
    }
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let root = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}").unwrap();
    assert_eq!(root.get("c").unwrap().to_string(), "{y: 1, z: 2, x: 3}");
}

#[test]
fn joined_json_objects_are_separate_documents_with_their_own_lines() {
    let source = Arc::new(Source::new("a", "{\n\t\"n\":\t1\n}\n{\"n\":2}{\"n\":3}\n"));
    let documents = parse_all(&source, Duplicates::LastWins).unwrap();
    let lines: Vec<_> = documents.iter().map(|d| d.get("n").unwrap().origin.line()).collect();
    assert_eq!(lines, [Some(2), Some(4), Some(4)]);
}

#[test]
fn a_repeated_key_is_refused_or_the_last_wins() {
    let text = "runs: 1\nseed: 2\nruns: 3\n";
    assert_says(&parse(text).unwrap_err(), &["test.yaml:3", "given twice", "test.yaml:1"]);
    let lenient = parse_all(&Arc::new(Source::new("a", text)), Duplicates::LastWins).unwrap();
    assert_eq!(lenient[0].text_at("runs"), Some("3"));
}

#[test]
fn broken_text_names_its_cause() {
    for (text, cause) in [
        ("a: 1\nb: {id: ${POD_NAME}}", "needs quotes"),
        ("a:\n\tb: 1", "not tabs"),
        ("// note\n{\"a\": 1}", "with `#`"),
        ("a: 1\nb: {{ .Values.b }}", "helm template"),
        ("a: 1\nb: &b [*b]", "its own anchor"),
    ] {
        assert_says(&parse(text).unwrap_err(), &["test.yaml:2", cause]);
    }
}

#[test]
fn alias_bombs_deep_nesting_and_huge_files_are_refused() {
    let mut bomb = "a0: &a0 [x, x]\n".to_owned();
    let mut tower = bomb.clone();
    for level in 1..200 {
        bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
        tower += &format!("a{level}: &a{level} [*a{}]\n", level - 1);
    }
    assert_says(&parse(&bomb).unwrap_err(), &["aliases expand past the limit"]);
    for deep in [tower, "[".repeat(100_000), "- ".repeat(100_000)] {
        assert_says(&parse(&deep).unwrap_err(), &["nested past the limit"]);
    }
    assert_says(&parse(&",".repeat(limits::VALUES + 1)).unwrap_err(), &["above the limit"]);
    let endless = Source::from_reader("a", std::io::repeat(b' ')).unwrap_err();
    assert_says(&endless, &["above the limit"]);
}

#[test]
fn a_failing_read_is_not_the_users_fault() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::Error::other("disk failed"))
        }
    }
    assert_eq!(Source::from_reader("a", Broken).unwrap_err().fault(), Fault::Io);
    assert_eq!(Source::read("no/such.yaml".as_ref()).unwrap_err().fault(), Fault::Input);
}

#[test]
fn credentials_and_confidential_lines_are_never_quoted() {
    assert!(!parse("password: \"hunter2").unwrap_err().to_string().contains("hunter2"));
    let source = Arc::new(Source::new("a", "key: [hunter2").confidential());
    assert!(!parse_one(&source).unwrap_err().to_string().contains("hunter2"));
}

#[test]
fn a_very_long_key_still_prints_as_valid_yaml() {
    let printed = parse(&format!("? {}\n: 1", "k".repeat(2_000))).unwrap().to_string();
    assert_eq!(parse(&printed).unwrap().entries()[0].key.len(), 2_000);
}

#[test]
fn broken_bytes_become_replacement_characters() {
    assert_eq!(Source::decode("a", b"*\xff\xf6\xc5").text(), "*\u{fffd}\u{fffd}\u{fffd}");
    assert_eq!(Source::decode("a", b"\xfe\xff\xff\0\0").text(), "\u{ff00}\u{fffd}");
}
